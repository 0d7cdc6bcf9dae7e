# The `options` of each built-in processor.
x-shared:
  ceiling: &ceiling
    type: integer
    minimum: 1
    maximum: 5000
    description: A tenant's messages in flight at once, across all copies.
  max_message_bytes: &max_message_bytes { $ref: "#/definitions/size", description: A larger body is a dead letter. }
  conversion: &conversion
    enum: [string, int, float, bool, json, base64encode, base64_encode, base64decode, base64_decode]

filter:
  required: [conditions, action]
  properties:
    conditions:
      type: array
      minItems: 1
      items: { $ref: "#/definitions/condition" }
      description: A message matches if all of them hold.
    action: { enum: [pass, drop, route], description: What to do with a match. `pass` filters out all the others. }
    route_to: { $ref: "#/definitions/id", description: "For `route`: the binding that matches go to." }
    invert: { type: boolean, default: false, description: Swaps matches and the others. }

transform:
  required: [mappings]
  properties:
    drop_unmapped: { type: boolean, default: false, description: The new body holds only the targets. }
    mappings:
      description: Each reads the message as it came.
      type: array
      minItems: 1
      items:
        title: Mapping
        required: [source, target]
        properties:
          source: { $ref: "#/definitions/field", description: What to read. }
          target: { type: string, description: "A dotted path in the body, or `header.NAME`." }
          transform:
            anyOf: [*conversion, { type: array, items: *conversion }]
            description: Converts the value, once or several times in order.
          default: { description: "Stands in for a missing source, but not for `null`." }
          required: { type: boolean, default: false, description: "A missing source makes the message a dead letter, but `null` does not." }

enrich:
  description: Give `set`, `remove` or both.
  properties:
    set: { type: object, additionalProperties: { $ref: "#/definitions/template" }, description: Headers to set. }
    remove: { type: array, items: { type: string }, description: Headers to remove. }

validate:
  properties:
    max_bytes: *max_message_bytes
    allow_empty: { type: boolean, default: false, description: Lets an empty body through. }
    required: { type: array, items: { $ref: "#/definitions/field" }, description: Must be present and not `null`. }

schema:
  description: Give exactly one of `schema` and `schema_ref`.
  properties:
    format: { enum: [json_schema, avro, protobuf], default: json_schema, description: The schema's language. }
    schema: { description: "The schema itself, as a map or as text." }
    schema_ref: { type: string, description: "A parameter under `schemas/`, `s3://BUCKET/KEY`, or locally a file." }
    message: { type: string, description: "For `protobuf`: the message type, if the schema has several." }
    encoding:
      enum: [auto, base64, binary]
      default: auto
      description: "For `avro`, `protobuf` and any `framing`: how the body holds its bytes. `auto` means base64 if it reads as that."
    framing:
      enum: [none, confluent, glue, single_object, auto]
      default: none
      description: The schema registry's header that comes before the datum. `auto` takes any of them, or none.
    check_formats:
      type: boolean
      description: "For `json_schema`: whether `format` is checked. By default only a schema of draft 7 or earlier checks it."

dedupe:
  properties:
    key: { $ref: "#/definitions/field", default: id, description: Messages that share it are duplicates. }
    window: { $ref: "#/definitions/duration", default: 1h, description: How long a delivered key is remembered. }
    version: { $ref: "#/definitions/field", description: A newer version of a key is no duplicate. }
    version_format:
      enum: [auto, hex, text]
      default: auto
      description: How versions are ordered. `auto` orders numbers, times, dates and `meta.s3.sequencer`.
    on_missing_key: { enum: [pass, dlq], default: pass, description: What to do with a message that has no key. }

rate_limit:
  properties:
    max_requests: { type: integer, minimum: 1, default: 100, description: "For each key in a window, across all copies." }
    window: { $ref: "#/definitions/duration", default: 1m, description: The length of the sliding window. }
    key:
      $ref: "#/definitions/field"
      description: By default `x-bridge.tenant-id`, else `x-tenant-id`, else one key that all messages share. `none` makes one limit for all messages.
    overrides:
      type: object
      additionalProperties: { type: integer, minimum: 1 }
      description: By key, its own `max_requests`.

tenant:
  properties:
    key: { $ref: "#/definitions/field", default: header.x-tenant-id, description: Holds the tenant's id. }
    require_tenant: { type: boolean, default: false, description: A message with no tenant is a dead letter. }
    allow_unknown: { type: boolean, default: true, description: "With `false`, a tenant that is not in `tenants` is refused." }
    max_in_flight: *ceiling
    max_message_bytes: *max_message_bytes
    tenants:
      description: Overrides, by tenant id.
      type: object
      additionalProperties:
        title: Tenant
        properties:
          active: { type: boolean, default: true, description: An inactive tenant's messages are dead letters. }
          max_in_flight: *ceiling
          max_message_bytes: *max_message_bytes

circuit_breaker:
  description: Refused on `shared_outbox`, where the chain ends at the outbox write.
  properties:
    failure_threshold:
      type: integer
      minimum: 1
      maximum: 5000
      default: 5
      description: Retryable failures in a row that open the circuit.
    success_threshold: { type: integer, minimum: 1, default: 2, description: Successful probes that close it. }
    reset_timeout: { $ref: "#/definitions/duration", default: 30s, description: How long it stays open before a probe. }
    key: { $ref: "#/definitions/field", description: Each value has its own circuit. By default the route has one. }
