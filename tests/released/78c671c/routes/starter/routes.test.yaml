cases:
  - name: an order is reshaped, and a staging one is left out
    input:
      - body: { id: A-1, env: production, user: { name: Ada }, total: 20 }
      - body: { id: A-2, env: staging }
    expect:
      outcomes: [delivered, filtered]
      sent:
        out: [{ body: { order: A-1, customer: Ada, total: 20 } }]

  - name: an order with no id is a dead letter
    input:
      - body: { total: 5 }
    expect:
      dead_letters: [transform_failed]

  - name: a short outage loses nothing
    input:
      - body: { id: A-3 }
    faults:
      - { sender: out, type: unavailable, times: 8 }
    expect:
      sent: { out: 1 }
      dead_letters: []
