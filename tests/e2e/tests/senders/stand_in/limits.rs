//! The limits that AWS documents, written apart from the senders' own checks.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Received;

pub type Check = fn(&[Received]) -> Result<(), &'static str>;

const KIB: usize = 1024;
const MIB: usize = KIB * KIB;

fn require(holds: bool, breach: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(breach) }
}

pub fn sqs(batch: &[Received]) -> Result<(), &'static str> {
    text_batch(batch, MIB)
}

pub fn sns(batch: &[Received]) -> Result<(), &'static str> {
    for subject in batch.iter().filter_map(|message| message.field("Subject")) {
        require((1..100).contains(&subject.len()) && !subject.contains(char::is_control), "an illegal subject")?;
    }
    text_batch(batch, 256 * KIB)
}

/// As SQS and SNS count it.
pub fn size(message: &Received) -> usize {
    let attributes =
        message.headers.iter().map(|(name, value)| name.len() + value.data_type().len() + value.as_bytes().len());
    message.body.len() + attributes.sum::<usize>()
}

fn text_batch(batch: &[Received], max_bytes: usize) -> Result<(), &'static str> {
    require((1..=10).contains(&batch.len()), "a batch of more than ten")?;
    require(batch.iter().map(size).sum::<usize>() <= max_bytes, "too many bytes in a batch")?;
    let mut groups = BTreeSet::new();
    for message in batch {
        require(is_text(&message.body), "an empty or illegal body")?;
        require(message.headers.len() <= 10, "more than ten attributes")?;
        for (name, value) in &message.headers {
            require(is_attribute_name(name), "an illegal attribute name")?;
            require(["String", "Number", "Binary"].contains(&value.base_type()), "an unknown attribute type")?;
            require(
                if value.is_binary() { !value.as_bytes().is_empty() } else { is_text(value.as_bytes()) },
                "an illegal value",
            )?;
        }
        let legal = |id: &str| (1..=128).contains(&id.len()) && id.chars().all(|c| c.is_ascii_graphic());
        let [group, duplicate] = ["MessageGroupId", "MessageDeduplicationId"].map(|name| message.field(name));
        if !message.target.ends_with(".fifo") {
            require(group.is_none_or(legal) && duplicate.is_none(), "a wrong id for a standard destination")?;
            continue;
        }
        require(group.is_some_and(legal) && duplicate.is_some_and(legal), "a wrong FIFO id")?;
        require(message.field("DelaySeconds").is_none(), "a delay on a FIFO queue")?;
        // AWS would take this, and could let the second in after refusing the first.
        require(
            message.field("MessageGroupId").is_none_or(|group| groups.insert(group)),
            "two of one group in a batch",
        )?;
    }
    Ok(())
}

fn is_text(bytes: &[u8]) -> bool {
    let legal = |c| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{d7ff}' | '\u{e000}'..='\u{fffd}' | '\u{10000}'..);
    str::from_utf8(bytes).is_ok_and(|text| !text.is_empty() && text.chars().all(legal))
}

fn is_attribute_name(name: &str) -> bool {
    let lower = name.to_lowercase();
    (1..=256).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        && !["aws.", "amazon.", "."].iter().any(|start| lower.starts_with(start))
        && !name.ends_with('.')
        && !name.contains("..")
}

pub fn eventbridge(batch: &[Received]) -> Result<(), &'static str> {
    require((1..=10).contains(&batch.len()), "a batch of more than ten")?;
    let mut bytes = 0;
    for event in batch {
        let field = |name| event.field(name).unwrap_or_default();
        require(
            serde_json::from_slice::<Value>(&event.body).is_ok_and(|detail| detail.is_object()),
            "a detail that is no object",
        )?;
        require((1..=128).contains(&field("DetailType").chars().count()), "an illegal detail type")?;
        require(field("TraceHeader").len() <= 500, "a long trace header")?;
        bytes += event.body.len() + field("Source").len() + field("DetailType").len();
        bytes += field("Resources").split(' ').map(str::len).sum::<usize>();
    }
    require(bytes < MIB, "too many bytes in a batch")
}

pub fn iot(publishes: &[Received]) -> Result<(), &'static str> {
    publishes.iter().try_for_each(|Received { target: topic, body, headers, .. }| {
        require(body.len() <= 128 * KIB, "a payload over 128 KB")?;
        require((1..=256).contains(&topic.len()) && topic.matches('/').count() <= 7, "a long or deep topic")?;
        require(
            !topic.contains(['+', '#']) && (!topic.starts_with('$') || topic.starts_with("$aws/")),
            "a reserved topic",
        )?;
        let properties = headers.iter().map(|(name, value)| name.len() + value.as_bytes().len());
        require(properties.sum::<usize>() <= 8 * KIB, "user properties over 8 KB")
    })
}

/// nginx's default, which is the lowest in common use.
pub fn hook(requests: &[Received]) -> Result<(), &'static str> {
    let lines = requests.iter().flat_map(|request| &request.headers);
    require(
        lines.map(|(name, value)| name.len() + value.as_bytes().len() + 4).sum::<usize>() <= 8 * KIB,
        "headers over 8 KB",
    )
}

fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<Box<serde_json::value::RawValue>>(bytes).is_ok()
}

pub fn invocation(events: &[Received]) -> Result<(), &'static str> {
    events.iter().try_for_each(|event| {
        require(event.body.len() <= 6 * MIB && is_json(&event.body), "an event that is not JSON of up to 6 MB")?;
        require(event.field("ClientContext").unwrap_or_default().len() <= 3583, "a long client context")
    })
}

pub fn execution(inputs: &[Received]) -> Result<(), &'static str> {
    inputs.iter().try_for_each(|input| {
        let [name, trace] = ["Name", "TraceHeader"].map(|name| input.field(name).unwrap_or_default());
        require(input.body.len() <= 256 * KIB && is_json(&input.body), "an input that is not JSON of up to 256 KiB")?;
        require((1..=80).contains(&name.len()) && name.chars().all(char::is_alphanumeric), "an illegal name")?;
        require(trace.len() <= 256 && trace.is_ascii(), "a long trace header")
    })
}

pub fn kinesis(batch: &[Received]) -> Result<(), &'static str> {
    let (mut keys, mut bytes) = (BTreeSet::new(), 0);
    for record in batch {
        let key = record.field("PartitionKey").unwrap_or_default();
        require((1..=256).contains(&key.chars().count()), "an illegal partition key")?;
        require(key.len() + record.body.len() <= MIB, "a record over 1 MiB")?;
        // AWS would take this, in either order.
        require(keys.insert(key), "two of one key in a request")?;
        bytes += key.len() + record.body.len();
    }
    require((1..=500).contains(&batch.len()) && bytes <= 10 * MIB, "a request over 500 records or 10 MiB")
}

pub fn firehose(batch: &[Received]) -> Result<(), &'static str> {
    let sizes = || batch.iter().map(|line| line.body.len() + line.field("Delimiter").map_or(0, str::len));
    require(sizes().all(|size| size <= 1000 * KIB), "a record over 1,000 KiB")?;
    require(
        (1..=500).contains(&batch.len()) && sizes().sum::<usize>() <= 4_000_000,
        "a request over 500 records or 4 MB",
    )
}

pub fn object(lines: &[Received]) -> Result<(), &'static str> {
    require(
        lines.first().is_some_and(|line| line.field("If-None-Match") == Some("*")),
        "an object that could replace another",
    )
}
