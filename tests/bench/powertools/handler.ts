// The benchmark's job on the batch utility of Powertools for AWS Lambda (TypeScript).
import { BatchProcessor, EventType, processPartialResponse } from "@aws-lambda-powertools/batch";
import { SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import type { SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";

interface Order {
  id: string;
  env: string;
  user: { name: string };
  items: unknown[];
}

const processor = new BatchProcessor(EventType.SQS);
const sqs = new SQSClient({});

async function forward(record: SQSRecord): Promise<void> {
  const order = JSON.parse(record.body) as Order;
  if (order.env !== "staging") {
    const body = JSON.stringify({ id: order.id, name: order.user.name, items: order.items });
    await sqs.send(new SendMessageCommand({ QueueUrl: process.env.QUEUE_URL, MessageBody: body }));
  }
}

export function handler(event: SQSEvent): Promise<SQSBatchResponse> {
  return processPartialResponse(event, forward, processor);
}
