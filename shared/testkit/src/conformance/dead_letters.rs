//! The rules of [`DeadLetterStore`].

use std::sync::Arc;

use futures::future::join_all;
use pontoon_core::port::dead_letters::{DeadLetter, DeadLetterStore, EntryId, Failure, Page};
use pontoon_core::port::store::{Retention, Stored};
use pontoon_core::{Message, Period, Timestamp};

use super::samples::{awkward_message, failure, message};
use super::{HOUR, Rule, Trial, rules};

pub(super) const RULES: &[Rule] = rules![
    whatever_a_person_types_is_simply_absent,
    an_entry_is_read_back_as_it_was_written,
    any_legal_message_fits_with_its_ten_attributes,
    writing_twice_leaves_one_entry,
    racing_writes_leave_one_whole_entry,
    the_redrive_count_never_falls,
    a_route_lists_only_its_own_entries_in_source_order,
    a_page_holds_about_a_megabyte,
    an_entry_that_was_written_again_is_not_removed,
    removing_twice_is_the_same_as_once,
    an_entry_is_kept_for_ever_without_a_retention,
    an_entry_is_gone_once_its_retention_has_passed,
];

/// The largest body that SQS carries.
const MEBIBYTE: usize = 1 << 20;

struct Letters<'a> {
    store: Arc<dyn DeadLetterStore>,
    trial: &'a Trial<'a>,
}

impl<'a> From<&'a Trial<'a>> for Letters<'a> {
    fn from(trial: &'a Trial<'a>) -> Self {
        Self::keeping(trial, Retention::Forever)
    }
}

impl<'a> Letters<'a> {
    fn keeping(trial: &'a Trial<'a>, retention: Retention) -> Self {
        let mut spec = trial.spec.clone();
        spec.retention = retention;
        Self { store: trial.backend.open_dead_letters(&spec).unwrap(), trial }
    }

    fn failure(&self, message: &Message, token: &str) -> Failure {
        failure(&self.trial.name, message, token, self.trial.now)
    }

    /// Writes it, and returns the entry that the store then holds.
    async fn put(&self, failure: &Failure, message: &Message) -> DeadLetter {
        self.store.put(failure, message).await.unwrap();
        self.store.get(&failure.id).await.unwrap().expect("the entry is there")
    }

    async fn pages(&self, limit: usize) -> Vec<Vec<DeadLetter>> {
        let (mut pages, mut after) = (Vec::new(), None);
        loop {
            let Page { entries, next } = self.store.list(&self.trial.name, after.as_ref(), limit).await.unwrap();
            assert!(entries.len() <= limit, "a page is over its limit");
            pages.push(entries);
            if next.is_none() {
                return pages;
            }
            assert!(next > after, "paging does not advance");
            after = next;
        }
    }

    async fn failures(&self) -> Vec<Failure> {
        self.pages(2).await.concat().into_iter().map(|entry| entry.failure).collect()
    }

    async fn holds_only(&self, failure: &Failure, message: &Message) {
        let entries = self.pages(10).await.concat();
        assert_eq!(entries.iter().map(|entry| &entry.failure).collect::<Vec<_>>(), [failure]);
        let loaded = self.store.load(&entries[0]).await.unwrap();
        assert!(loaded.as_deref() == Some(message), "the message is not the one that was written");
    }
}

/// One message small enough for any backend's item, and one that is not.
fn small_and_large(letter: &str) -> [Message; 2] {
    [message("m", letter.to_owned()), message("m", letter.repeat(MEBIBYTE / 2))]
}

async fn whatever_a_person_types_is_simply_absent(letters: Letters<'_>) {
    for typed in ["", ":", "%", "no such: entry", &"x".repeat(5000)] {
        assert_eq!(letters.store.get(&EntryId(typed.into())).await, Ok(None));
        assert_eq!(letters.store.list(typed, None, 10).await, Ok(Page::default()));
    }
}

async fn an_entry_is_read_back_as_it_was_written(letters: Letters<'_>) {
    let message = awkward_message("m", vec![0, 255, 10]);
    let failure = letters.failure(&message, "a");
    assert_eq!(letters.put(&failure, &message).await.failure, failure);
    Letters::from(letters.trial).holds_only(&failure, &message).await;
}

async fn any_legal_message_fits_with_its_ten_attributes(letters: Letters<'_>) {
    // Around a 400 KB item, and then a body that doubles when it is escaped.
    for body in ["x".repeat(348_000), "x".repeat(400 * 1024), "\"".repeat(MEBIBYTE)] {
        let message = awkward_message("m", body);
        let failure = letters.failure(&message, &message.envelope.body.len().to_string());
        letters.put(&failure, &message).await;
        letters.holds_only(&failure, &message).await;
    }
}

async fn writing_twice_leaves_one_entry(letters: Letters<'_>) {
    let [small, large] = small_and_large("x");
    for (message, token) in [(&large, "a"), (&large, "a"), (&large, "b"), (&large, "b"), (&small, "c"), (&small, "c")] {
        let failure = letters.failure(message, token);
        letters.put(&failure, message).await;
        letters.holds_only(&failure, message).await;
    }
}

async fn racing_writes_leave_one_whole_entry(letters: Letters<'_>) {
    let writes = ["a", "b", "c"].map(|token| {
        let [_, large] = small_and_large(token);
        (letters.failure(&large, token), large)
    });
    join_all(writes.iter().map(|(failure, message)| letters.put(failure, message))).await;
    let held = letters.failures().await;
    let (failure, message) = writes.iter().find(|(failure, _)| held.contains(failure)).expect("one write stands");
    letters.holds_only(failure, message).await;
}

async fn the_redrive_count_never_falls(letters: Letters<'_>) {
    let [_, message] = small_and_large("x");
    let redriven = Failure { redrives: 2, ..letters.failure(&message, "a") };
    letters.put(&redriven, &message).await;
    letters.put(&Failure { redrives: 1, ..letters.failure(&message, "b") }, &message).await;
    letters.holds_only(&redriven, &message).await;
}

async fn a_route_lists_only_its_own_entries_in_source_order(letters: Letters<'_>) {
    let (route, neighbour) = (&letters.trial.name, format!("{}-2", letters.trial.name));
    for sequence in [100, 9, u128::MAX, 10, 11] {
        let mut message = message(&sequence.to_string(), "x");
        message.envelope.sequence = Some(sequence);
        letters.put(&failure(&neighbour, &message, "other", letters.trial.now), &message).await;
        letters.put(&letters.failure(&message, "a"), &message).await;
    }
    let listed: Vec<_> = letters.failures().await.into_iter().map(|failure| failure.message_id).collect();
    assert_eq!(listed, [9, 10, 11, 100, u128::MAX].map(|sequence| sequence.to_string()));
    let routes = letters.store.routes().await.unwrap();
    assert!(routes.is_sorted_by(|a, b| a < b) && routes.contains(route) && routes.contains(&neighbour), "{routes:?}");
}

async fn a_page_holds_about_a_megabyte(letters: Letters<'_>) {
    for index in 0..6 {
        let message = message(&index.to_string(), "x".repeat(300_000));
        letters.store.put(&letters.failure(&message, "a"), &message).await.unwrap();
    }
    let pages = letters.pages(100).await;
    for page in &pages {
        assert!(page.iter().filter(|entry| matches!(entry.message, Stored::Inline(_))).count() <= 4);
    }
    assert_eq!(pages.concat().len(), 6);
}

async fn an_entry_that_was_written_again_is_not_removed(letters: Letters<'_>) {
    for (first, second) in small_and_large("x").into_iter().zip(small_and_large("y")) {
        let read = letters.put(&letters.failure(&first, "a"), &first).await;
        let again = letters.put(&letters.failure(&second, "b"), &second).await;
        let loaded = letters.store.load(&read).await.unwrap();
        assert!(loaded.is_none_or(|loaded| *loaded == first), "an entry gave another write's message");
        assert_eq!(letters.store.remove(&read).await, Ok(false));
        letters.holds_only(&again.failure, &second).await;
    }
}

async fn removing_twice_is_the_same_as_once(letters: Letters<'_>) {
    for message in small_and_large("x") {
        let entry = letters.put(&letters.failure(&message, "a"), &message).await;
        assert_eq!(letters.store.remove(&entry).await, Ok(true));
        assert_eq!(letters.store.remove(&entry).await, Ok(true));
        assert_eq!(letters.store.get(&entry.failure.id).await, Ok(None));
        assert_eq!(letters.failures().await, []);
    }
}

async fn an_entry_is_kept_for_ever_without_a_retention(letters: Letters<'_>) {
    let message = message("m", "x");
    let ancient = Failure { failed_at: Timestamp::from_millis(1), ..letters.failure(&message, "a") };
    letters.put(&ancient, &message).await;
    letters.holds_only(&ancient, &message).await;
}

async fn an_entry_is_gone_once_its_retention_has_passed(trial: &Trial<'_>) {
    let letters = Letters::keeping(trial, Retention::For(Period(HOUR)));
    let message = message("m", "x");
    let expired = Failure { failed_at: letters.trial.now - HOUR * 2, redrives: 5, ..letters.failure(&message, "a") };
    letters.store.put(&expired, &message).await.unwrap();
    assert_eq!(letters.store.get(&expired.id).await, Ok(None));
    assert_eq!(letters.failures().await, []);

    // If its redrive count still held the place, this failure would be lost.
    let recent = Failure { failed_at: letters.trial.now - HOUR / 2, ..letters.failure(&message, "b") };
    letters.put(&recent, &message).await;
    letters.holds_only(&recent, &message).await;
}
