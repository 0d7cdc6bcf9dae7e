# Orders from the stack's ingress queue go to its sample queue, without staging traffic, reshaped.
receivers:
  - { id: in, transport: sqs, options: { queue: ingress } }

senders:
  - { id: out, transport: sqs, options: { queue: sample_out } }

processors:
  - id: no-staging
    type: filter
    options:
      action: drop
      conditions: [{ field: $.env, operator: eq, value: staging }]
  - id: reshape
    type: transform
    options:
      drop_unmapped: true
      mappings:
        - { source: $.id, target: order, required: true }
        - { source: $.user.name, target: customer, default: unknown }
        - { source: $.total, target: total }

routes:
  - id: orders
    receiver_id: in
    processors: [no-staging, reshape]
    bindings: [out]
