cases:
  - name: a subscriber that is down delays no other
    input: &orders
      - { group: ada, body: { id: 1, total: 40 } }
      - { group: ada, body: { id: 2, total: 1500 } }
    faults: [{ sender: billing, type: unavailable }]
    run_for: 5m
    expect:
      sent: { search: 2, review: [{ body: { id: 2, total: 1500 } }] }
      held: 2

  - name: it catches up in order
    input: *orders
    faults: [{ sender: billing, type: unavailable, times: 10 }, { sender: search, type: throttled, times: 3 }]
    expect:
      in_order: true
      sent:
        billing: &both [{ body: { id: 1, total: 40 } }, { body: { id: 2, total: 1500 } }]
        search: *both
        review: 1
