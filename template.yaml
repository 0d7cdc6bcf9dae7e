AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Pontoon, a serverless message bridge

Metadata:
  # OnEmulator means the pseudo parameter's name, and not its value.
  cfn-lint: { config: { ignore_checks: [W1054] } }

Parameters:
  SourceQueueArns:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:sqs(:[^:, ]+){3})?(,(arn:[a-z-]+:sqs(:[^:, ]+){3})?){0,9}$
    ConstraintDescription: must be at most ten queue ARNs, separated by commas with no spaces
    Description: Up to ten queues of your own for ingress to read. Each must keep its place, so to remove one, leave its place empty. pontoon attach has neither limit.
  DestinationArns:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[^, ]+(,arn:[^, ]+)*)?$
    ConstraintDescription: must be ARNs, separated by commas with no spaces
    Description: What routes may send to or look up in, beyond what is named after the stack, and the roles that they may assume.
  KmsKeyArns:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[^, ]+(,arn:[^, ]+)*)?$
    ConstraintDescription: must be ARNs, separated by commas with no spaces
    Description: Customer managed keys that protect sources, destinations, secrets or buckets.
  S3ReadArns:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[^, ]+(,arn:[^, ]+)*)?$
    ConstraintDescription: must be ARNs, separated by commas with no spaces
    Description: Buckets and objects that routes may read, for schema_ref and payload_buckets. Give both the bucket's ARN and BUCKET_ARN/*.
  TableArns:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[^, ]+(,arn:[^, ]+)*)?$
    ConstraintDescription: must be ARNs, separated by commas with no spaces
    Description: Tables of your own that a store's table_name names.
  ConfigPath:
    Type: String
    Default: ""
    AllowedPattern: ^(/[A-Za-z0-9_.-]+)*$
    ConstraintDescription: must begin with a slash and not end with one
    Description: Where in Parameter Store the routes are. Empty means /pontoon/STACK_NAME.
  ConfigTtl:
    Type: Number
    Default: 30
    MinValue: 0
    MaxValue: 3600
    Description: Seconds between looks at the routes. 0 looks on every invocation.
  BatchSize:
    Type: Number
    Default: 10
    MinValue: 1
    MaxValue: 10000
    Description: Messages an invocation from the stack's standard queues. Over 10 needs a BatchWindow.
  BatchWindow:
    Type: Number
    Default: 0
    MinValue: 0
    MaxValue: 300
    Description: Seconds to gather a batch from the stack's standard queues.
  SourceBatchSize:
    Type: Number
    Default: 10
    MinValue: 1
    MaxValue: 10000
    Description: BatchSize for SourceQueueArns. At most 10 if any of them is FIFO.
  SourceBatchWindow:
    Type: Number
    Default: 0
    MinValue: 0
    MaxValue: 300
    Description: BatchWindow for SourceQueueArns. 0 if any of them is FIFO.
  FifoHighThroughput:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Lets the FIFO queue's rate grow with its message groups. SQS then finds duplicates within a group only.
  Webhooks:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Gives ingress a public function URL and a queue, for webhook receivers.
  MaxConcurrency:
    Type: Number
    Default: 20
    MinValue: 2
    MaxValue: 1000
    Description: The most ingress invocations at once for each queue.
  MemorySize:
    Type: Number
    Default: 256
    MinValue: 128
    MaxValue: 10240
    Description: Megabytes for each function. CPU grows with it.
  FunctionTimeout:
    Type: Number
    Default: 60
    MinValue: 10
    MaxValue: 900
    Description: Seconds that an invocation may last.
  VisibilityTimeout:
    Type: Number
    Default: 380
    MinValue: 10
    MaxValue: 43200
    Description: Seconds before the messages of a lost invocation come back. Keep it at six times FunctionTimeout plus BatchWindow, or more.
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
    Description: Give sam build the same value.
  LogLevel:
    Type: String
    Default: info
    AllowedValues: [error, warn, info, debug]
    Description: No level logs a body or a secret.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Description: How long logs are kept.
  Monitoring:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Creates the alarms and the dashboard, which are most of what an idle stack costs.
  AlarmTopicArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:sns:.+)?$
    ConstraintDescription: must be the ARN of an SNS topic
    Description: An SNS topic for the alarms to notify.
  AlarmAgeSeconds:
    Type: Number
    Default: 900
    MinValue: 60
    MaxValue: 1209600
    Description: How long a message may wait in a source queue or the outbox before an alarm fires.
  VpcSubnetIds:
    Type: String
    Default: ""
    AllowedPattern: ^(subnet-[0-9a-z]+(,subnet-[0-9a-z]+){0,15})?$
    ConstraintDescription: must be at most 16 subnet ids, separated by commas with no spaces
    Description: Subnets for the functions to run in. They need a NAT gateway or VPC endpoints.
  VpcSecurityGroupIds:
    Type: String
    Default: ""
    AllowedPattern: ^(sg-[0-9a-z]+(,sg-[0-9a-z]+){0,4})?$
    ConstraintDescription: must be at most five security group ids, separated by commas with no spaces
    Description: The functions' security groups in those subnets.
  PermissionsBoundaryArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:iam::[^:]+:policy/.+)?$
    ConstraintDescription: must be the ARN of a managed policy
    Description: A permissions boundary for every role of the stack.

# These refuse a deploy before it changes anything. A rule cannot compare numbers or look at a queue,
# so pontoon preflight checks the rest.
Rules:
  BatchSizeFitsWindow:
    RuleCondition: !Equals [!Ref BatchWindow, "0"]
    Assertions:
      - Assert: { "Fn::Contains": [["1", "2", "3", "4", "5", "6", "7", "8", "9", "10"], !Ref BatchSize] }
        AssertDescription: A BatchSize over 10 needs a BatchWindow of 1 or more
  SourceBatchSizeFitsWindow:
    RuleCondition: !And [!Equals [!Ref SourceBatchWindow, "0"], !Not [!Equals [!Ref SourceQueueArns, ""]]]
    Assertions:
      - Assert: { "Fn::Contains": [["1", "2", "3", "4", "5", "6", "7", "8", "9", "10"], !Ref SourceBatchSize] }
        AssertDescription: A SourceBatchSize over 10 needs a SourceBatchWindow of 1 or more
  VpcIsWhole:
    RuleCondition: !Or [!Equals [!Ref VpcSubnetIds, ""], !Equals [!Ref VpcSecurityGroupIds, ""]]
    Assertions:
      - Assert: !And [!Equals [!Ref VpcSubnetIds, ""], !Equals [!Ref VpcSecurityGroupIds, ""]]
        AssertDescription: Give both VpcSubnetIds and VpcSecurityGroupIds, or neither

Conditions:
  HasConfigPath: !Not [!Equals [!Ref ConfigPath, ""]]
  HasDestinations: !Not [!Equals [!Ref DestinationArns, ""]]
  HasKmsKeys: !Not [!Equals [!Ref KmsKeyArns, ""]]
  HasS3Reads: !Not [!Equals [!Ref S3ReadArns, ""]]
  HasTables: !Not [!Equals [!Ref TableArns, ""]]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  HasSourceBatchWindow: !Not [!Equals [!Ref SourceBatchWindow, "0"]]
  # MiniStack can leave a trigger's numbers as text if they come from parameters, so the defaults are literals.
  HasOwnBatchSize: !Not [!Equals [!Ref BatchSize, "10"]]
  HasBatchWindow: !Not [!Equals [!Ref BatchWindow, "0"]]
  HasOwnSourceBatchSize: !Not [!Equals [!Ref SourceBatchSize, "10"]]
  HasOwnConcurrency: !Not [!Equals [!Ref MaxConcurrency, "20"]]
  HasFifoHighThroughput: !Equals [!Ref FifoHighThroughput, "true"]
  HasWebhooks: !Equals [!Ref Webhooks, "true"]
  HasMonitoring: !Equals [!Ref Monitoring, "true"]
  HasWebhookAlarms: !And [!Condition HasWebhooks, !Condition HasMonitoring]
  HasVpc: !And [!Not [!Equals [!Ref VpcSubnetIds, ""]], !Not [!Equals [!Ref VpcSecurityGroupIds, ""]]]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryArn, ""]]
  # What only MiniStack needs is left out on AWS, where no account has either of these ids. MiniStack
  # does not resolve the reference in a condition.
  OnEmulator: !Or [!Equals [!Ref AWS::AccountId, "AWS::AccountId"], !Equals [!Ref AWS::AccountId, "000000000000"]]
  # The commas pad the list to ten. MiniStack cannot split text in a condition, and stops before it has to.
  HasSources: !Not [!Equals [!Ref SourceQueueArns, ""]]
  HasSource1: !And [!Condition HasSources, !Or [!Condition OnEmulator, !Not [!Equals [!Select [0, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], ""]]]]
  HasSource2: !And [!Condition HasSources, !Or [!Condition OnEmulator, !Not [!Equals [!Select [1, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], ""]]]]
  HasSource3: !And [!Condition HasSources, !Or [!Condition OnEmulator, !Not [!Equals [!Select [2, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], ""]]]]
  HasSource4: !And [!Condition HasSources, !Or [!Condition OnEmulator, !Not [!Equals [!Select [3, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], ""]]]]
  HasSource5: !And [!Condition HasSources, !Or [!Condition OnEmulator, !Not [!Equals [!Select [4, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], ""]]]]
  HasSource6: !And [!Condition HasSources, !Or [!Condition OnEmulator, !Not [!Equals [!Select [5, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], ""]]]]
  HasSource7: !And [!Condition HasSources, !Or [!Condition OnEmulator, !Not [!Equals [!Select [6, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], ""]]]]
  HasSource8: !And [!Condition HasSources, !Or [!Condition OnEmulator, !Not [!Equals [!Select [7, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], ""]]]]
  HasSource9: !And [!Condition HasSources, !Or [!Condition OnEmulator, !Not [!Equals [!Select [8, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], ""]]]]
  HasSource10: !And [!Condition HasSources, !Or [!Condition OnEmulator, !Not [!Equals [!Select [9, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], ""]]]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: !Ref MemorySize
    Timeout: !Ref FunctionTimeout
    VpcConfig: !If
      - HasVpc
      - { SubnetIds: !Split [",", !Ref VpcSubnetIds], SecurityGroupIds: !Split [",", !Ref VpcSecurityGroupIds] }
      - !Ref AWS::NoValue
    # The command line reads these too, to find its way around the stack.
    Environment:
      Variables:
        PONTOON_STACK: !Ref AWS::StackName
        PONTOON_CONFIG_PATH: !If [HasConfigPath, !Ref ConfigPath, !Sub "/pontoon/${AWS::StackName}"]
        PONTOON_CONFIG_TTL: !Ref ConfigTtl
        PONTOON_DRAINER_TIMEOUT: !Ref FunctionTimeout
        PONTOON_LOG_LEVEL: !Ref LogLevel
        PONTOON_INGRESS_QUEUE: !GetAtt IngressQueue.Arn
        PONTOON_INGRESS_BACKSTOP: !GetAtt IngressBackstop.Arn
        PONTOON_INGRESS_FIFO_QUEUE: !GetAtt IngressFifoQueue.Arn
        PONTOON_INGRESS_FIFO_BACKSTOP: !GetAtt IngressFifoBackstop.Arn
        PONTOON_MQTT_QUEUE: !GetAtt MqttQueue.Arn
        PONTOON_MQTT_BACKSTOP: !GetAtt MqttBackstop.Arn
        PONTOON_MQTT_RULE_PREFIX: !Sub ["pontoon_${Name}__", { Name: !Join [_, !Split ["-", !Ref AWS::StackName]] }]
        PONTOON_MQTT_RULE_ROLE: !GetAtt MqttRuleRole.Arn
        PONTOON_WEBHOOK_QUEUE: !If [HasWebhooks, !GetAtt WebhookQueue.Arn, ""]
        PONTOON_WEBHOOK_BACKSTOP: !If [HasWebhooks, !GetAtt WebhookBackstop.Arn, ""]
        PONTOON_SAMPLE_OUT_QUEUE: !GetAtt SampleOutQueue.Arn
        PONTOON_ARCHIVE_QUEUE_URL: !Ref ArchiveQueue
        PONTOON_STATE_TABLE: !Ref StateTable
        PONTOON_OUTBOX_TABLE: !Ref OutboxTable
        PONTOON_DLQ_TABLE: !Ref DeadLetterTable
        PONTOON_BUCKET: !Ref PayloadBucket

Resources:
  # Queues. Whatever can hold a message outlives the stack, and has a generated name so that what
  # is left never blocks a new stack. Retention and receive limits are as high as SQS allows,
  # because throttles and deferrals use up receives too. Ingress empties the backstops into the DLQ.

  IngressQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      VisibilityTimeout: !Ref VisibilityTimeout
      RedrivePolicy: { deadLetterTargetArn: !GetAtt IngressBackstop.Arn, maxReceiveCount: 1000 }

  IngressBackstop:
    Type: AWS::SQS::Queue
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      VisibilityTimeout: !Ref VisibilityTimeout

  IngressFifoQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      FifoQueue: true
      DeduplicationScope: !If [HasFifoHighThroughput, messageGroup, queue]
      FifoThroughputLimit: !If [HasFifoHighThroughput, perMessageGroupId, perQueue]
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      VisibilityTimeout: !Ref VisibilityTimeout
      RedrivePolicy: { deadLetterTargetArn: !GetAtt IngressFifoBackstop.Arn, maxReceiveCount: 1000 }

  IngressFifoBackstop:
    Type: AWS::SQS::Queue
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      FifoQueue: true
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      VisibilityTimeout: !Ref VisibilityTimeout

  MqttQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      VisibilityTimeout: !Ref VisibilityTimeout
      RedrivePolicy: { deadLetterTargetArn: !GetAtt MqttBackstop.Arn, maxReceiveCount: 1000 }

  # The topic rules' error action writes here too.
  MqttBackstop:
    Type: AWS::SQS::Queue
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      VisibilityTimeout: !Ref VisibilityTimeout

  SampleOutQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # History on its way to the bucket. It has no trigger, and is read only while a route has an archive.
  ArchiveQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # Whoever could write to these could pose as any MQTT client.
  MqttQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref MqttQueue, !Ref MqttBackstop]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: OnlyTopicRulesWrite
            Effect: Deny
            Principal: "*"
            Action: sqs:SendMessage
            Resource: "*"
            Condition:
              ArnNotEquals:
                aws:PrincipalArn:
                  - !GetAtt MqttRuleRole.Arn
                  # MiniStack runs topic rules as the root user.
                  - !If [OnEmulator, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root", !Ref AWS::NoValue]
              "Null": { "aws:PrincipalArn": "false" }

  # Stores. An undelivered item has no expires_at, and the bucket has no lifecycle rule.

  StateTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{ AttributeName: pk, AttributeType: S }, { AttributeName: sk, AttributeType: S }]
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      TimeToLiveSpecification: { AttributeName: expires_at, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }

  OutboxTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{ AttributeName: pk, AttributeType: S }, { AttributeName: sk, AttributeType: S }]
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      TimeToLiveSpecification: { AttributeName: expires_at, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      StreamSpecification: { StreamViewType: KEYS_ONLY }

  DeadLetterTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{ AttributeName: pk, AttributeType: S }, { AttributeName: sk, AttributeType: S }]
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      TimeToLiveSpecification: { AttributeName: expires_at, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }

  PayloadBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 } }]
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true

  # Functions. Without ReportBatchItemFailures, Lambda would delete the messages that ingress holds.

  IngressFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: pontoon-ingress }
    Properties:
      CodeUri: functions/ingress
      Role: !GetAtt IngressRole.Arn
      Description: Takes messages from queues, streams and webhooks through their routes
      Events:
        Standard:
          Type: SQS
          Properties:
            Queue: !GetAtt IngressQueue.Arn
            BatchSize: !If [HasOwnBatchSize, !Ref BatchSize, 10]
            MaximumBatchingWindowInSeconds: !If [HasBatchWindow, !Ref BatchWindow, 0]
            ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
            FunctionResponseTypes: [ReportBatchItemFailures]
        Mqtt:
          Type: SQS
          Properties:
            Queue: !GetAtt MqttQueue.Arn
            BatchSize: !If [HasOwnBatchSize, !Ref BatchSize, 10]
            MaximumBatchingWindowInSeconds: !If [HasBatchWindow, !Ref BatchWindow, 0]
            ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
            FunctionResponseTypes: [ReportBatchItemFailures]
        Fifo:
          Type: SQS
          Properties:
            Queue: !GetAtt IngressFifoQueue.Arn
            BatchSize: 10
            ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
            FunctionResponseTypes: [ReportBatchItemFailures]
        StandardBackstop:
          Type: SQS
          Properties:
            Queue: !GetAtt IngressBackstop.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
        FifoBackstop:
          Type: SQS
          Properties:
            Queue: !GetAtt IngressFifoBackstop.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
        MqttBackstop:
          Type: SQS
          Properties:
            Queue: !GetAtt MqttBackstop.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  DrainerFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: pontoon-drainer }
    Properties:
      CodeUri: functions/drainer
      Role: !GetAtt DrainerRole.Arn
      Description: Delivers what is in the outbox, and holds the sessions on MQTT brokers
      # The next minute's run does whatever a failed one left.
      EventInvokeConfig: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 }
      Events:
        Schedule:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)
            Input: '{"wake": "schedule"}'
        # A stream record is only a hint, so one that is old or keeps failing is left to the schedule.
        NewRecords:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt OutboxTable.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 1000
            MaximumRetryAttempts: 2
            MaximumRecordAgeInSeconds: 300
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName": ["INSERT"], "dynamodb": {"Keys": {"pk": {"S": [{"prefix": "outbox#"}]}}}}'

  RedriveFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: pontoon-redrive }
    Properties:
      CodeUri: functions/redrive
      Role: !GetAtt RedriveRole.Arn
      Description: Works on dead letters, and finds and replays messages in the archive

  IngressLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${IngressFunction}
      RetentionInDays: !Ref LogRetentionDays

  DrainerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${DrainerFunction}
      RetentionInDays: !Ref LogRetentionDays

  RedriveLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${RedriveFunction}
      RetentionInDays: !Ref LogRetentionDays

  # SourceQueueArns, a mapping for each place. MiniStack makes all ten, so there the mapping of an empty
  # place is pointed at no function: the seventh part of the text is ingress only if an ARN fills the first six.

  SourceQueue1:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasSource1
    Properties:
      EventSourceArn: !Select [0, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]]
      FunctionName: !If
        - OnEmulator
        - !Select [6, !Split [":", !Join [":", [!Select [0, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref IngressFunction, "::::none"]]]]
        - !Ref IngressFunction
      BatchSize: !If [HasOwnSourceBatchSize, !Ref SourceBatchSize, 10]
      MaximumBatchingWindowInSeconds: !If [HasSourceBatchWindow, !Ref SourceBatchWindow, !Ref AWS::NoValue]
      ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
      FunctionResponseTypes: [ReportBatchItemFailures]

  SourceQueue2:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasSource2
    Properties:
      EventSourceArn: !Select [1, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]]
      FunctionName: !If
        - OnEmulator
        - !Select [6, !Split [":", !Join [":", [!Select [1, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref IngressFunction, "::::none"]]]]
        - !Ref IngressFunction
      BatchSize: !If [HasOwnSourceBatchSize, !Ref SourceBatchSize, 10]
      MaximumBatchingWindowInSeconds: !If [HasSourceBatchWindow, !Ref SourceBatchWindow, !Ref AWS::NoValue]
      ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
      FunctionResponseTypes: [ReportBatchItemFailures]

  SourceQueue3:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasSource3
    Properties:
      EventSourceArn: !Select [2, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]]
      FunctionName: !If
        - OnEmulator
        - !Select [6, !Split [":", !Join [":", [!Select [2, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref IngressFunction, "::::none"]]]]
        - !Ref IngressFunction
      BatchSize: !If [HasOwnSourceBatchSize, !Ref SourceBatchSize, 10]
      MaximumBatchingWindowInSeconds: !If [HasSourceBatchWindow, !Ref SourceBatchWindow, !Ref AWS::NoValue]
      ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
      FunctionResponseTypes: [ReportBatchItemFailures]

  SourceQueue4:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasSource4
    Properties:
      EventSourceArn: !Select [3, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]]
      FunctionName: !If
        - OnEmulator
        - !Select [6, !Split [":", !Join [":", [!Select [3, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref IngressFunction, "::::none"]]]]
        - !Ref IngressFunction
      BatchSize: !If [HasOwnSourceBatchSize, !Ref SourceBatchSize, 10]
      MaximumBatchingWindowInSeconds: !If [HasSourceBatchWindow, !Ref SourceBatchWindow, !Ref AWS::NoValue]
      ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
      FunctionResponseTypes: [ReportBatchItemFailures]

  SourceQueue5:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasSource5
    Properties:
      EventSourceArn: !Select [4, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]]
      FunctionName: !If
        - OnEmulator
        - !Select [6, !Split [":", !Join [":", [!Select [4, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref IngressFunction, "::::none"]]]]
        - !Ref IngressFunction
      BatchSize: !If [HasOwnSourceBatchSize, !Ref SourceBatchSize, 10]
      MaximumBatchingWindowInSeconds: !If [HasSourceBatchWindow, !Ref SourceBatchWindow, !Ref AWS::NoValue]
      ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
      FunctionResponseTypes: [ReportBatchItemFailures]

  SourceQueue6:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasSource6
    Properties:
      EventSourceArn: !Select [5, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]]
      FunctionName: !If
        - OnEmulator
        - !Select [6, !Split [":", !Join [":", [!Select [5, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref IngressFunction, "::::none"]]]]
        - !Ref IngressFunction
      BatchSize: !If [HasOwnSourceBatchSize, !Ref SourceBatchSize, 10]
      MaximumBatchingWindowInSeconds: !If [HasSourceBatchWindow, !Ref SourceBatchWindow, !Ref AWS::NoValue]
      ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
      FunctionResponseTypes: [ReportBatchItemFailures]

  SourceQueue7:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasSource7
    Properties:
      EventSourceArn: !Select [6, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]]
      FunctionName: !If
        - OnEmulator
        - !Select [6, !Split [":", !Join [":", [!Select [6, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref IngressFunction, "::::none"]]]]
        - !Ref IngressFunction
      BatchSize: !If [HasOwnSourceBatchSize, !Ref SourceBatchSize, 10]
      MaximumBatchingWindowInSeconds: !If [HasSourceBatchWindow, !Ref SourceBatchWindow, !Ref AWS::NoValue]
      ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
      FunctionResponseTypes: [ReportBatchItemFailures]

  SourceQueue8:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasSource8
    Properties:
      EventSourceArn: !Select [7, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]]
      FunctionName: !If
        - OnEmulator
        - !Select [6, !Split [":", !Join [":", [!Select [7, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref IngressFunction, "::::none"]]]]
        - !Ref IngressFunction
      BatchSize: !If [HasOwnSourceBatchSize, !Ref SourceBatchSize, 10]
      MaximumBatchingWindowInSeconds: !If [HasSourceBatchWindow, !Ref SourceBatchWindow, !Ref AWS::NoValue]
      ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
      FunctionResponseTypes: [ReportBatchItemFailures]

  SourceQueue9:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasSource9
    Properties:
      EventSourceArn: !Select [8, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]]
      FunctionName: !If
        - OnEmulator
        - !Select [6, !Split [":", !Join [":", [!Select [8, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref IngressFunction, "::::none"]]]]
        - !Ref IngressFunction
      BatchSize: !If [HasOwnSourceBatchSize, !Ref SourceBatchSize, 10]
      MaximumBatchingWindowInSeconds: !If [HasSourceBatchWindow, !Ref SourceBatchWindow, !Ref AWS::NoValue]
      ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
      FunctionResponseTypes: [ReportBatchItemFailures]

  SourceQueue10:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasSource10
    Properties:
      EventSourceArn: !Select [9, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]]
      FunctionName: !If
        - OnEmulator
        - !Select [6, !Split [":", !Join [":", [!Select [9, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref IngressFunction, "::::none"]]]]
        - !Ref IngressFunction
      BatchSize: !If [HasOwnSourceBatchSize, !Ref SourceBatchSize, 10]
      MaximumBatchingWindowInSeconds: !If [HasSourceBatchWindow, !Ref SourceBatchWindow, !Ref AWS::NoValue]
      ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
      FunctionResponseTypes: [ReportBatchItemFailures]

  # Webhooks. Anyone may call the URL, and ingress checks each request's signature.

  WebhookFunctionUrl:
    Type: AWS::Lambda::Url
    Condition: HasWebhooks
    Properties:
      TargetFunctionArn: !GetAtt IngressFunction.Arn
      AuthType: NONE

  WebhookUrlPermission:
    Type: AWS::Lambda::Permission
    Condition: HasWebhooks
    Properties:
      FunctionName: !Ref IngressFunction
      Action: lambda:InvokeFunctionUrl
      Principal: "*"
      FunctionUrlAuthType: NONE

  # Without the last line, anyone could invoke ingress with an event of their own making.
  WebhookInvokePermission:
    Type: AWS::Lambda::Permission
    Condition: HasWebhooks
    Properties:
      FunctionName: !Ref IngressFunction
      Action: lambda:InvokeFunction
      Principal: "*"
      InvokedViaFunctionUrl: true

  WebhookQueue:
    Type: AWS::SQS::Queue
    Condition: HasWebhooks
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576
      VisibilityTimeout: !Ref VisibilityTimeout
      RedrivePolicy: { deadLetterTargetArn: !GetAtt WebhookBackstop.Arn, maxReceiveCount: 1000 }

  WebhookBackstop:
    Type: AWS::SQS::Queue
    Condition: HasWebhooks
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576
      VisibilityTimeout: !Ref VisibilityTimeout

  # Whoever could write to these could pose as any provider.
  WebhookQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasWebhooks
    Properties:
      Queues: [!Ref WebhookQueue, !Ref WebhookBackstop]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: OnlyIngressWrites
            Effect: Deny
            Principal: "*"
            Action: sqs:SendMessage
            Resource: "*"
            Condition:
              ArnNotEquals:
                aws:PrincipalArn:
                  - !GetAtt IngressRole.Arn
                  # MiniStack gives the ARN of the role's session.
                  - !If [OnEmulator, !Sub "arn:aws:sts::000000000000:assumed-role/${IngressRole}/${IngressFunction}", !Ref AWS::NoValue]
              "Null": { "aws:PrincipalArn": "false" }

  WebhookTrigger:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasWebhooks
    Properties:
      EventSourceArn: !GetAtt WebhookQueue.Arn
      FunctionName: !Ref IngressFunction
      BatchSize: !If [HasOwnBatchSize, !Ref BatchSize, 10]
      MaximumBatchingWindowInSeconds: !If [HasBatchWindow, !Ref BatchWindow, 0]
      ScalingConfig: { MaximumConcurrency: !If [HasOwnConcurrency, !Ref MaxConcurrency, 20] }
      FunctionResponseTypes: [ReportBatchItemFailures]

  WebhookTriggerForBackstop:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasWebhooks
    Properties:
      EventSourceArn: !GetAtt WebhookBackstop.Arn
      FunctionName: !Ref IngressFunction
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]

  WebhookQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasWebhookAlarms
    Properties:
      AlarmDescription: A message has waited long in the webhook queue. Run pontoon doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt WebhookQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref AlarmAgeSeconds
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  WebhookBackstopDepthAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasWebhookAlarms
    Properties:
      AlarmDescription: Messages wait in the webhook queue's backstop. Run pontoon doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt WebhookBackstop.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  WebhookBackstopStuckAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasWebhookAlarms
    Properties:
      AlarmDescription: Ingress cannot empty the webhook queue's backstop. Read its log.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesNotVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt WebhookBackstop.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  # Permissions. An SQS action ends in * because MiniStack, unlike AWS, takes its batch form for another.

  # All three functions load the config, use the stores and send.
  BridgePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: ReadConfig
            Effect: Allow
            Action: ["ssm:GetParameter", "ssm:GetParametersByPath"]
            Resource:
              - !Sub
                - arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter${Path}
                - Path: !If [HasConfigPath, !Ref ConfigPath, !Sub "/pontoon/${AWS::StackName}"]
              - !Sub
                - arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter${Path}/*
                - Path: !If [HasConfigPath, !Ref ConfigPath, !Sub "/pontoon/${AWS::StackName}"]
          # MiniStack names the wrong resource for these two calls.
          - !If
            - OnEmulator
            - { Sid: ReadOnEmulator, Effect: Allow, Action: ["events:DescribeEventBus", "ssm:GetParametersByPath"], Resource: "*" }
            - !Ref AWS::NoValue
          - Sid: UseTables
            Effect: Allow
            Action:
              - dynamodb:BatchGetItem
              - dynamodb:BatchWriteItem
              - dynamodb:ConditionCheckItem
              - dynamodb:DeleteItem
              - dynamodb:GetItem
              - dynamodb:PutItem
              - dynamodb:Query
              - dynamodb:UpdateItem
            Resource: [!GetAtt StateTable.Arn, !GetAtt OutboxTable.Arn, !GetAtt DeadLetterTable.Arn]
          - Sid: UseBucket
            Effect: Allow
            Action: ["s3:DeleteObject", "s3:GetObject", "s3:ListBucket", "s3:PutObject"]
            Resource: [!GetAtt PayloadBucket.Arn, !Sub "${PayloadBucket.Arn}/*"]
          - Sid: UseArchiveQueue
            Effect: Allow
            Action: ["sqs:DeleteMessage*", "sqs:ReceiveMessage", "sqs:SendMessage"]
            Resource: !GetAtt ArchiveQueue.Arn
          # CloudFormation shortens a long stack name in a generated one, so the stack's queues are listed.
          # Functions are left out, or a message could invoke the stack's own redrive function.
          - Sid: SendToNamesakes
            Effect: Allow
            Action:
              - events:DescribeEventBus
              - events:PutEvents
              - firehose:PutRecordBatch
              - iot:Publish
              - iot:RetainPublish
              - kinesis:PutRecords
              - sns:Publish
              - sqs:GetQueueAttributes
              - sqs:SendMessage*
              - states:StartExecution
            Resource:
              - !GetAtt IngressQueue.Arn
              - !GetAtt IngressFifoQueue.Arn
              - !GetAtt SampleOutQueue.Arn
              - !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}-*
              - !Sub arn:${AWS::Partition}:firehose:${AWS::Region}:${AWS::AccountId}:deliverystream/${AWS::StackName}-*
              - !Sub arn:${AWS::Partition}:iot:${AWS::Region}:${AWS::AccountId}:topic/${AWS::StackName}/*
              - !Sub arn:${AWS::Partition}:kinesis:${AWS::Region}:${AWS::AccountId}:stream/${AWS::StackName}-*
              - !Sub arn:${AWS::Partition}:sns:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}-*
              - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}-*
              - !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-*
          - Sid: NeverSendToInternalQueues
            Effect: Deny
            Action: sqs:SendMessage*
            Resource:
              - !GetAtt IngressBackstop.Arn
              - !GetAtt IngressFifoBackstop.Arn
              - !GetAtt MqttBackstop.Arn
              - !GetAtt MqttQueue.Arn
              - !If [HasWebhooks, !GetAtt WebhookBackstop.Arn, !Ref AWS::NoValue]
          # This action takes no resource.
          - Sid: FindIotEndpoint
            Effect: Allow
            Action: iot:DescribeEndpoint
            Resource: "*"
          - !If
            - HasKmsKeys
            - Sid: UseKeys
              Effect: Allow
              Action: ["kms:Decrypt", "kms:GenerateDataKey"]
              Resource: !Split [",", !Ref KmsKeyArns]
            - !Ref AWS::NoValue
          - !If
            - HasS3Reads
            - Sid: ReadObjects
              Effect: Allow
              Action: ["s3:GetObject", "s3:ListBucket"]
              Resource: !Split [",", !Ref S3ReadArns]
            - !Ref AWS::NoValue
          - !If
            - HasTables
            - Sid: UseOwnTables
              Effect: Allow
              Action:
                - dynamodb:BatchGetItem
                - dynamodb:BatchWriteItem
                - dynamodb:ConditionCheckItem
                - dynamodb:DeleteItem
                - dynamodb:DescribeTable
                - dynamodb:GetItem
                - dynamodb:PutItem
                - dynamodb:Query
                - dynamodb:UpdateItem
              Resource: !Split [",", !Ref TableArns]
            - !Ref AWS::NoValue

  # A policy holds 6,144 characters, so the list that can be long has one to itself.
  DestinationsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasDestinations
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: SendToDestinations
            Effect: Allow
            Action:
              - appsync:GraphQL
              - dynamodb:DescribeTable
              - dynamodb:GetItem
              - es:ESHttpGet
              - es:ESHttpPatch
              - es:ESHttpPost
              - es:ESHttpPut
              - events:DescribeEventBus
              - events:PutEvents
              - execute-api:Invoke
              - firehose:PutRecordBatch
              - iot:Publish
              - iot:RetainPublish
              - kinesis:PutRecords
              - lambda:InvokeFunction
              - lambda:InvokeFunctionUrl
              - s3:PutObject
              - sns:Publish
              - sqs:GetQueueAttributes
              - sqs:SendMessage*
              - states:StartExecution
              - sts:AssumeRole
              - vpc-lattice-svcs:Invoke
            Resource: !Split [",", !Ref DestinationArns]

  # Lambda makes the network interfaces with the function's role. The function's own code may not.
  NetworkPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasVpc
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - ec2:AssignPrivateIpAddresses
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeSubnets
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
          - Effect: Deny
            Action: ec2:*
            Resource: "*"
            Condition: { ArnLike: { "lambda:SourceFunctionArn": !Sub "arn:${AWS::Partition}:lambda:*:*:function:*" } }

  # Apart from the roles, because a log group is named after its function, which needs its role first.
  LogsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: logs
      Roles: [!Ref IngressRole, !Ref DrainerRole, !Ref RedriveRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
            Resource: [!GetAtt IngressLogs.Arn, !GetAtt DrainerLogs.Arn, !GetAtt RedriveLogs.Arn]

  IngressRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: "sts:AssumeRole" }]
      ManagedPolicyArns:
        - !Ref BridgePolicy
        - !If [HasDestinations, !Ref DestinationsPolicy, !Ref AWS::NoValue]
        - !If [HasVpc, !Ref NetworkPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: sources
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility*
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                Resource:
                  - !GetAtt IngressQueue.Arn
                  - !GetAtt IngressBackstop.Arn
                  - !GetAtt IngressFifoQueue.Arn
                  - !GetAtt IngressFifoBackstop.Arn
                  - !GetAtt MqttQueue.Arn
                  - !GetAtt MqttBackstop.Arn
                  - !If [HasWebhooks, !GetAtt WebhookQueue.Arn, !Ref AWS::NoValue]
                  - !If [HasWebhooks, !GetAtt WebhookBackstop.Arn, !Ref AWS::NoValue]
                  - !If [HasSource1, !Select [0, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref AWS::NoValue]
                  - !If [HasSource2, !Select [1, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref AWS::NoValue]
                  - !If [HasSource3, !Select [2, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref AWS::NoValue]
                  - !If [HasSource4, !Select [3, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref AWS::NoValue]
                  - !If [HasSource5, !Select [4, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref AWS::NoValue]
                  - !If [HasSource6, !Select [5, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref AWS::NoValue]
                  - !If [HasSource7, !Select [6, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref AWS::NoValue]
                  - !If [HasSource8, !Select [7, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref AWS::NoValue]
                  - !If [HasSource9, !Select [8, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref AWS::NoValue]
                  - !If [HasSource10, !Select [9, !Split [",", !Sub "${SourceQueueArns},,,,,,,,,"]], !Ref AWS::NoValue]
              - !If
                - HasWebhooks
                - { Effect: Allow, Action: "sqs:SendMessage", Resource: !GetAtt WebhookQueue.Arn }
                - !Ref AWS::NoValue

  DrainerRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: "sts:AssumeRole" }]
      ManagedPolicyArns:
        - !Ref BridgePolicy
        - !If [HasDestinations, !Ref DestinationsPolicy, !Ref AWS::NoValue]
        - !If [HasVpc, !Ref NetworkPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: stream-and-topic-rules
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator"]
                Resource: !GetAtt OutboxTable.StreamArn
              - Effect: Allow
                Action: ["iot:CreateTopicRule", "iot:DeleteTopicRule", "iot:GetTopicRule", "iot:ReplaceTopicRule"]
                Resource: !Sub
                  - arn:${AWS::Partition}:iot:${AWS::Region}:${AWS::AccountId}:rule/pontoon_${Name}__*
                  - Name: !Join [_, !Split ["-", !Ref AWS::StackName]]
              - Effect: Allow
                Action: iam:PassRole
                Resource: !GetAtt MqttRuleRole.Arn
              # These actions take no resource.
              - Effect: Allow
                Action: ["dynamodb:ListStreams", "iot:ListTopicRules"]
                Resource: "*"

  RedriveRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: "sts:AssumeRole" }]
      ManagedPolicyArns:
        - !Ref BridgePolicy
        - !If [HasDestinations, !Ref DestinationsPolicy, !Ref AWS::NoValue]
        - !If [HasVpc, !Ref NetworkPolicy, !Ref AWS::NoValue]

  MqttRuleRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: iot.amazonaws.com }
            Action: sts:AssumeRole
            Condition: { StringEquals: { "aws:SourceAccount": !Ref AWS::AccountId } }
      Policies:
        - PolicyName: queues
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt MqttQueue.Arn, !GetAtt MqttBackstop.Arn]

  # Monitoring.

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Messages were dead-lettered. Run pontoon dlq summary.
      Namespace: Pontoon
      MetricName: dead_lettered
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  # This covers every source queue. The next three also fire when nothing invokes ingress. A crash is
  # left to the alarms on errors, since SQS's age omits messages that were received three times.
  SourceAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Ingress saw a message that has waited long in its queue. Run pontoon status.
      Namespace: Pontoon
      MetricName: oldest_age_seconds
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }, { Name: function, Value: ingress }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref AlarmAgeSeconds
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  IngressQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: A message has waited long in the standard queue. Run pontoon doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt IngressQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref AlarmAgeSeconds
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  IngressFifoQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: A message has waited long in the FIFO queue. Run pontoon doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt IngressFifoQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref AlarmAgeSeconds
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  MqttQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: A message has waited long in the MQTT queue. Run pontoon doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt MqttQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref AlarmAgeSeconds
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  OutboxAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: A record has waited long in the outbox. Run pontoon status.
      Namespace: Pontoon
      MetricName: oldest_age_seconds
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }, { Name: function, Value: drainer }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref AlarmAgeSeconds
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  HeldRatioAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Ingress has held over half of its messages for 15 minutes. The log lines named held say why.
      Namespace: Pontoon
      MetricName: held_percent
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }, { Name: function, Value: ingress }]
      Statistic: Average
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 50
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  ConfigRefusedAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: The newest routes were refused, so older ones or none are in force. Run pontoon status.
      Namespace: Pontoon
      MetricName: config_refused
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  # An alarm begins with insufficient data and notifies only on a change. So this one is quiet until the
  # drainer's first run, and then notifies both of failed sweeps and of none at all.
  SilentDrainerAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: For 15 minutes the drainer has not finished a sweep of the outbox, or could not hold a session. Read its log.
      Namespace: Pontoon
      MetricName: sweeps
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }, { Name: function, Value: drainer }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: missing
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      InsufficientDataActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  BrokenStoreAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: A table or the bucket is missing, denied or unreadable, and messages are held. Run pontoon doctor.
      Namespace: Pontoon
      MetricName: broken_stores
      Dimensions: [{ Name: stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  LoopAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Lambda has stopped ingress from running in a loop. Look for a route that feeds its own source.
      Namespace: AWS/Lambda
      MetricName: RecursiveInvocationsDropped
      Dimensions: [{ Name: FunctionName, Value: !Ref IngressFunction }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  IngressErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Ingress has crashed or timed out. Read its log.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref IngressFunction }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  IngressThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Lambda keeps throttling ingress. Check the account's concurrency.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref IngressFunction }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  DrainerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: The drainer has crashed or timed out. Read its log.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref DrainerFunction }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  DrainerThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Lambda keeps throttling the drainer. Check the account's concurrency.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref DrainerFunction }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  # A mistyped request is an error too, and whoever made it sees that. So one is not enough.
  RedriveErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: The redrive function has kept failing for 15 minutes. Read its log.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref RedriveFunction }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  RedriveThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Lambda keeps throttling the redrive function. Check the account's concurrency.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref RedriveFunction }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  # A backstop's messages are visible if ingress does not take them, and in flight if it takes them and
  # fails. SQS counts the two apart.

  IngressBackstopDepthAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Messages wait in the standard queue's backstop. Run pontoon doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt IngressBackstop.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  IngressBackstopStuckAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Ingress cannot empty the standard queue's backstop. Read its log.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesNotVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt IngressBackstop.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  IngressFifoBackstopDepthAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Messages wait in the FIFO queue's backstop. Run pontoon doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt IngressFifoBackstop.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  IngressFifoBackstopStuckAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Ingress cannot empty the FIFO queue's backstop. Read its log.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesNotVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt IngressFifoBackstop.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  MqttBackstopDepthAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Messages wait in the MQTT queue's backstop. Run pontoon doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt MqttBackstop.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  MqttBackstopStuckAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMonitoring
    Properties:
      AlarmDescription: Ingress cannot empty the MQTT queue's backstop. Read its log.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesNotVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt MqttBackstop.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasMonitoring
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 5, "properties": {"title": "Alarms", "alarms": [
            "${DeadLettersAlarm.Arn}", "${SourceAgeAlarm.Arn}", "${OutboxAgeAlarm.Arn}", "${HeldRatioAlarm.Arn}",
            "${IngressQueueAgeAlarm.Arn}", "${IngressFifoQueueAgeAlarm.Arn}", "${MqttQueueAgeAlarm.Arn}",
            "${ConfigRefusedAlarm.Arn}", "${SilentDrainerAlarm.Arn}", "${BrokenStoreAlarm.Arn}", "${LoopAlarm.Arn}",
            "${IngressErrorsAlarm.Arn}", "${IngressThrottlesAlarm.Arn}", "${DrainerErrorsAlarm.Arn}",
            "${DrainerThrottlesAlarm.Arn}", "${RedriveErrorsAlarm.Arn}", "${RedriveThrottlesAlarm.Arn}",
            "${IngressBackstopDepthAlarm.Arn}", "${IngressBackstopStuckAlarm.Arn}", "${IngressFifoBackstopDepthAlarm.Arn}",
            "${IngressFifoBackstopStuckAlarm.Arn}", "${MqttBackstopDepthAlarm.Arn}", "${MqttBackstopStuckAlarm.Arn}"]}},
          {"type": "metric", "width": 12, "properties": {"title": "Received by ingress", "region": "${AWS::Region}", "metrics": [[{"id": "e", "expression":
            "SEARCH('{Pontoon,stack,function,route} stack=\"${AWS::StackName}\" function=\"ingress\" MetricName=(\"received\")', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Delivered and stored", "region": "${AWS::Region}", "metrics": [[{"id": "e", "expression":
            "SEARCH('{Pontoon,stack,function,route} stack=\"${AWS::StackName}\" MetricName=(\"delivered\" OR \"stored\")', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Held", "region": "${AWS::Region}", "metrics": [[{"id": "e", "expression":
            "SEARCH('{Pontoon,stack,function,route} stack=\"${AWS::StackName}\" MetricName=(\"retried\" OR \"deferred\")', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Dead-lettered and discarded", "region": "${AWS::Region}", "metrics": [[{"id": "e", "expression":
            "SEARCH('{Pontoon,stack,function,route} stack=\"${AWS::StackName}\" MetricName=(\"dead_lettered\" OR \"filtered\" OR \"duplicate\" OR \"dropped\")', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Oldest message (seconds)", "region": "${AWS::Region}", "metrics": [[{"id": "e", "expression":
            "SEARCH('{Pontoon,stack,function,route} stack=\"${AWS::StackName}\" MetricName=(\"oldest_age_seconds\")', 'Maximum', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Function errors and throttles", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/Lambda", "Errors", "FunctionName", "${IngressFunction}"], ["AWS/Lambda", "Throttles", "FunctionName", "${IngressFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${DrainerFunction}"], ["AWS/Lambda", "Throttles", "FunctionName", "${DrainerFunction}"]]}}
        ]}

Outputs:
  IngressQueueUrl:
    Description: The standard queue that routes call ingress
    Value: !Ref IngressQueue
  IngressFifoQueueUrl:
    Description: The FIFO queue that routes call ingress_fifo
    Value: !Ref IngressFifoQueue
  IngressQueueArn:
    Description: The standard queue's ARN, for a producer's permissions
    Value: !GetAtt IngressQueue.Arn
  IngressFifoQueueArn:
    Description: The FIFO queue's ARN
    Value: !GetAtt IngressFifoQueue.Arn
  SampleOutQueueUrl:
    Description: A destination for a first route, which calls it sample_out
    Value: !Ref SampleOutQueue
  WebhookUrl:
    Condition: HasWebhooks
    Description: What a webhook receiver's path follows
    Value: !GetAtt WebhookFunctionUrl.FunctionUrl
  ConfigPath:
    Description: Where in Parameter Store the routes are
    Value: !If [HasConfigPath, !Ref ConfigPath, !Sub "/pontoon/${AWS::StackName}"]
  IngressFunction:
    Description: The ingress function's name
    Value: !Ref IngressFunction
  DrainerFunction:
    Description: The drainer function's name
    Value: !Ref DrainerFunction
  RedriveFunction:
    Description: The redrive function's name
    Value: !Ref RedriveFunction
  IngressRole:
    Description: The name of the ingress function's role
    Value: !Ref IngressRole
  DrainerRole:
    Description: The name of the drainer function's role
    Value: !Ref DrainerRole
  RedriveRole:
    Description: The name of the redrive function's role
    Value: !Ref RedriveRole
  Dashboard:
    Description: The CloudWatch dashboard's name
    Value: !If [HasMonitoring, !Ref Dashboard, none]
