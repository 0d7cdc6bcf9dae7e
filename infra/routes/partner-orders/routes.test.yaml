cases:
  - name: an order goes to both with its customer, and one of an unknown customer to neither
    input:
      - { body: { id: A-1, customer_id: 7 } }
      - { body: { id: A-2, customer_id: 8 } }
    lookups:
      - { processor: customer, key: customers/7, answer: { tier: gold } }
      - { processor: customer, key: customers/8, answer: null }
    expect:
      sent:
        partner: [{ body: { id: A-1, customer_id: 7, customer: { tier: gold } } }]
        lake: 1
      dead_letters: [not_found]

  - name: nothing is lost while the CRM and then the partner are down
    input:
      - { body: { id: A-1, customer_id: 7 }, repeat: 30 }
    lookups:
      - { processor: customer, fault: unavailable, times: 3 }
      - { processor: customer, answer: { tier: gold } }
    faults:
      - { sender: partner, type: unavailable, times: 40 }
    expect:
      sent: { partner: 30, lake: 30 }
      dead_letters: []
