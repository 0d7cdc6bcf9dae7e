receivers: [{ id: in, transport: sqs, options: { queue_name: orders } }]
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
routes: [{ id: orders, receiver_id: in, bindings: [out], archive: { retention: 30d, keys: { order: $.id } } }]
