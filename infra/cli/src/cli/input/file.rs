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
            Some(Ok(_)) => {
                bail!(
                    "its JSON spans several lines and is not one event that these routes take; `jq -c` puts one body on a line"
                )
            }
            Some(Err(error)) if start[0].trim_ascii().len() == 1 => bail!("it is not valid JSON: {error}"),
            _ => {}
        }
    }
    let mut exported = Exported::default();
    for line in start.into_iter().map(Ok).chain(std::iter::from_fn(|| lines.next().transpose())) {
        let line = line?;
        let pieces = exported.read(&line)?.or_else(|| events.read(&line));
        if !pieces.unwrap_or_else(|| vec![Piece::Body(line)]).into_iter().all(&mut *take) {
            break;
        }
    }
    Ok(())
}
