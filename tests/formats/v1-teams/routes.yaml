vars: { FILTER: meters/1 }
given_vars: { QUEUE: orders }
receivers:
  - { id: in, transport: sqs, options: { queue_name: ${QUEUE} } }
  - { id: meters, transport: mqtt, topics: [${FILTER}] }
senders: [{ id: out, transport: sqs, options: { queue_name: out } }]
routes:
  - { id: orders, receiver_id: in, bindings: [out] }
  - { id: meters, receiver_id: meters, bindings: [out] }
