# The `options` of each built-in store type.
x-common: &common
  retention:
    $ref: "#/definitions/retention"
    description: How long an outbox remembers finished records (`1h`), or a DLQ keeps its entries (`forever`).
  stale_claim_duration:
    $ref: "#/definitions/duration"
    description: "Outbox: when a claimed record may be claimed again. The default follows the drainer's timeout."
  max_scan_pages:
    type: integer
    default: 100
    description: "DLQ: how many pages one request may read. Negative for no limit."
  operation_timeout: { $ref: "#/definitions/duration", default: 5s, description: The limit on one call to the store. }
  acknowledge_single_replica:
    type: boolean
    default: false
    description: A `memory` lease needs this, since it is safe for one process only.
  acknowledge_volatile:
    type: boolean
    default: false
    description: A `memory` outbox or DLQ needs this, since it loses its messages on exit.

dynamodb:
  properties:
    <<: *common
    table_name: { type: string, description: A table's name or ARN. By default the stack's table for the role. }
    compaction_grace: { $ref: "#/definitions/retention", description: "Outbox: another name for `retention`." }

sqlite:
  properties:
    <<: *common
    path: { type: string, description: The database file. Roles may share one. }

memory:
  properties: *common
