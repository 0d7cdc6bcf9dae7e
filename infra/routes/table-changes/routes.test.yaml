cases:
  - name: only a change of status is announced, and an outage keeps the order
    input:
      - { group: A-1, body: { event: INSERT, keys: { id: A-1 }, new: { status: placed, total: 20 }, old: null } }
      - { group: A-1, body: { event: MODIFY, keys: { id: A-1 }, new: { status: placed, total: 25 }, old: { status: placed } } }
      - { group: A-1, body: { event: REMOVE, keys: { id: A-1 }, new: null, old: { status: placed, total: 25 } } }
    faults:
      - { sender: out, type: unavailable, times: 2 }
    expect:
      in_order: true
      sent:
        out:
          - { body: { order: A-1, from: null, to: placed, total: 20 } }
          - { body: { order: A-1, from: placed, to: null, total: 25 } }
