cases:
  - name: what cannot be sent is parked, and arrives later
    input:
      - { subject: events/press/temperature, body: { celsius: 71.5 } }
    faults:
      - { sender: out, type: unavailable, times: 3 }
    expect:
      outcomes: [stored]
      sent: { out: [{ body: { celsius: 71.5 } }] }
      held: 0
