# Machines publish to events/MACHINE/... on a broker of your own, and each may send 500 messages a second.
# The excess of a loud machine is parked in the outbox, and a quiet one is not delayed.
sessions:
  - id: plant
    transport: mqtt
    session_mode: persistent
    options:
      session: { broker_url: "tcp://localhost:1883", client_id: bridge-01, clean_start: false, session_expiry_interval: 3600 }

receivers:
  - { id: in, transport: mqtt, session_id: plant, topics: [{ topic: "events/#", qos: 1 }] }

senders:
  - { id: out, transport: sqs, options: { queue_url: "https://sqs.us-west-1.amazonaws.com/123456789012/processed" } }

bindings:
  - { id: to-sqs, sender_id: out, session_id: plant, address: processed }

processors:
  - { id: fair-share, type: rate_limit, options: { max_requests: 500, window: 1s, key: subject.1 } }

routes:
  - { id: ingest, receiver_id: in, processors: [fair-share], bindings: [to-sqs], policy: { allow_unfenced: true } }
