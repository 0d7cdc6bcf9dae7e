receivers:
  - { id: orders, transport: sqs, options: { queue_name: orders.fifo } }
  - { id: jobs, transport: sqs, options: { queue_name: jobs } }
  - { id: gates, transport: sqs, options: { queue_name: gates } }
  - { id: prices, transport: sqs, options: { queue_name: prices } }
  - { id: events, transport: sqs, options: { queue_name: events } }
  - { id: telemetry, transport: mqtt, topics: [{ topic: "sensors/#", qos: 1 }] }
senders:
  - { id: billing, transport: sqs, options: { queue_name: billing.fifo } }
  - { id: archive, transport: sqs, options: { queue_name: archive } }
  - { id: worker-a, transport: sqs, options: { queue_name: worker-a } }
  - { id: worker-b, transport: sqs, options: { queue_name: worker-b } }
  - { id: board, transport: sqs, options: { queue_name: board } }
  - { id: analytics, transport: sqs, options: { queue: sample_out } }
  - { id: gate, transport: mqtt, options: { qos: 1 } }
bindings:
  - { id: swapped, sender_id: archive, durable: { swap_over: 100 } }
  - { id: workers, durable: { type: shared, subscribers: [{ sender_id: worker-a }, { sender_id: worker-b }] } }
  - { id: to-gate, sender_id: gate, address: "pontoon/gates/{id}" }
  - { id: latest, durable: { type: last_value, key: $.currency, subscribers: [{ sender_id: board }] } }
processors:
  - { id: stamp, type: enrich, options: { set: { customer: "{$.to}" } } }
  - { id: once, type: dedupe, options: { key: $.key, version: $.version, window: 1h } }
  - { id: breaker, type: circuit_breaker, options: { key: $.tenant, failure_threshold: 1, reset_timeout: 1h } }
  - { id: tenants, type: tenant, options: { key: $.tenant, max_in_flight: 1 } }
  - { id: limit, type: rate_limit, options: { key: $.device, max_requests: 2, window: 1h } }
routes:
  - id: orders
    receiver_id: orders
    delivery_mode: shared_outbox
    dispatch_mode: fan_out
    partitions: 1
    processors: [stamp]
    bindings: [billing, swapped]
  - { id: jobs, receiver_id: jobs, delivery_mode: shared_outbox, partitions: 1, bindings: [workers] }
  - id: gates
    receiver_id: gates
    delivery_mode: shared_outbox
    partitions: 1
    bindings: [to-gate]
    policy: { on_permanent_failure: block }
  - { id: prices, receiver_id: prices, delivery_mode: shared_outbox, partitions: 1, bindings: [latest] }
  - { id: events, receiver_id: events, processors: [once, breaker, tenants, limit], bindings: [analytics] }
  - { id: telemetry, receiver_id: telemetry, bindings: [analytics] }
