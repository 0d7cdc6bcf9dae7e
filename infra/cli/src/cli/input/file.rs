//! Reading `--input`: one body a line, a Lambda SQS event, or what `dlq export` wrote.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, bail};
use pontoon_core::Clock;
use pontoon_core::expr::{members, parse_body};
use pontoon_core::time::SystemClock;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::Piece;
use super::exported::Exported;
use super::lines::{Lines, MAX_PIECE_BYTES, opens_json};
use crate::cli::files::{cannot_read, decoded};

/// Hands each piece of `path` to `take` as soon as it is read, until that returns false.
pub(crate) fn read(path: &Path, mut take: impl FnMut(Piece) -> bool) -> anyhow::Result<()> {
    let opened: io::Result<Box<dyn Read>> =
        if path == "-" { Ok(Box::new(io::stdin())) } else { File::open(path).map(|file| Box::new(file) as _) };
    let read = opened.map_err(Into::into).and_then(|bytes| read_pieces(BufReader::new(decoded(bytes)), &mut take));
    read.with_context(|| cannot_read(path))
}

fn read_pieces(input: impl BufRead, take: &mut impl FnMut(Piece) -> bool) -> anyhow::Result<()> {
    let mut lines = Lines::new(input);
    let Some(first) = lines.next()? else { return Ok(()) };
    let unfinished = opens_json(&first) && serde_json::from_slice::<IgnoredAny>(&first).is_err_and(|it| it.is_eof());
    let (mut bytes, mut start) = (0, vec![first]);
    if unfinished {
        while bytes < MAX_PIECE_BYTES
            && let Some(line) = lines.next()?
        {
            bytes += line.len() + size_of_val(&line);
            start.push(line);
        }
        let whole = start.join(&b'\n');
        if let Some(records) = event(&whole) {
            records.into_iter().all(take);
            return Ok(());
        }
        // As lines, each fragment of it would be sent as a message.
        match serde_json::Deserializer::from_slice(&whole).into_iter::<IgnoredAny>().next() {
            Some(Ok(_)) => {
                bail!("its JSON spans several lines and is not one SQS event; `jq -c` puts one body on a line")
            }
            Some(Err(error)) if start[0].trim_ascii().len() == 1 => bail!("it is not valid JSON: {error}"),
            _ => {}
        }
    }
    let mut exported = Exported::default();
    for line in start.into_iter().map(Ok).chain(std::iter::from_fn(|| lines.next().transpose())) {
        let line = line?;
        let pieces = exported.read(&line)?.or_else(|| event(&line));
        if !pieces.unwrap_or_else(|| vec![Piece::Body(line)]).into_iter().all(&mut *take) {
            break;
        }
    }
    Ok(())
}

/// An S3 notification has `Records` too, and is a body.
fn event(bytes: &[u8]) -> Option<Vec<Piece>> {
    let text = str::from_utf8(bytes).ok().filter(|text| text.contains("ecords\""))?;
    // As text and not as a tree, which for a large body that merely has `records` would be 25 times its size.
    let top = members(parse_body(bytes).ok()?)?;
    let records: Vec<&RawValue> = serde_json::from_str(top.get("Records").or(top.get("records"))?.get()).ok()?;
    let is_sqs = |record: &&RawValue| {
        let record = members(record).unwrap_or_default();
        record.get("eventSource").is_some_and(|source| source.get() == r#""aws:sqs""#)
            || ["messageId", "MessageId", "receiptHandle"].iter().any(|key| record.contains_key(*key))
    };
    let is_event = records.iter().any(is_sqs) || (records.is_empty() && top.contains_key("Records"));
    let arrivals = pontoon_lambda::read_sqs_event(Some(text).filter(|_| is_event)?, SystemClock.now()).ok()?;
    Some(arrivals.into_iter().map(|arrival| Piece::Record(Box::new(arrival))).collect())
}
