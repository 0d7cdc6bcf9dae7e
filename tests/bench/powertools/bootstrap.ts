// The least that stands in for Lambda's Node.js runtime: take an event, and post the reply.
import { type IncomingMessage, request } from "node:http";
import { json, text } from "node:stream/consumers";
import type { SQSEvent } from "aws-lambda";
import { handler } from "./handler";

function call(method: string, path: string, body?: string): Promise<IncomingMessage> {
  const url = `http://${process.env.AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/invocation/${path}`;
  return new Promise((resolve, reject) => request(url, { method }, resolve).on("error", reject).end(body));
}

async function serve(): Promise<never> {
  for (;;) {
    const next = await call("GET", "next");
    const reply = await handler((await json(next)) as SQSEvent);
    await text(await call("POST", `${next.headers["lambda-runtime-aws-request-id"]}/response`, JSON.stringify(reply)));
  }
}

void serve();
