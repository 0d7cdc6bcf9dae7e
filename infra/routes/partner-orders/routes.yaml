# Each order gets its customer from the CRM. It then goes to a partner, who takes ten requests a second, and to S3.
receivers:
  - { id: in, transport: sqs, options: { queue: ingress } }

processors:
  - id: customer
    type: lookup
    options:
      http:
        url: https://crm.example.com
        address: "customers/{$.customer_id}"
        auth:
          type: oauth2
          token_url: https://crm.example.com/token
          client_id: pontoon
          client_secret: { secret: crm-secret }
      target: customer
      cache_for: 5m

senders:
  - id: partner
    transport: http
    options:
      url: https://api.partner.example/orders
      auth:
        type: oauth2
        token_url: https://api.partner.example/token
        client_id: pontoon
        client_secret: { secret: partner-secret }
        scope: orders.write
      capture_reply: true
    rate_limit: { max_requests: 10, window: 1s }
  - { id: lake, transport: s3, options: { bucket: shop-lake, prefix: orders } }

routes:
  - id: orders
    receiver_id: in
    delivery_mode: shared_outbox
    dispatch_mode: fan_out
    processors: [customer]
    bindings: [partner, lake]
    policy: { max_replay_attempts: 20, replay_budget: 6h }
