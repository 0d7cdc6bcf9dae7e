# The newest price of each symbol is kept. A subscriber that is added later gets those first.
receivers:
  - { id: in, transport: sqs, options: { queue: ingress_fifo } }

senders:
  - { id: screens, transport: mqtt, options: { retain: true } }
  - { id: cache, transport: sqs, options: { queue_name: shop-prices } }

bindings:
  - id: latest
    durable:
      type: last_value
      key: $.symbol
      subscribers:
        - { sender_id: screens, address: "prices/{$.symbol}" }
        - { sender_id: cache }

routes:
  - { id: prices, receiver_id: in, delivery_mode: shared_outbox, bindings: [latest] }
