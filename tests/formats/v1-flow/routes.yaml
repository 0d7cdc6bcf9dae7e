receivers:
  - { id: orders, transport: sqs, options: { queue_name: orders } }
  - { id: paced, transport: sqs, options: { queue_name: paced } }
  - { id: failing, transport: sqs, options: { queue_name: failing } }
senders:
  - { id: out, transport: sqs, options: { queue_name: out } }
  - { id: partner, transport: sqs, options: { queue_name: partner }, rate_limit: { max_requests: 1, window: 10m } }
  - { id: down, transport: sqs, options: { queue_name: down } }
routes:
  - { id: orders, receiver_id: orders, delivery_mode: shared_outbox, ordering_key: $.old, bindings: [out] }
  - { id: paced, receiver_id: paced, bindings: [partner] }
  - { id: failing, receiver_id: failing, bindings: [down] }
