cases:
  - name: an event about an issue is sent once, and any other not at all
    input:
      - { subject: issues, headers: { meta.webhook.delivery_id: d-1 }, body: { action: opened }, repeat: 2 }
      - { subject: ping, headers: { meta.webhook.delivery_id: d-2 }, body: { zen: Keep it simple } }
    expect:
      outcomes: [delivered, duplicate, filtered]
      sent: { out: [{ body: { action: opened } }] }
