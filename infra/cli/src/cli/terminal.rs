//! All printing. Messages and route files supply much of the text, so none of it may drive a
//! terminal or forge a line; and a reader that has gone away causes no panic.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use pontoon_core::text::{drives_terminal, printable};
use serde::Serialize;

use crate::cli::exit::{Exit, Failure, Result};

/// One line of a command's result, on stdout.
pub(crate) fn say(line: impl Display) -> Result<()> {
    write_out(&(printable(&line.to_string()) + "\n"))
}

/// One line for the person watching, on stderr.
pub(crate) fn note(line: impl Display) {
    // There is nowhere left to report that this failed.
    let _ = io::stderr().write_all((printable(&line.to_string()) + "\n").as_bytes());
}

pub(crate) fn warn(warning: impl Display) {
    note(format_args!("warning: {warning}"));
}

/// `value` as one line of JSON, on stdout. `Ok` means that it has left the process, so here a reader
/// that has gone away is an error.
pub(crate) fn deliver_json(value: &impl Serialize) -> Result<()> {
    flush_out(&(json_line(value) + "\n")).map_err(unwritten)
}

pub(crate) fn json_line(value: &impl Serialize) -> String {
    escape_json(serde_json::to_string(value).expect("results have string keys and infallible fields"))
}

/// `value` as indented JSON, on stdout.
pub(crate) fn say_json_pretty(value: &serde_json::Value) -> Result<()> {
    write_out(&escape_json(format!("{value:#}\n")))
}

/// Text that is safe to print, on stdout. A reader that has seen enough, such as `head`, is no failure.
pub(crate) fn write_out(text: &str) -> Result<()> {
    write_while_read(text).map(drop)
}

/// One of endless lines that are safe to print. Says whether they still have a reader.
pub(crate) fn stream_line(line: &str) -> Result<bool> {
    write_while_read(&format!("{line}\n"))
}

fn write_while_read(text: &str) -> Result<bool> {
    match flush_out(text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(unwritten(error)),
        written => Ok(written.is_ok()),
    }
}

fn flush_out(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}

fn unwritten(error: io::Error) -> Failure {
    Exit::Failed.because(format!("cannot write to stdout: {error}"))
}

/// JSON itself escapes only the controls below a space. Escaping the rest changes no value.
fn escape_json(json: String) -> String {
    if json.bytes().all(|byte| byte < 0x7f) {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character >= '\u{7f}' && drives_terminal(character) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// `1 route`, `2 routes`.
pub(crate) fn counted(count: impl TryInto<u8> + Display + Copy, noun: &str) -> String {
    format!("{count} {noun}{}", if matches!(count.try_into(), Ok(1)) { "" } else { "s" })
}
