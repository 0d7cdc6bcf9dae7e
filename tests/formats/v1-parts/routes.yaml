receivers:
  - { id: direct, transport: sqs, options: { queue_name: direct } }
  - { id: stored, transport: sqs, options: { queue_name: stored } }
senders: [{ id: out, transport: sqs, options: { queue_name: out } }, { id: later, transport: sqs, options: { queue_name: later } }]
processors:
  - { id: items, type: split, options: { path: "$[*]" } }
  - { id: double, type: jq, options: { program: ". * 2" } }
bindings: [{ id: shaped, sender_id: later, processors: [items, double] }]
routes:
  - { id: direct, receiver_id: direct, ordering_key: id, processors: [items, double], bindings: [out] }
  - { id: stored, receiver_id: stored, ordering_key: id, delivery_mode: shared_outbox, bindings: [shaped] }
