"""The benchmark's job on the batch utility of Powertools for AWS Lambda (Python)."""

import json
import os
from typing import Any

import boto3
from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)
from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord
from aws_lambda_powertools.utilities.typing import LambdaContext

QUEUE_URL = os.environ["QUEUE_URL"]
processor = BatchProcessor(event_type=EventType.SQS)
sqs = boto3.client("sqs")


def forward(record: SQSRecord) -> None:
    order = record.json_body
    if order["env"] != "staging":
        body = {"id": order["id"], "name": order["user"]["name"], "items": order["items"]}
        sqs.send_message(QueueUrl=QUEUE_URL, MessageBody=json.dumps(body))


def handler(event: dict[str, Any], context: LambdaContext) -> PartialItemFailureResponse:
    return process_partial_response(event, forward, processor, context)
