# Devices publish to events/TENANT/..., and each tenant may send five messages a minute.
# The excess of a loud tenant waits in the queue, and a quiet one is not delayed.
receivers:
  - { id: devices, transport: mqtt, topics: [{ topic: "events/#", qos: 1 }] }

senders:
  - { id: out, transport: sqs, options: { queue: sample_out } }

processors:
  - { id: tenant, type: tenant, options: { key: subject.1, require_tenant: true } }
  - { id: fair-share, type: rate_limit, options: { max_requests: 5, window: 1m } }

routes:
  - { id: telemetry, receiver_id: devices, processors: [tenant, fair-share], bindings: [out] }
