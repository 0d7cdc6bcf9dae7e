//! Why a program does not load, in words for its writer.

use jaq_core::compile::Undefined;

use super::builtins::{self, DEFINITIONS};
use super::variables;
use crate::text::{did_you_mean, nearest, shorten};

const MAX_QUOTED_BYTES: usize = 20;
const REACH_OUTSIDE: &[&str] = &[
    "$ENV",
    "env",
    "input",
    "inputs",
    "input_filename",
    "input_line_number",
    "halt",
    "halt_error",
    "import",
    "include",
    "modulemeta",
];

/// Why a program is refused, and the part of its text that is at fault.
pub(super) struct Flaw<'s>(pub &'s str, pub String);

impl Flaw<'_> {
    pub fn describe(self, program: &str) -> String {
        let Self(part, why) = self;
        // A part that the rewriting has added is not in the text.
        let before = part.as_ptr().addr().checked_sub(program.as_ptr().addr()).and_then(|offset| program.get(..offset));
        let Some(before) = before else { return format!("in the jq program: {why}") };
        let before = if part.is_empty() { before.trim_end() } else { before };
        let (line, column) =
            (before.split('\n').count(), before.chars().rev().take_while(|it| *it != '\n').count() + 1);
        format!("in line {line}, column {column} of the jq program: {why}")
    }
}

pub(super) fn unexpected<'s>(expected: &str, found: &'s str) -> Flaw<'s> {
    let shown = shorten(found.lines().next().unwrap_or_default(), MAX_QUOTED_BYTES);
    let why = match (expected, found.chars().next()) {
        (_, Some('\'' | '“' | '”' | '‘' | '’')) => {
            format!("found `{shown}`; a string takes plain double quotes")
        }
        ("identifier", Some('.' | '[')) => {
            format!("found `{shown}`; in jq a path begins with `.`, and `$` with a name")
        }
        ("token" | "nothing", _) => format!("did not expect `{shown}`"),
        (_, found) => {
            let is_literal = expected.len() == 1 || ["then", "as", "end"].contains(&expected);
            let expected = if is_literal { format!("`{expected}`") } else { expected.replace("term", "a value") };
            format!("expected {expected}, found {}", found.map_or("the end".into(), |_| format!("`{shown}`")))
        }
    };
    Flaw(found, why)
}

pub(super) fn undefined(name: &str, kind: &Undefined) -> String {
    if REACH_OUTSIDE.contains(&name) {
        return format!("`{name}` is left out, since a program sees only its message");
    }
    let defined = DEFINITIONS.iter().map(|it| (it.name, it.args.len()));
    let known = Vec::from_iter(defined.chain(builtins::natives().map(|(name, arguments, _)| (name, arguments.len()))));
    match kind {
        Undefined::Filter(count) if known.iter().any(|(known, _)| *known == name) => {
            let plural = if *count == 1 { "" } else { "s" };
            format!("`{name}` does not take {count} argument{plural}; arguments are separated by `;`")
        }
        Undefined::Filter(_) => {
            let public = known.iter().map(|(name, _)| *name).filter(|name| !name.starts_with(['_', '!']));
            format!("there is no function `{name}`{}", did_you_mean(nearest(name, public)))
        }
        _ => format!("there is no {} `{name}`{}", kind.as_str(), did_you_mean(nearest(name, variables::NAMES))),
    }
}
