receivers: [{ id: in, transport: sqs, options: { queue_name: orders } }]
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
processors: [{ id: reshape, type: jq, options: { program: "{ id, items }" } }]
routes: [{ id: orders, receiver_id: in, delivery_mode: shared_outbox, processors: [reshape], bindings: [out] }]
