# Each job goes to one of two workers' queues, and to the other if that one fails.
receivers:
  - { id: in, transport: sqs, options: { queue: ingress } }

senders:
  - { id: east, transport: sqs, options: { queue_name: shop-east } }
  - { id: west, transport: sqs, options: { queue_name: shop-west } }

bindings:
  - id: workers
    durable:
      type: shared
      subscribers: [{ sender_id: east }, { sender_id: west }]

routes:
  - { id: jobs, receiver_id: in, delivery_mode: shared_outbox, bindings: [workers] }
