//! Adapters for SQS, IoT Core, SNS, EventBridge and SSM.
