//! Where a pattern matches, and what its groups hold.
//!
//! Only the PikeVM can tell groups apart, and it must be paid in advance for the most that it could do. So the DFA first
//! finds where the next match ends, and the PikeVM reads no further than that.

use std::ops::Range;

use regex_automata::Input;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::nfa::thompson::pikevm::PikeVM;

use super::{MAX_COMPILED_BYTES, Regex, STEPS_PER_SEARCH, Scanned};
use crate::expr::budget::TooCostly;
use crate::expr::reading::Reading;

/// The PikeVM keeps each group's place for each state of the pattern.
const MAX_GROUPS: usize = 100;

/// One match, in bytes of the text.
pub(in crate::expr) struct Groups {
    pub whole: Range<usize>,
    /// Nothing for a group that took no part in the match.
    pub inner: Vec<Option<Range<usize>>>,
}

impl Regex {
    pub(in crate::expr) fn with_groups(pattern: &str) -> Result<Self, String> {
        let regex = Self::compile(pattern, MAX_COMPILED_BYTES, WhichCaptures::All)?;
        if regex.group_names().count() > MAX_GROUPS {
            return Err(format!("it has more than {MAX_GROUPS} groups"));
        }
        Ok(regex)
    }

    /// One for each of [`Groups::inner`].
    pub(in crate::expr) fn group_names(&self) -> impl Iterator<Item = Option<&str>> {
        self.0.dfa.get_nfa().group_info().all_names().skip(1).map(|(_, _, name)| name)
    }

    /// Visits the matches in order, for as long as `visit` returns true.
    pub(in crate::expr) fn each_match(
        &self,
        original: &str,
        reading: &Reading,
        visit: &mut dyn FnMut(Groups) -> bool,
    ) -> Result<(), TooCostly> {
        let (nfa, budget, mut memory) = (self.0.dfa.get_nfa(), reading.budget(), reading.budget().hold());
        let (states, slots) = (nfa.states().len(), nfa.group_info().slot_len());
        budget.spend(original.len() + states * slots)?;
        memory.grow(states * slots * 16 + if original.is_ascii() { 0 } else { original.len() * 9 })?;
        let text = self.translate(original);
        // A character's stand-in may be shorter than it, so offsets are mapped back by the characters' places.
        let starts =
            |text: &str| Vec::from_iter(text.char_indices().map(|(at, _)| at).chain([text.len()]).map(|at| at as u32));
        let places = (text.len() != original.len()).then(|| (starts(&text), starts(original)));
        let in_original = |offset: usize| match &places {
            Some((ours, theirs)) => theirs[ours.partition_point(|start| (*start as usize) < offset)] as usize,
            None => offset,
        };

        let engine = PikeVM::new_from_nfa(nfa.clone()).expect("Unicode word boundaries are built in");
        let (mut cache, mut found, mut from) = (engine.create_cache(), engine.create_captures(), 0);
        while from <= text.len() {
            let (up_to, end) = match self.run_dfa(&Input::new(&*text).range(from..), reading)? {
                Scanned::Read { up_to, match_end } => (up_to, match_end),
                Scanned::GaveUp => (text.len(), Some(text.len())),
            };
            budget.spend(STEPS_PER_SEARCH + up_to - from)?;
            let Some(end) = end else { break };
            budget.spend((1 + end - from).saturating_mul(states * (1 + slots / 16)))?;
            engine.search(&mut cache, &Input::new(&*text).range(from..end), &mut found);
            let Some(whole) = found.get_match() else { break };
            let mut groups = found.iter().map(|span| span.map(|span| in_original(span.start)..in_original(span.end)));
            if !visit(Groups { whole: groups.next().flatten().unwrap_or_default(), inner: groups.collect() }) {
                break;
            }
            let step = if whole.is_empty() { text[whole.end()..].chars().next().map_or(1, char::len_utf8) } else { 0 };
            from = whole.end() + step;
        }
        Ok(())
    }
}
