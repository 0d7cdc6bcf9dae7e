cases:
  - name: the healthy worker takes the other's share
    input: [{ body: { job: 1 }, repeat: 20 }]
    faults: [{ sender: east, type: unavailable }]
    run_for: 1s
    expect:
      sent: { west: 20 }
