cases:
  - name: a loud tenant is throttled, and a quiet one is not
    input:
      - { subject: events/loud/meter, body: loud, repeat: 20 }
      - { subject: events/quiet/meter, body: quiet }
    run_for: 30s
    expect:
      sent:
        out: [&loud { body: loud }, *loud, *loud, *loud, *loud, { body: quiet, headers: { x-bridge.tenant-id: quiet } }]
      held: 15

  - name: what is throttled arrives later
    input:
      - { subject: events/loud/meter, body: loud, repeat: 20 }
    expect:
      sent: { out: 20 }
      dead_letters: []
