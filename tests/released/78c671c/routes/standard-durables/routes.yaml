# One stream of orders, and three subscribers that each keep their own place in it.
receivers:
  - { id: in, transport: sqs, options: { queue: ingress_fifo } }

senders:
  - { id: billing, transport: sqs, options: { queue_name: shop-billing.fifo } }
  - { id: search, transport: sqs, options: { queue_name: shop-search } }
  - { id: review, transport: sqs, options: { queue_name: shop-review } }

bindings:
  # Everything passes through the outbox.
  - { id: to-billing, sender_id: billing }
  # Sent directly while the queue is healthy, and stored only if it is not.
  - { id: to-search, sender_id: search, durable: { prefetch: false } }
  # Only the large orders.
  - id: to-review
    sender_id: review
    durable: { match: [{ field: $.total, operator: gte, value: 1000 }] }

routes:
  - id: orders
    receiver_id: in
    delivery_mode: shared_outbox
    dispatch_mode: fan_out
    bindings: [to-billing, to-search, to-review]
