# A route document. `mod.rs` closes each map that has `properties`, and adds the types' options.
$schema: http://json-schema.org/draft-07/schema#
title: Document
description: A Pontoon route document. The lists of all documents are joined.

x-shared:
  id: &id { $ref: "#/definitions/id", description: Unique within its list. }
  sender_id: &sender_id { $ref: "#/definitions/id", description: The sender to use. }
  address: &address
    $ref: "#/definitions/template"
    description: The MQTT topic, the HTTP path after `url`, or the name of an SQS queue beside the sender's.
  conditions: &conditions { type: array, items: { $ref: "#/definitions/condition" } }
  swap_over: &swap_over { $ref: "#/definitions/size", description: Outbox payloads over this size go to S3. }
  memory_limit: &memory_limit
    $ref: "#/definitions/size"
    description: The most bytes of payloads that a drainer holds at once for a binding.

  topic: &topic
    title: Topic
    required: [topic]
    properties:
      topic: { type: string, description: "A topic filter, with `+` for one level and `#` for the rest." }
      qos: { type: integer, minimum: 0, maximum: 1, description: "Checked only, since a topic rule has no QoS." }

  receiver: &receiver
    title: Receiver
    required: [id, transport]
    properties:
      id: *id
      transport: { description: "`sqs` reads a queue. `mqtt` copies IoT Core topics into the stack." }
      options: { type: object, description: The transport's options. }
      topics:
        description: What an `mqtt` receiver subscribes to.
        type: array
        maxItems: 100
        items: { anyOf: [*topic, { type: string }] }

  sender: &sender
    title: Sender
    required: [id, transport]
    properties:
      id: *id
      transport: { description: The kind of destination. }
      options: { type: object, description: The transport's options. }
      rate_limit:
        title: Sender's rate limit
        description: Bounds its sends from all copies together, with retries and redrives.
        required: [max_requests, window]
        properties:
          max_requests: { type: integer, minimum: 1, description: The most messages in any window. }
          window: { $ref: "#/definitions/duration", description: The length of the sliding window. }
      max_in_flight:
        type: integer
        minimum: 1
        maximum: 5000
        description: The most of its sends that are in flight at once, from all copies together.

  processor: &processor
    title: Processor
    required: [id, type]
    properties:
      id: *id
      type: { description: What it does. }
      options: { type: object, description: The type's options. }

  subscriber: &subscriber
    title: Subscriber
    required: [sender_id]
    properties:
      id:
        $ref: "#/definitions/id"
        description: Its progress is kept under this. Without it, the id is made from the sender and the address.
      sender_id: *sender_id
      address: *address
      match: { <<: *conditions, description: "For `last_value`: it gets only the messages that meet all of these." }

  durable: &durable
    title: Durable
    properties:
      type:
        enum: [standard, shared, last_value]
        default: standard
        description: >-
          `standard` gives one subscriber every message. `shared` gives each message to one of its subscribers.
          `last_value` keeps the newest message for each key.
      prefetch:
        type: boolean
        default: true
        description: "For `standard`: with `false`, ingress sends directly and the outbox is the backup."
      subscribers:
        description: For `shared` and `last_value`, in place of the binding's `sender_id`.
        type: array
        maxItems: 100
        items: *subscriber
      key: { $ref: "#/definitions/field", description: "For `last_value`, which needs it: what a value is kept under." }
      match: { <<: *conditions, description: It takes only the messages that meet all of these. }
      swap_over: *swap_over
      memory_limit: *memory_limit

  binding: &binding
    title: Binding
    required: [id]
    properties:
      id: *id
      sender_id: { <<: *sender_id, description: The sender to use. Needed unless the durable has `subscribers`. }
      address: *address
      durable: { <<: *durable, description: How the outbox serves it. Needs `shared_outbox`. }

  rule: &rule
    title: Rule
    required: [binding_id]
    properties:
      binding_id: { $ref: "#/definitions/id", description: One of the route's `bindings`. }
      match: { <<: *conditions, description: "All must hold. With none, the rule takes every message." }

  resolver: &resolver
    title: Resolver
    required: [type]
    properties:
      type:
        enum: [rules, header_map, all, static]
        description: "`static` chooses `default_binding`, or else the route's first binding."
      rules:
        type: array
        items: *rule
        description: "For `rules`: the first match is chosen, or every match under `fan_out`."
      header_key: { type: string, description: "For `header_map`: the header to look up." }
      header_map:
        type: object
        additionalProperties: { $ref: "#/definitions/id" }
        description: "For `header_map`: a binding for each of the header's values."
      default_binding:
        $ref: "#/definitions/id"
        description: Takes what nothing else matches. Without it, such a message is a dead letter.

  backoff: &backoff
    title: Backoff
    properties:
      initial_interval: { $ref: "#/definitions/duration", default: 1s, description: The first wait. }
      max_interval: { $ref: "#/definitions/duration", default: 30s, description: The longest wait. }
      multiplier: { type: number, minimum: 1, default: 2, description: Each wait is this many times the last. }
      jitter: { type: number, minimum: 0, maximum: 1, default: 0.2, description: How far a wait may stray either way. }

  policy: &policy
    title: Policy
    properties:
      max_in_flight: { type: integer, minimum: 1, default: 100, description: "Messages at once in one invocation; in the drainer, for each binding." }
      max_replay_attempts:
        type: integer
        minimum: 1
        default: 5
        description: A retryable message is given up after this many failures, once `replay_budget` has passed too.
      replay_budget:
        $ref: "#/definitions/duration"
        default: 15m
        description: How long a message is retried at least, from its first failure.
      send_timeout:
        $ref: "#/definitions/duration"
        default: 30s
        description: The limit on one send, cut to the invocation's deadline.
      backoff: { <<: *backoff, description: The waits between retries. }
      on_permanent_failure:
        enum: [dlq, drop, block]
        default: dlq
        description: Where a message goes that is given up. `block` keeps it and holds back its ordering key.
      message_ttl: { $ref: "#/definitions/duration", description: An older message is not sent. Off by default. }
      on_expired: { enum: [dlq, drop], default: dlq, description: Where a message goes after its `message_ttl`. }
      on_filtered: { enum: [dlq, drop], default: drop, description: Where a filtered message goes. }
      on_unreadable:
        enum: [dlq, ignore]
        default: dlq
        description: "With `ignore`, a field that cannot be read or compared counts as missing, so a filter may discard the message."
      max_outbox_depth:
        type: integer
        minimum: 1
        description: A backlog this deep holds new messages at the source. Off by default.
      max_hops: { type: integer, minimum: 1, default: 8, description: How many bridges a message may cross. }
      swap_over: { <<: *swap_over, description: The same as on the route. Set one of the two. }
      memory_limit: { <<: *memory_limit, description: The same as on the route. Set one of the two. }
      ack_after:
        enum: [target_accept, outbox_persist]
        description: From GoBridge. `delivery_mode` decides this, and `outbox_persist` needs `shared_outbox`.
      allow_unfenced: { type: boolean, description: From GoBridge. It changes nothing. }

  route: &route
    title: Route
    required: [id, receiver_id, bindings]
    properties:
      id: *id
      receiver_id: { $ref: "#/definitions/id", description: Its source. A receiver feeds one route. }
      delivery_mode:
        enum: [direct_hold, shared_outbox]
        default: direct_hold
        description: Whether the source queue or the outbox keeps a message until it is delivered.
      dispatch_mode:
        enum: [single, fan_out]
        default: single
        description: Whether a message goes to one binding or to several. `fan_out` needs `shared_outbox`.
      processors:
        type: array
        items: { $ref: "#/definitions/id" }
        uniqueItems: true
        maxItems: 64
        description: The first is the outermost.
      bindings:
        type: array
        items: { $ref: "#/definitions/id" }
        uniqueItems: true
        minItems: 1
        maxItems: 100
        description: Its destinations. A sender's id stands for a plain binding to that sender.
      resolver: { <<: *resolver, description: "Chooses a message's bindings. `single` with several bindings needs one." }
      ordering_key:
        $ref: "#/definitions/field"
        description: Messages that share it keep their order. By default the group id, on a FIFO source only.
      partitions: { type: integer, minimum: 1, maximum: 256, default: 4, description: Outbox partitions per binding. }
      paused: { type: boolean, default: false, description: Holds the route's messages where they are. }
      trust_bridge_headers:
        type: boolean
        default: false
        description: Keeps incoming `x-bridge.*` headers. Otherwise all but the hop count are removed.
      swap_over: *swap_over
      memory_limit: *memory_limit
      policy: { <<: *policy, description: "Limits, retries and what becomes of failures." }

  store: &store
    title: Store
    required: [type]
    properties:
      type: { description: The backend. Lambda refuses `sqlite` and `memory`. }
      options: { type: object, description: The type's options. }

patternProperties:
  "^(x-|\\$schema$)": { description: "Free, such as for anchors." }
properties:
  vars:
    type: object
    additionalProperties: { type: [string, number, boolean, "null"] }
    description: "[Variables](#variables) and their defaults. One with no default must be given."
  given_vars:
    type: object
    additionalProperties: { type: [string, number, boolean] }
    description: Values that win over the defaults. `config apply` stores `--var` and `--var-file` here.
  receivers: { type: array, items: *receiver, description: Where messages come from. }
  senders: { type: array, items: *sender, description: Where messages can go. }
  bindings: { type: array, items: *binding, description: Senders with an address or a durable. }
  processors: { type: array, items: *processor, description: Steps that routes can run. }
  routes: { type: array, items: *route, description: Each joins a receiver to processors and bindings. }
  stores:
    title: Stores
    description: A role that is left out uses the stack's table on Lambda, and a SQLite file locally.
    properties:
      lease: { <<: *store, description: Who leads each partition and each redrive. }
      outbox: { <<: *store, description: The messages of `shared_outbox` routes. }
      dlq: { <<: *store, description: Dead letters. }
      managed_subscriptions: { <<: *store, description: The record of installed IoT topic rules. }
  bridge:
    title: Bridge
    description: From GoBridge. It is checked and changes nothing.
    properties:
      id: { type: string, description: Any name. }
      deployment_mode: { enum: [standalone, clustered], description: "Lambda is clustered, whatever this says." }

definitions:
  id: { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$" }
  field: { type: string, minLength: 1, examples: [id, subject, subject.0, header.x-tenant-id, meta.sns.message_id, $.user.name] }
  template: { type: string, examples: ["devices/{device-id}/{$.kind}"] }
  duration:
    anyOf: [{ type: string, pattern: "^\\s*(0|[-+0-9Pp].*[A-Za-z])\\s*$" }, { const: 0 }]
    examples: [500ms, 30s, 1m30s, 2h, 7d]
  retention:
    anyOf: [{ $ref: "#/definitions/duration" }, { const: forever }, { type: integer, maximum: -1 }]
  size:
    anyOf: [{ type: integer, minimum: 0 }, { type: string, pattern: "^[0-9][0-9_.]* *([KkMmGg][Ii]?)?[Bb]?$" }]
    examples: [65536, 64KiB, 1MB]
  secret:
    title: Secret
    required: [secret]
    properties:
      secret: { type: string, minLength: 1, description: The SecureString's name below `ConfigPath/secrets/`. }
  condition:
    title: Condition
    required: [field, operator]
    properties:
      field: { $ref: "#/definitions/field", description: What to test. }
      operator: { enum: [eq, ne, prefix, contains, regex, gt, gte, lt, lte, exists, in], description: The test. }
      value: { description: "What to compare with: a list for `in`, and optional for `exists`." }
      as: { enum: [text], description: "For `gt`, `gte`, `lt` and `lte`: compares as text, whatever `value` looks like." }
