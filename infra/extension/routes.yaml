receivers: [{ id: in, transport: sqs, options: { queue: ingress } }]
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
processors: [{ id: open, type: open_order, options: { status: $.status, closed: [shipped] } }]
routes: [{ id: changes, receiver_id: in, processors: [open], bindings: [out] }]
