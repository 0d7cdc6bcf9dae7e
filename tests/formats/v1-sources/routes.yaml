sessions: [{ id: plant, transport: mqtt, session_mode: exclusive, options: {} }]
receivers:
  - { id: clicks, transport: kinesis, options: { stream_name: clicks } }
  - { id: plant, transport: mqtt, session_id: plant, topics: ["events/#", "$share/team/old/+"] }
senders: [{ id: out, transport: sqs, options: { queue_name: out } }]
routes:
  - { id: clicks, receiver_id: clicks, bindings: [out], policy: { max_outbox_depth: 2 } }
  - { id: plant, receiver_id: plant, bindings: [out] }
