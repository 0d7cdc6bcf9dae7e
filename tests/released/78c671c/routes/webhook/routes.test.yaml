cases:
  - name: a repeat is sent once, and an invalid order not at all
    input:
      - { body: { id: A-1, total: 20 }, repeat: 2 }
      - { body: { id: A-2, total: -1 } }
    expect:
      outcomes: [delivered, duplicate, dead_lettered]
      sent: { hook: [{ method: POST, url: "https://example.com/hooks/orders/A-1", signed: true }] }
      dead_letters: [schema_violation]
