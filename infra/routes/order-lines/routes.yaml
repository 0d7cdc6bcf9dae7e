# Prices each order, keeps those that are German or large, and sends one message for each of their items.
receivers:
  - { id: in, transport: sqs, options: { queue: ingress } }

processors:
  - id: price
    type: jq
    options:
      program: |
        del(.card)
        | .email |= ascii_downcase
        | .placed_at |= todate
        | .total = ([.items[] | .price * .quantity] | add)
  - id: wanted
    type: filter
    options:
      action: pass
      conditions:
        - any: [{ field: $.country, operator: eq, value: DE }, { jq: ".total > 1000" }]
  # Several outputs split the message.
  - { id: lines, type: jq, options: { program: "{ order: .id, email, placed_at, total } + .items[]" } }

senders:
  - { id: out, transport: sqs, options: { queue_name: shop-lines.fifo, message_group_id: "{$.sku}" } }

routes:
  - { id: orders, receiver_id: in, processors: [price, wanted, lines], bindings: [out] }
