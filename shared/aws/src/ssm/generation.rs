//! How `config apply` keeps files in parameters, so that a whole set of them changes at one instant.
//!
//! SSM has no transactions, and a value holds 4 KB and no `{{`. So the files are cut into pieces,
//! which go into a folder of their own, and a commit is written there last:
//!
//! ```text
//! _applied/000007-TOKEN/1        # pontoon: file routes.yaml, then text, then # pontoon: end
//! _applied/000007-TOKEN/2        # pontoon: replaces, then a `VERSION NAME` line a parameter
//! _applied/000007-TOKEN/commit   # pontoon: pieces 2
//! ```
//!
//! The highest generation that has a commit is in force. Its files stand as parameters of their
//! names would, beside the plain ones that it does not replace. A plain one of the same name wins.
//! Each owner has generations of its own, below `_owners/NAME/`.

use std::collections::BTreeMap;

const FOLDER: &str = "_applied/";
const COMMIT: &str = "commit";
const STAMP: &str = "# pontoon: ";
/// Also keeps a piece's last blank lines from any tool that trims values.
const END: &str = "\n# pontoon: end";
const MAX_VALUE_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 1000;

/// A parameter's value, or an applied file's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Value {
    pub text: String,
    pub version: String,
}

/// By name, below the config path.
pub(super) type Values = BTreeMap<String, Value>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Generation {
    pub number: u64,
    /// Keeps racing writers out of each other's folder.
    pub token: String,
}

impl Generation {
    /// The generation that the parameter `name` is a piece or the commit of.
    pub fn of(name: &str) -> Option<Self> {
        let (folder, _) = name.strip_prefix(FOLDER)?.split_once('/')?;
        let (number, token) = folder.split_once('-')?;
        Some(Self { number: number.parse().ok()?, token: token.to_owned() })
    }

    fn name(&self, leaf: impl std::fmt::Display) -> String {
        format!("{FOLDER}{:06}-{}/{leaf}", self.number, self.token)
    }

    /// The names and values to write, in order, for `files` to take the place of `replaced`.
    pub fn write(&self, files: &BTreeMap<String, String>, replaced: &Values) -> Result<Vec<(String, String)>, String> {
        let mut pieces = Vec::new();
        for (name, text) in files {
            if name.len() > MAX_NAME_BYTES || name.contains(|c: char| c.is_control() || c == '{' || c == '}') {
                return Err(format!("the name {name:?} is too long, or holds a brace or a control character"));
            }
            pieces.extend(cut(&format!("file {name}"), text));
        }
        if !replaced.is_empty() {
            let lines: Vec<_> = replaced.iter().map(|(name, value)| format!("{} {name}", value.version)).collect();
            pieces.extend(cut("replaces", &lines.join("\n")));
        }
        let commit = (self.name(COMMIT), format!("{STAMP}pieces {}", pieces.len()));
        Ok((1..).map(|index| self.name(index)).zip(pieces).chain([commit]).collect())
    }

    fn read(&self, parameters: &Values) -> Result<Sorted, String> {
        let damaged = |name: &str| format!("{name} is missing or has lost its stamp; run `pontoon config apply` again");
        let commit = self.name(COMMIT);
        let count = parameters[&commit].text.strip_prefix(STAMP).and_then(|stamp| stamp.strip_prefix("pieces "));
        let count: usize = count.and_then(|count| count.trim().parse().ok()).ok_or_else(|| damaged(&commit))?;
        let (mut applied, mut replaces) = (Values::new(), String::new());
        for name in (1..=count).map(|index| self.name(index)) {
            let piece = parameters.get(&name).ok_or_else(|| damaged(&name))?;
            let stamped = piece.text.strip_prefix(STAMP).and_then(|rest| rest.split_once('\n'));
            let (stamp, rest) = stamped.ok_or_else(|| damaged(&name))?;
            // Someone who edits a piece by hand may write past its end, or remove that.
            let (text, added) = rest.rsplit_once(END).unwrap_or((rest, ""));
            let whole = match stamp.trim_end_matches('\r').split_once(' ') {
                Some(("file", file)) => {
                    let empty = || Value { text: String::new(), version: commit.clone() };
                    &mut applied.entry(file.to_owned()).or_insert_with(empty).text
                }
                None if stamp == "replaces" => &mut replaces,
                _ => return Err(damaged(&name)),
            };
            whole.extend([text, added]);
        }
        let is_replaced = |name: &str, value: &Value| {
            replaces.lines().any(|line| line.split_once(' ') == Some((&value.version, name)))
        };
        let (replaced, plain) = plain(parameters).into_iter().partition(|(name, value)| is_replaced(name, value));
        Ok(Sorted { applied, plain, replaced })
    }
}

/// The parameters under a config path, sorted by what they mean.
#[derive(Clone, Debug, Default)]
pub(super) struct Sorted {
    /// The files of the generation in force.
    pub applied: Values,
    pub plain: Values,
    /// Plain ones that no longer count, and that a killed `config apply` did not get to delete.
    pub replaced: Values,
}

/// Fails if the generation in force is not whole.
pub(super) fn sort(parameters: &Values) -> Result<Sorted, String> {
    match in_force(parameters) {
        Some(generation) => generation.read(parameters),
        None => Ok(Sorted { plain: plain(parameters), ..Sorted::default() }),
    }
}

pub(super) fn in_force(parameters: &Values) -> Option<Generation> {
    parameters.keys().filter_map(|name| Generation::of(name).filter(|of| of.name(COMMIT) == *name)).max()
}

pub(super) fn plain(parameters: &Values) -> Values {
    let plain = parameters.iter().filter(|(name, _)| Generation::of(name).is_none());
    plain.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Cuts at the end of a line where there is one, and between any two opening braces.
fn cut(stamp: &str, mut text: &str) -> Vec<String> {
    let head = format!("{STAMP}{stamp}\n");
    let room = MAX_VALUE_BYTES - head.len() - END.len();
    let mut pieces = Vec::new();
    loop {
        let fitting = &text[..text.floor_char_boundary(room)];
        let line_end = fitting.rfind('\n').filter(|_| fitting.len() < text.len());
        let length = fitting.find("{{").or(line_end).map_or(fitting.len(), |last| last + 1);
        let (piece, rest) = text.split_at(length);
        pieces.push(format!("{head}{piece}{END}"));
        if rest.is_empty() {
            return pieces;
        }
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn awkward_text() -> impl Strategy<Value = String> {
        let scraps = prop::sample::select(vec!["{", "\n", "\r\n", "é", " ", END, "# pontoon: file x\n"]);
        prop::collection::vec((scraps, prop_oneof![1..3_usize, 1..900_usize]), 0..8)
            .prop_map(|runs| runs.into_iter().map(|(scrap, times)| scrap.repeat(times)).collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_fits_ssm_and_reads_back_whole_or_not_at_all(text in awkward_text(), lost: prop::sample::Index) {
            let generation = Generation { number: 1, token: "t".into() };
            let writes = generation.write(&[("a.yaml".into(), text.clone())].into(), &Values::new()).unwrap();
            prop_assert!(writes.iter().all(|(_, value)| value.len() <= MAX_VALUE_BYTES && !value.contains("{{")));
            let mut values: Values = writes.iter().cloned().map(|(name, text)| (name, Value { text, version: "1".into() })).collect();
            prop_assert_eq!(&sort(&values).unwrap().applied["a.yaml"].text, &text);
            values.remove(&lost.get(&writes).0);
            prop_assert!(sort(&values).map_or(true, |sorted| sorted.applied.is_empty()));
        }
    }
}
