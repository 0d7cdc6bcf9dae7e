# Each valid order is posted once to a signed webhook, which is left alone while it is down.
receivers:
  - { id: in, transport: sqs, options: { queue: ingress } }

senders:
  - id: hook
    transport: http
    options:
      url: https://example.com/hooks
      headers: { Authorization: { secret: hook-token } }
      hmac_secret: { secret: hook-key }

bindings:
  - { id: to-hook, sender_id: hook, address: "orders/{$.id}" }

processors:
  - { id: valid, type: schema, options: { schema_ref: order.json } }
  - { id: once, type: dedupe, options: { key: $.id, window: 24h } }
  - { id: breaker, type: circuit_breaker }

routes:
  - { id: orders, receiver_id: in, processors: [valid, once, breaker], bindings: [to-hook] }
