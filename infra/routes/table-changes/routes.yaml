# Each order that changes its status in the table `orders` is announced on a queue, in the order of its changes.
# The table needs a stream of NEW_AND_OLD_IMAGES.
receivers:
  - { id: orders, transport: dynamodb_stream, options: { table_name: orders } }

senders:
  - { id: out, transport: sqs, options: { queue: sample_out } }

processors:
  - id: status-change
    type: jq
    options:
      program: |
        select(.new.status != .old.status)
        | { order: .keys.id, from: .old.status, to: .new.status, total: (.new // .old).total }

routes:
  - { id: order-status, receiver_id: orders, processors: [status-change], bindings: [out] }
