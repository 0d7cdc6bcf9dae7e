# The `options` of each receiver transport.
sqs:
  description: Give exactly one of `queue`, `queue_name`, `queue_url` and `queue_arn`.
  properties:
    queue: { enum: [ingress, ingress_fifo, sample_out], description: One of the stack's own queues. }
    queue_name: { type: string, description: A queue in the stack's account. }
    queue_url: { type: string, description: A queue by its URL. }
    queue_arn: { type: string, description: A queue by its ARN. }
    region: { type: string, description: The region of `queue_name`. By default the stack's. }
    unwrap: { description: "Takes each message out of this wrapper or encoding, or out of several, outermost first." }
    payload_buckets:
      type: array
      items: { type: string }
      description: The buckets that an SQS Extended Client pointer may be followed into.

mqtt:
  description: It has no options. Give it `topics`.
  properties: {}
