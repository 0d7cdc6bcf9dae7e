//! Reading `--input`: one body a line, a Lambda event, or what `dlq export` wrote.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, bail};
use serde::de::IgnoredAny;

use super::exported::Exported;
use super::lines::{Lines, MAX_PIECE_BYTES, opens_json};
use super::{Events, Piece};
use crate::cli::files::{cannot_read, decoded};
use crate::cli::terminal::warn;

/// Keys that an event or an exported dead letter has, and that a body seldom does.
const WRAPPER_KEYS: [&str; 4] = ["\"Records\"", "\"rawPath\"", "\"requestContext\"", "\"first_failed_at\""];

/// Hands each piece of `path` to `take` as soon as it is read, until that returns false.
pub(crate) fn read(path: &Path, events: &Events, mut take: impl FnMut(Piece) -> bool) -> anyhow::Result<()> {
    let opened: io::Result<Box<dyn Read>> =
        if path == "-" { Ok(Box::new(io::stdin())) } else { File::open(path).map(|file| Box::new(file) as _) };
    let read =
        opened.map_err(Into::into).and_then(|bytes| read_pieces(BufReader::new(decoded(bytes)), events, &mut take));
    read.with_context(|| cannot_read(path))
}

fn read_pieces(input: impl BufRead, events: &Events, take: &mut impl FnMut(Piece) -> bool) -> anyhow::Result<()> {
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
        if let Some(records) = events.read(&whole) {
            records.into_iter().all(take);
            return Ok(());
        }
        // As lines, each fragment of it would be sent as a message.
        match serde_json::Deserializer::from_slice(&whole).into_iter::<IgnoredAny>().next() {
            Some(Ok(_)) if whole.trim_ascii_start().starts_with(b"[") => {
                bail!("it is a JSON list that spans several lines; `jq -c '.[]'` puts each of its items on a line")
            }
            Some(Ok(_)) => bail!(
                "its JSON spans several lines and is not a whole event that these routes take; if it is a body, `jq -c` puts it on one line"
            ),
            Some(Err(error)) if start[0].trim_ascii().len() == 1 => bail!("it is not valid JSON: {error}"),
            _ => {}
        }
    }
    let mut exported = Exported::default();
    for (nth, line) in (1..).zip(start.into_iter().map(Ok).chain(std::iter::from_fn(|| lines.next().transpose()))) {
        let line = line?;
        let damaged = || format!("its entry {nth} looks like an exported dead letter, and cannot be read");
        let pieces = exported.read(&line).with_context(damaged)?.or_else(|| events.read(&line));
        if pieces.is_none() && is_damaged_wrapper(&line) {
            warn(format!(
                "entry {nth} looks like an event or a dead letter but is not valid JSON, so it is taken as a body"
            ));
        }
        if !pieces.unwrap_or_else(|| vec![Piece::Body(line)]).into_iter().all(&mut *take) {
            break;
        }
    }
    Ok(())
}

/// Whether `line` looks like an event or an exported dead letter, and is not valid JSON. Such a line still goes on as a
/// body, since a queue can carry damaged JSON of any kind.
fn is_damaged_wrapper(line: &[u8]) -> bool {
    let has_key = |text: &str| WRAPPER_KEYS.iter().any(|key| text.contains(key));
    opens_json(line) && str::from_utf8(line).is_ok_and(has_key) && serde_json::from_slice::<IgnoredAny>(line).is_err()
}
