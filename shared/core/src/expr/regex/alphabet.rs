//! Keeps patterns with Unicode classes small.
//!
//! `\w` has 140,000 characters and compiles to hundreds of states, which `\w{1,32}` repeats 32
//! times. But that pattern cannot tell `é` from `0`. So Unicode is split into groups of characters
//! that the pattern treats alike, and one character stands for each group. The pattern's classes
//! keep only ASCII and those stand-ins, and a text is translated to them before it is matched.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use regex_syntax::hir::{Capture, Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

/// The sets that `\b`, `^` and `$` look at.
const LINE_AND_ASCII_WORD_SETS: &str = r"\n\r[0-9A-Z_a-z]";
/// A class with so few stand-ins is small whatever it was before.
const FEW_RANGES: usize = 16;

/// Characters as ranges, each from its first to its last.
type Set = Vec<(char, char)>;

pub(super) struct Alphabet {
    /// The first character of each run that has one stand-in, in order, with that stand-in.
    runs: Vec<(char, char)>,
}

impl Alphabet {
    /// No alphabet if the pattern gains nothing from one.
    pub fn shrink(pattern: Hir) -> (Option<Self>, Hir) {
        let mut sets = BTreeSet::new();
        collect_sets(&pattern, &mut sets);
        if pattern.properties().look_set().contains_word_unicode() {
            collect_sets(&fixed(r"\w"), &mut sets);
        }
        if sets.iter().flatten().all(|(first, last)| first == last || last.is_ascii()) {
            return (None, pattern);
        }
        collect_sets(&fixed(LINE_AND_ASCII_WORD_SETS), &mut sets);
        let alphabet = Self::of(&sets);
        let stand_ins = alphabet.runs.iter().map(|(_, stand_in)| ClassUnicodeRange::new(*stand_in, *stand_in));
        let kept = ClassUnicode::new(stand_ins.chain([ClassUnicodeRange::new('\0', '\x7f')]));
        (Some(alphabet), restrict(pattern, &kept))
    }

    /// Starts with one group, and lets each set split every group that it overlaps.
    fn of(sets: &BTreeSet<Set>) -> Self {
        let edges = sets.iter().flatten().flat_map(|(first, last)| [Some(*first), (*last..=char::MAX).nth(1)]);
        let starts = Vec::from_iter(BTreeSet::from_iter(edges.flatten().chain(['\0'])));
        let (mut groups, mut count) = (vec![0; starts.len()], 0);
        for set in sets {
            let mut split_off = HashMap::new();
            for (first, last) in set {
                let covered = starts.partition_point(|it| it < first)..starts.partition_point(|it| it <= last);
                for group in &mut groups[covered] {
                    *group = *split_off.entry(*group).or_insert_with(|| {
                        count += 1;
                        count
                    });
                }
            }
        }
        // A group's lowest character stands for it, so a translated text is never the longer.
        let mut lowest = HashMap::new();
        let runs = starts.into_iter().zip(groups).map(|(start, group)| (start, *lowest.entry(group).or_insert(start)));
        Self { runs: runs.collect() }
    }

    pub fn translate<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if text.is_ascii() {
            return text.into();
        }
        let stand_in = |character| self.runs[self.runs.partition_point(|(start, _)| *start <= character) - 1].1;
        text.chars().map(|character| if character.is_ascii() { character } else { stand_in(character) }).collect()
    }
}

fn fixed(pattern: &str) -> Hir {
    regex_syntax::parse(pattern).expect("the pattern is a constant")
}

/// Each class of `pattern`, and each character of its literals.
fn collect_sets(pattern: &Hir, sets: &mut BTreeSet<Set>) {
    match pattern.kind() {
        HirKind::Literal(literal) => sets.extend(String::from_utf8_lossy(&literal.0).chars().map(|c| vec![(c, c)])),
        HirKind::Class(Class::Unicode(class)) => {
            _ = sets.insert(class.iter().map(|it| (it.start(), it.end())).collect())
        }
        HirKind::Class(Class::Bytes(class)) => {
            sets.insert(class.iter().map(|it| (it.start().into(), it.end().into())).collect());
        }
        other => other.subs().iter().for_each(|sub| collect_sets(sub, sets)),
    }
}

fn restrict(pattern: Hir, kept: &ClassUnicode) -> Hir {
    let each = |subs: Vec<Hir>| subs.into_iter().map(|sub| restrict(sub, kept)).collect();
    match pattern.into_kind() {
        HirKind::Class(Class::Unicode(whole)) => {
            let mut part = whole.clone();
            part.intersect(kept);
            // Either is right for a translated text. Among many literals, `.` is smaller as it was.
            let is_smaller = part.ranges().len() <= whole.ranges().len().max(FEW_RANGES);
            Hir::class(Class::Unicode(if is_smaller { part } else { whole }))
        }
        HirKind::Repetition(it) => Hir::repetition(Repetition { sub: Box::new(restrict(*it.sub, kept)), ..it }),
        HirKind::Capture(it) => Hir::capture(Capture { sub: Box::new(restrict(*it.sub, kept)), ..it }),
        HirKind::Concat(subs) => Hir::concat(each(subs)),
        HirKind::Alternation(subs) => Hir::alternation(each(subs)),
        HirKind::Class(bytes) => Hir::class(bytes),
        HirKind::Literal(literal) => Hir::literal(literal.0),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Empty => Hir::empty(),
    }
}
