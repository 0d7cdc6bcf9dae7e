cases:
  - name: a subscriber that is behind skips to the newest value
    input:
      - body: { symbol: TEA, price: 4 }
      - body: { symbol: TEA, price: 5 }
    faults: [{ sender: cache, type: unavailable, times: 3 }]
    expect:
      sent:
        screens: [{ topic: prices/TEA, retain: true, body: { symbol: TEA, price: 5 } }]
        cache: [{ body: { symbol: TEA, price: 5 } }]
