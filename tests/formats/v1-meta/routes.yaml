receivers: [{ id: in, transport: sqs, options: { queue_name: scans, unwrap: [sns] } }]
senders: [{ id: out, transport: sqs, options: { queue_name: out } }]
processors:
  - { id: by-hex, type: dedupe, options: { key: meta.sns.topic_arn, version: $.hex, version_format: hex } }
  - { id: by-text, type: dedupe, options: { key: meta.sns.topic_arn, version: $.text, version_format: text } }
routes:
  - { id: scans, receiver_id: in, delivery_mode: shared_outbox, processors: [by-hex, by-text], bindings: [out] }
