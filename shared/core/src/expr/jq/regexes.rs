//! A program's regular expressions. Those that it spells out are compiled with it, and any other is paid for by the
//! message that first needs it.

use std::cell::RefCell;
use std::collections::HashMap;

use super::error::{Answer, fail};
use super::meter::{self, Memory};
use super::value::Value;
use crate::expr::reading::Reading;
use crate::expr::regex::{Regex, STEPS_PER_PATTERN_BYTE};

/// When case is ignored, one range can have a million characters to fold.
const STEPS_PER_FOLDED_RANGE: usize = 2_500_000;
const STEPS_PER_REFUSAL: usize = 2_000_000;

/// By [`source`].
pub(super) type Compiled = HashMap<String, Regex>;

pub(super) struct Regexes<'a> {
    pub reading: &'a Reading,
    of_program: &'a Compiled,
    of_message: RefCell<(Compiled, Memory)>,
}

/// `pattern` with the ones of jq's `flags` that change how it compiles. Nothing if a flag is unknown.
pub(super) fn source(pattern: &str, flags: &str) -> Option<String> {
    let inline = flags.chars().map(|flag| match flag {
        'g' | 'n' | 's' => Some(""),
        'i' => Some("(?i)"),
        'x' => Some("(?x)"),
        'm' | 'p' => Some("(?s)"),
        _ => None,
    });
    inline.chain([Some(pattern)]).collect()
}

impl<'a> Regexes<'a> {
    pub fn new(of_program: &'a Compiled, reading: &'a Reading) -> Self {
        Self { reading, of_program, of_message: RefCell::default() }
    }

    pub fn get(&self, pattern: &Value, flags: &str) -> Answer<Regex> {
        let unknown = || fail("{} is not a valid modifier string", &[&flags.into()]);
        let source = source(pattern.text()?, flags).ok_or_else(unknown)?;
        let (known, memory) = &mut *self.of_message.borrow_mut();
        if let Some(regex) = self.of_program.get(&source).or(known.get(&source)) {
            return Ok(regex.clone());
        }
        meter::spend(steps_to_compile(&source));
        let Ok(regex) = Regex::with_groups(&source) else {
            meter::spend(STEPS_PER_REFUSAL);
            return Err(fail("{} is not a valid regex", &[pattern]));
        };
        meter::spend(regex.compiled_bytes());
        memory.grow(regex.compiled_bytes());
        known.insert(source, regex.clone());
        Ok(regex)
    }
}

fn steps_to_compile(source: &str) -> usize {
    let has_flag_i = |group: &str| group.chars().take_while(char::is_ascii_alphabetic).any(|flag| flag == 'i');
    let ignores_case = source.split("(?").skip(1).any(has_flag_i);
    let has_class = ["[", r"\p", r"\P"].iter().any(|start| source.contains(start));
    let ranges = if ignores_case && has_class { source.matches(['[', '-', '\\']).count() } else { 0 };
    source.len() * STEPS_PER_PATTERN_BYTE + ranges * STEPS_PER_FOLDED_RANGE
}
