//! The seeds that every build runs, and proof that they would catch a bug.

use pontoon_sim::{Bug, Promise, Totals, Trial};

const MESSAGES: usize = 60;

fn run(seeds: std::ops::Range<u64>) -> Totals {
    let mut totals = Totals::default();
    for seed in seeds {
        totals.add(
            &Trial { seed, messages: MESSAGES, bug: None }.run().unwrap_or_else(|violation| panic!("{violation}")),
        );
    }
    totals
}

/// Some events come in only a few seeds, and any change to the handlers' timing picks other ones.
#[test]
fn the_seeds_meet_every_hazard_and_keep_every_promise() {
    let halves = [0..150, 150..300].map(|seeds| std::thread::spawn(|| run(seeds)));
    let halves = halves.map(|half| half.join().expect("a seed broke a promise"));
    for event in [
        "kills",
        "freezes",
        "stale claims and updates refused",
        "config changes",
        "store replies lost",
        "claims by a drainer that had claimed the partition's namesake",
        "sends of a record that was in two layouts",
        "messages that met a low receive limit",
        "backlogs behind a limit",
        "addresses sick for minutes",
        "messages held with some parts settled",
        "parts dead-lettered",
        "messages sent with an earlier one of their key",
        "messages found in the archive",
        "packs gathered twice",
        "replays resumed after a kill or a failure",
        "records of a stream parked",
        "batches of a stream that came again",
        "checkpoints lost",
        "addresses sick behind a stream",
    ] {
        assert!(halves.iter().any(|half| half.counts.contains_key(event)), "these seeds never met: {event}");
    }
}

#[test]
fn a_seed_replays_exactly() {
    assert_eq!(run(0..10), run(0..10));
    assert_ne!(run(0..1).history, run(1..2).history);
}

#[test]
fn each_planted_bug_is_caught_with_a_replay_command() {
    let planted = [
        (Bug::NoFenceCheck, Promise::OneLeader),
        (Bug::SendWithoutClaim, Promise::OneLeader),
        (Bug::AckBeforePersist, Promise::NoLoss),
        (Bug::CarryOnInKey, Promise::OrderPerKey),
        (Bug::MarkBeforeDelivery, Promise::NoLoss),
        (Bug::IgnoreWaits, Promise::FewReceives),
        (Bug::WaitByReceiveCount, Promise::LimitIsUsed),
        (Bug::OneConnection, Promise::HealthyKeysFlow),
        (Bug::PartsShareDeliveryId, Promise::DistinctIds),
        (Bug::PartsShareRecordId, Promise::NoLoss),
        (Bug::CarryPastFailure, Promise::OrderPerKey),
        (Bug::AckBeforeHistory, Promise::HistoryIsWhole),
        (Bug::LetPacksGoEarly, Promise::HistoryIsWhole),
        (Bug::CheckpointPastUnsettled, Promise::NoLoss),
        (Bug::OvertakeParked, Promise::OrderPerKey),
    ];
    for (bug, promise) in planted {
        let mut violations = (0..300).filter_map(|seed| Trial { seed, messages: MESSAGES, bug: Some(bug) }.run().err());
        let caught =
            violations.find(|violation| violation.promise == promise).unwrap_or_else(|| panic!("{bug} got by"));
        assert!(
            caught.to_string().contains(&format!("--first {} --seeds 1 --messages 60 --bug {bug}", caught.trial.seed))
        );
    }
}
