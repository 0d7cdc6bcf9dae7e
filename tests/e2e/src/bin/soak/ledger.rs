//! Every message that went in, and where it came out.

use std::collections::{BTreeMap, BTreeSet};

use pontoon_e2e::Outgoing;
use serde_json::{Value, json};

pub const QUEUES: [&str; 6] = ["plain", "ordered.fifo", "fan.fifo", "values.fifo", "lines.fifo", "paced"];
pub const STREAM: &str = "clicks";
/// Each is the queue `test-NAME`. The emulator's standard queues keep the order of arrival and,
/// unlike a FIFO one, show duplicates.
pub const DESTINATIONS: [&str; 11] =
    ["plain", "ordered", "stored", "direct", "worker1", "worker2", "viewer1", "viewer2", "lines", "paced", "clicks"];
const KEYS: usize = 47;
/// How many parts a message of `lines.fifo` is split into.
const LINES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Nature {
    Sound,
    Unwanted,
    Poison,
}

/// A message's number says all about it.
#[derive(Clone, Copy)]
pub struct Message(pub usize);

impl Message {
    pub fn source(self) -> &'static str {
        match self.0 % 20 {
            0..7 => "plain",
            7..11 => "ordered.fifo",
            11..14 => "fan.fifo",
            14 => "values.fifo",
            15 => "lines.fifo",
            16 => "paced",
            _ => STREAM,
        }
    }

    /// `pool` stands for either worker.
    fn destinations(self) -> &'static [&'static str] {
        match (self.nature(), self.source()) {
            (Nature::Poison | Nature::Unwanted, _) => &[],
            (_, "plain") => &["plain"],
            (_, "ordered.fifo") => &["ordered"],
            (_, "fan.fifo") => &["stored", "direct", "pool"],
            (_, "values.fifo") => &["viewer1", "viewer2"],
            (_, "lines.fifo") => &["lines"],
            (_, "paced") => &["paced"],
            _ => &["clicks"],
        }
    }

    fn parts(self) -> usize {
        if self.source() == "lines.fifo" { LINES } else { 1 }
    }

    pub fn key(self) -> usize {
        self.0 % KEYS
    }

    fn nature(self) -> Nature {
        match self.0 % 101 {
            0 => Nature::Poison,
            1..=5 => Nature::Unwanted,
            _ => Nature::Sound,
        }
    }

    pub fn body(self) -> Value {
        let key = (self.nature() != Nature::Poison).then_some(self.key());
        let lines = Value::from_iter((0..LINES).map(|part| json!({ "n": self.0, "part": part })));
        // Every third message is large enough for its record to be packed.
        let note = "x".repeat(self.0 % 3 / 2 * 1000);
        json!({ "n": self.0, "key": key, "unwanted": self.nature() == Nature::Unwanted, "lines": lines, "note": note })
    }

    pub fn outgoing(self) -> Outgoing {
        let outgoing = Outgoing::new(self.body());
        if self.source().ends_with(".fifo") { outgoing.group(self.key()) } else { outgoing }
    }

    /// The message that `body` is from, and which part of it this is.
    pub fn of(body: &str) -> (Self, usize) {
        let body: Value = serde_json::from_str(body).expect("the soak's own body");
        (Self(body["n"].as_u64().expect("its number") as usize), body["part"].as_u64().unwrap_or(0) as usize)
    }
}

#[derive(Default)]
pub struct Ledger {
    /// By destination, in the order that they arrived.
    pub arrived: BTreeMap<&'static str, Vec<(Message, usize)>>,
    pub dead_letters: BTreeSet<usize>,
}

impl Ledger {
    /// The figures. Those whose names begin with `WRONG` must be zero.
    pub fn audit(&self, messages: usize) -> BTreeMap<&'static str, u64> {
        let mut figures = BTreeMap::from(
            ["WRONG: lost", "WRONG: misplaced", "WRONG: out of order", "WRONG: stale last value"].map(|it| (it, 0)),
        );
        let mut count = |what| *figures.entry(what).or_default() += 1;
        let (mut seen, mut last) = (BTreeSet::new(), BTreeMap::new());
        for (destination, (message, part)) in
            self.arrived.iter().flat_map(|(name, all)| all.iter().map(move |it| (*name, *it)))
        {
            let binding = if destination.starts_with("worker") { "pool" } else { destination };
            let is_first = seen.insert((binding, message.0, part));
            let is_value = destination.starts_with("viewer");
            count(if is_value {
                "last values sent"
            } else if is_first {
                "deliveries"
            } else {
                "duplicates"
            });
            if !message.destinations().contains(&binding) {
                count("WRONG: misplaced");
            }
            let ordered = is_value || (is_first && !["plain", "paced"].contains(&destination));
            if ordered && last.insert((destination, message.key()), (message.0, part)) > Some((message.0, part)) {
                count("WRONG: out of order");
            }
        }

        let mut newest = BTreeMap::new();
        for message in (0..messages).map(Message) {
            let has_all_parts = |name: &&str| (0..message.parts()).all(|part| seen.contains(&(*name, message.0, part)));
            let reached = message.destinations().iter().all(has_all_parts);
            let dead_lettered = self.dead_letters.contains(&message.0);
            count(match (message.nature(), message.source()) {
                (Nature::Poison, _) if dead_lettered => "messages dead-lettered",
                _ if dead_lettered => "WRONG: misplaced",
                (Nature::Unwanted, _) => "messages filtered",
                (Nature::Sound, "values.fifo") => {
                    newest.insert(message.key(), message.0);
                    "messages for last values"
                }
                (Nature::Sound, _) if reached => "messages delivered",
                _ => "WRONG: lost",
            });
        }
        for (viewer, (key, number)) in
            ["viewer1", "viewer2"].iter().flat_map(|viewer| newest.iter().map(move |it| (viewer, it)))
        {
            if last.get(&(*viewer, *key)) != Some(&(*number, 0)) {
                count("WRONG: stale last value");
            }
        }
        figures
    }
}
