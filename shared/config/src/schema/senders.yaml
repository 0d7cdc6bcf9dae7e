# The `options` of each built-in sender.
x-shared:
  region: &region { type: string, description: "The destination's region, if nothing else tells. By default the stack's." }
  setting: &setting { anyOf: [{ $ref: "#/definitions/secret" }, { type: [string, integer, boolean] }] }
  overflow: &overflow
    enum: [reject, drop]
    default: reject
    description: Whether a header that cannot travel makes the message a dead letter, or is left out.
  forwarding: &forwarding
    forward_headers:
      type: array
      items: { type: string }
      description: The headers to send, most important first. By default all.
    on_header_overflow: *overflow
  text_bodies: &text_bodies
    on_binary_body:
      enum: [base64, reject]
      default: base64
      description: What to do with a body that is empty or is not text.
    payload_bucket: { type: string, description: A body that is too large goes to this bucket and a pointer is sent. }
    offload_over: { $ref: "#/definitions/size", description: A smaller size from which to use `payload_bucket`. }

sqs:
  description: Give exactly one of `queue`, `queue_name`, `queue_url` and `queue_arn`.
  properties:
    <<: [*forwarding, *text_bodies]
    queue: { enum: [ingress, ingress_fifo, sample_out], description: One of the stack's own queues. }
    queue_name: { type: string, description: A queue in the stack's account. }
    queue_url: { type: string, description: A queue by its URL. }
    queue_arn: { type: string, description: A queue by its ARN. }
    region: *region

mqtt:
  properties:
    <<: *forwarding
    qos: { type: integer, minimum: 0, maximum: 1, default: 1, description: IoT Core has no QoS 2. }
    retain: { type: boolean, default: false, description: The broker keeps each topic's last message. }
    endpoint: { type: string, description: "IoT Core's data endpoint, as a host or URL. Looked up when left out." }
    default_topic: { $ref: "#/definitions/template", description: The topic of a binding that has no `address`. }
    region: *region

sns:
  required: [topic_arn]
  properties:
    <<: [*forwarding, *text_bodies]
    topic_arn: { type: string, description: A standard or FIFO topic. }
    max_message_bytes: { $ref: "#/definitions/size", description: "The topic's size limit, if it is not SNS's default." }

eventbridge:
  required: [source, detail_type]
  properties:
    <<: *forwarding
    event_bus_name: { type: string, default: default, description: A bus's name or ARN. }
    source: { type: string, description: Each event's `source`. }
    detail_type: { $ref: "#/definitions/template", description: Each event's `detail-type`. }
    verify_bus:
      type: boolean
      default: true
      description: Checks that the bus exists, since EventBridge accepts and loses events for one that does not.
    on_header_overflow: { <<: *overflow, default: drop }
    region: *region

http:
  required: [url]
  properties:
    <<: *forwarding
    url: { <<: *setting, description: "An `https://` URL, or an `http://` one on loopback." }
    method: { type: string, default: POST, examples: [POST, PUT, PATCH], description: "`POST`, `PUT` or `PATCH`." }
    headers: { type: object, additionalProperties: *setting, description: Sent with every request. }
    hmac_secret: { $ref: "#/definitions/secret", description: Signs each request. }
    hmac_secret_encoding:
      enum: [text, base64]
      description: "How a secret without `whsec_` becomes the key. Left out, it is `text` with a warning."
    quote_idempotency_key: { type: boolean, default: false, description: Sends `Idempotency-Key` in double quotes. }
