//! DynamoDB stores, with S3 for what does not fit an item.
