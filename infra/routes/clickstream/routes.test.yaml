cases:
  - name: a damaged record is a dead letter, and those behind it go on
    input:
      - { group: user-7, body: '{"action": "bu' }
      - { group: user-7, body: { action: view } }
      - { group: user-7, body: { action: buy } }
    expect:
      outcomes: [dead_lettered, filtered, delivered]
      sent: { out: [{ body: { action: buy } }] }
