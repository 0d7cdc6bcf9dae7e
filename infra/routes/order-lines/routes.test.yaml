cases:
  - name: a German order becomes one message for each item
    input:
      - body: &order
          id: 1
          country: DE
          email: Ada@Example.com
          card: "4111111111111111"
          placed_at: 1772359200
          items: [{ sku: TEA, price: 19.90, quantity: 3 }, { sku: CUP, price: 4.10, quantity: 1 }]
    expect:
      parts: [2]
      in_order: true
      sent:
        out:
          - group_id: TEA
            body: { order: 1, email: ada@example.com, placed_at: "2026-03-01T10:00:00Z", total: 63.8, sku: TEA, price: 19.90, quantity: 3 }
          - group_id: CUP

  - name: an item that the queue refuses is a dead letter, and the other goes
    input: [{ body: *order }]
    faults: [{ sender: out, type: rejected, times: 1 }]
    expect:
      parts: [[dead_lettered, delivered]]
      dead_letters: [rejected]

  - name: a small order from elsewhere is filtered out
    input: [{ body: { <<: *order, country: FR } }]
    expect: { outcomes: [filtered] }
