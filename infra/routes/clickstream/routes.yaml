# The purchases among the records of the Kinesis stream `clicks` go to a queue, each user's in order.
receivers:
  - { id: clicks, transport: kinesis, options: { stream_name: clicks } }

senders:
  - { id: out, transport: sqs, options: { queue: sample_out } }

processors:
  - { id: purchases, type: filter, options: { action: pass, conditions: [{ field: $.action, operator: eq, value: buy }] } }

routes:
  - { id: purchases, receiver_id: clicks, processors: [purchases], bindings: [out] }
