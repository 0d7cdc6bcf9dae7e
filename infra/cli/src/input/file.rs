//! Reading `--input`: one body a line, or a Lambda SQS event.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use pontoon_core::Clock;
use pontoon_core::port::source::Arrival;
use pontoon_core::time::SystemClock;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::files::{cannot_read, decoded};

/// Above Lambda's largest event and the largest payload in S3.
const MAX_PIECE_BYTES: u64 = 32 << 20;

pub(crate) enum Piece {
    Body(Vec<u8>),
    Record(Box<Arrival>),
}

/// Hands each piece of `path` to `take` as soon as it is read, until that returns false.
pub(crate) fn read(path: &Path, mut take: impl FnMut(Piece) -> bool) -> anyhow::Result<()> {
    let opened: io::Result<Box<dyn Read>> =
        if path == "-" { Ok(Box::new(io::stdin())) } else { File::open(path).map(|file| Box::new(file) as _) };
    let read = opened.map_err(Into::into).and_then(|bytes| read_pieces(BufReader::new(decoded(bytes)), &mut take));
    read.with_context(|| cannot_read(path))
}

fn read_pieces(mut input: impl BufRead, take: &mut impl FnMut(Piece) -> bool) -> anyhow::Result<()> {
    let Some(mut start) = next_line(&mut input)? else { return Ok(()) };
    let opens = matches!(start.trim_ascii_start(), [b'{' | b'[', ..]);
    let unfinished = opens && serde_json::from_slice::<IgnoredAny>(&start).is_err_and(|error| error.is_eof());
    start.push(b'\n');
    if unfinished {
        let first_line = start.len();
        input.by_ref().take(MAX_PIECE_BYTES).read_to_end(&mut start)?;
        if let Some(records) = event(&start) {
            records.into_iter().all(take);
            return Ok(());
        }
        // As lines, each fragment of it would be sent as a message.
        match serde_json::Deserializer::from_slice(&start).into_iter::<IgnoredAny>().next() {
            Some(Ok(_)) => {
                bail!("its JSON spans several lines and is not one SQS event; `jq -c` puts one body on a line")
            }
            Some(Err(error)) if start[..first_line].trim_ascii().len() == 1 => bail!("it is not valid JSON: {error}"),
            _ => {}
        }
    }
    let mut input = Cursor::new(start).chain(input);
    while let Some(line) = next_line(&mut input)? {
        if !event(&line).unwrap_or_else(|| vec![Piece::Body(line)]).into_iter().all(&mut *take) {
            break;
        }
    }
    Ok(())
}

/// The next line that is not blank, without its ending.
fn next_line(input: &mut impl BufRead) -> anyhow::Result<Option<Vec<u8>>> {
    loop {
        let mut line = Vec::new();
        if input.take(MAX_PIECE_BYTES + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        ensure!(line.len() as u64 <= MAX_PIECE_BYTES, "a line is longer than {} MiB", MAX_PIECE_BYTES >> 20);
        line.pop_if(|last| *last == b'\n');
        line.pop_if(|last| *last == b'\r');
        if !line.trim_ascii().is_empty() {
            return Ok(Some(line));
        }
    }
}

/// An S3 notification has `Records` too, and is a body.
fn event(bytes: &[u8]) -> Option<Vec<Piece>> {
    let text = str::from_utf8(bytes).ok().filter(|text| text.contains("ecords\""))?;
    let parsed: Value = serde_json::from_str(text).ok()?;
    let records = parsed.get("Records").or(parsed.get("records"))?.as_array()?;
    let is_sqs = |record: &Value| {
        record["eventSource"] == "aws:sqs"
            || ["messageId", "MessageId", "receiptHandle"].iter().any(|key| record.get(key).is_some())
    };
    let is_event = records.iter().any(is_sqs) || (records.is_empty() && parsed.get("Records").is_some());
    let arrivals = pontoon_lambda::read_sqs_event(text, SystemClock.now()).ok().filter(|_| is_event)?;
    Some(arrivals.into_iter().map(|arrival| Piece::Record(Box::new(arrival))).collect())
}
