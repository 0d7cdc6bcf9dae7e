# GitHub posts to the stack's WebhookUrl, followed by `github`. Each signed event about an issue reaches a queue once.
# The stack needs Webhooks=true. The request in input.jsonl is signed with the secret `example`.
receivers:
  - id: github
    transport: webhook
    options:
      path: /github
      verify: { scheme: github, secret: { secret: github-key } }

senders:
  - { id: out, transport: sqs, options: { queue: sample_out } }

processors:
  - { id: issues, type: filter, options: { action: pass, conditions: [{ field: subject, operator: eq, value: issues }] } }
  - { id: once, type: dedupe, options: { key: meta.webhook.delivery_id, window: 72h } }

routes:
  - { id: issues, receiver_id: github, processors: [issues, once], bindings: [out] }
