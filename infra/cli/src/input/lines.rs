//! The lines of an input file that are messages, or parts of one.

use std::collections::VecDeque;
use std::io::{BufRead, Read};

use anyhow::ensure;

use crate::terminal::note;

/// Above Lambda's largest event and the largest payload in S3.
pub(super) const MAX_PIECE_BYTES: usize = 32 << 20;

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
        loop {
            while (self.ahead.is_empty() || self.is_json.is_none()) && self.read_ahead()? {}
            match self.ahead.pop_front() {
                Some(line) if self.is_json == Some(true) && is_comment(&line) => {
                    if !std::mem::replace(&mut self.noted, true) {
                        note("The input is JSON, so lines that begin with #, // or ``` are skipped as comments.");
                    }
                }
                line => return Ok(line),
            }
        }
    }

    /// Says whether there was anything left to read.
    fn read_ahead(&mut self) -> anyhow::Result<bool> {
        let mut text = Vec::new();
        self.input.by_ref().take(MAX_PIECE_BYTES as u64 + 1).read_until(b'\n', &mut text)?;
        ensure!(text.len() <= MAX_PIECE_BYTES, "a line is longer than {} MiB", MAX_PIECE_BYTES >> 20);
        for line in text.split(|byte| matches!(byte, b'\r' | b'\n')).filter(|line| !line.trim_ascii().is_empty()) {
            self.is_json = self.is_json.or((!is_comment(line)).then(|| opens_json(line)));
            self.ahead.push_back(line.to_vec());
        }
        Ok(!text.is_empty())
    }
}
