//! The lines of an input file that are messages, or parts of one.

use std::collections::VecDeque;
use std::io::BufRead;

use anyhow::ensure;

use crate::cli::terminal::note;

/// Above Lambda's largest event and the largest payload in S3.
pub(super) const MAX_PIECE_BYTES: usize = 32 << 20;
/// A file that begins with more lines like comments than this is plain text.
const MAX_LEADING_COMMENT_BYTES: usize = 1 << 20;

/// Leaves out blank lines, and in a file of JSON also comments. Among plain text, one is a body.
pub(super) struct Lines<R> {
    input: R,
    ahead: VecDeque<Vec<u8>>,
    /// Decided by the first line that is no comment.
    is_json: Option<bool>,
    noted: bool,
}

pub(super) fn opens_json(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [b'{' | b'[', ..])
}

fn is_comment(line: &[u8]) -> bool {
    ["#", "//", "```"].iter().any(|mark| line.trim_ascii_start().starts_with(mark.as_bytes()))
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { input, ahead: VecDeque::new(), is_json: None, noted: false }
    }

    pub fn next(&mut self) -> anyhow::Result<Option<Vec<u8>>> {
        let is_json = match self.is_json {
            Some(is_json) => is_json,
            None => self.read_past_comments().map(|is_json| *self.is_json.insert(is_json))?,
        };
        loop {
            match self.ahead.pop_front().map_or_else(|| self.read_line(), |line| Ok(Some(line)))? {
                Some(line) if is_json && is_comment(&line) => {
                    if !std::mem::replace(&mut self.noted, true) {
                        note("The input is JSON, so lines that begin with #, // or ``` are skipped as comments.");
                    }
                }
                line => return Ok(line),
            }
        }
    }

    /// Says whether the first line that is no comment is JSON.
    fn read_past_comments(&mut self) -> anyhow::Result<bool> {
        let mut bytes = 0;
        while bytes < MAX_LEADING_COMMENT_BYTES
            && let Some(line) = self.read_line()?
        {
            bytes += line.len();
            let is_json = (!is_comment(&line)).then(|| opens_json(&line));
            self.ahead.push_back(line);
            if let Some(is_json) = is_json {
                return Ok(is_json);
            }
        }
        Ok(false)
    }

    /// The next line that is not blank. It may end in LF, CRLF or CR.
    fn read_line(&mut self) -> anyhow::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        loop {
            let buffered = self.input.fill_buf()?;
            let end = buffered.iter().position(|byte| matches!(byte, b'\r' | b'\n'));
            let (is_last, taken) = (buffered.is_empty(), end.map_or(buffered.len(), |end| end + 1));
            line.extend_from_slice(&buffered[..end.unwrap_or(taken)]);
            self.input.consume(taken);
            ensure!(line.len() <= MAX_PIECE_BYTES, "a line is longer than {} MiB", MAX_PIECE_BYTES >> 20);
            match (end.is_some() || is_last, line.trim_ascii().is_empty()) {
                (true, false) => return Ok(Some(line)),
                (true, true) if is_last => return Ok(None),
                (true, true) => line.clear(),
                (false, _) => {}
            }
        }
    }
}
