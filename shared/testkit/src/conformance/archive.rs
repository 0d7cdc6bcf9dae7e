//! The rules of [`ArchiveStore`], and of its [`PackQueue`] if it has one.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use pontoon_core::Clock;
use pontoon_core::port::archive::{ArchiveStore, Listed, MAX_LISTED, MAX_PACK_BYTES, PackQueue, Received};
use pontoon_core::time::SystemClock;

use super::{HOUR, RACERS, Rule, Trial, rules};

pub(super) const RULES: &[Rule] = rules![
    what_was_never_written_is_absent,
    any_bytes_are_read_back_whole_or_in_part,
    a_write_replaces_and_a_delete_can_be_repeated,
    a_listing_has_its_prefix_alone_in_bytewise_order,
    a_full_page_is_followed_by_the_rest,
];

/// They share the one queue, so each leaves it empty.
pub(super) const QUEUE_RULES: &[Rule] =
    rules![every_pack_is_received_as_it_was_sent_and_then_hidden, a_pack_comes_back_until_it_is_acknowledged,];

struct Archive<'a> {
    store: Arc<dyn ArchiveStore>,
    trial: &'a Trial<'a>,
}

impl<'a> From<&'a Trial<'a>> for Archive<'a> {
    fn from(trial: &'a Trial<'a>) -> Self {
        Self { store: trial.backend.open_archive(trial.spec).unwrap(), trial }
    }
}

impl Archive<'_> {
    fn name(&self, rest: &str) -> String {
        format!("{}/{rest}", self.trial.name)
    }

    async fn put(&self, rest: &str, content: impl Into<Bytes>) {
        self.store.put(&self.name(rest), content.into()).await.unwrap();
    }

    async fn get(&self, rest: &str) -> Option<Bytes> {
        self.store.get(&self.name(rest), None).await.unwrap()
    }

    fn queue(&self) -> &dyn PackQueue {
        self.store.queue().expect("these rules run only on a store that has a queue")
    }

    /// Receives until it has `count`.
    async fn receive(&self, count: usize, hide_for: Duration) -> Vec<Received> {
        let (mut all, give_up_at) = (Vec::new(), SystemClock.now() + Duration::from_secs(60));
        while all.len() < count {
            assert!(SystemClock.now() < give_up_at, "only {} of {count} packs came", all.len());
            let received = self.queue().receive(hide_for).await.unwrap();
            assert!(received.len() <= 10);
            SystemClock.sleep(Duration::from_millis(if received.is_empty() { 100 } else { 0 })).await;
            all.extend(received);
        }
        all
    }

    async fn acknowledge(&self, received: &[Received]) {
        for some in received.chunks(10) {
            self.queue().acknowledge(&Vec::from_iter(some.iter().map(|it| it.receipt.clone()))).await.unwrap();
        }
    }
}

fn every_byte(length: usize) -> Bytes {
    (0..length).map(|place| (place % 257) as u8).collect()
}

async fn what_was_never_written_is_absent(archive: Archive<'_>) {
    assert_eq!(archive.get("a").await, None);
    assert_eq!(archive.store.get(&archive.name("a"), Some(1..5)).await, Ok(None));
    assert_eq!(archive.store.list(&archive.name(""), "").await, Ok(Vec::new()));
    assert_eq!(archive.store.delete(&archive.name("a")).await, Ok(()));
}

async fn any_bytes_are_read_back_whole_or_in_part(archive: Archive<'_>) {
    let content = every_byte(3 << 20);
    archive.put("a.b-c/_d", content.clone()).await;
    let reopened = Archive::from(archive.trial);
    assert!(reopened.get("a.b-c/_d").await == Some(content.clone()));
    for range in [0..1, 255..300, (3 << 20) - 4..3 << 20] {
        let read = reopened.store.get(&archive.name("a.b-c/_d"), Some(range.start as u64..range.end as u64)).await;
        assert_eq!(read, Ok(Some(content.slice(range))));
    }
}

async fn a_write_replaces_and_a_delete_can_be_repeated(archive: Archive<'_>) {
    archive.put("a", "the first").await;
    archive.put("a/b", "beneath it").await;
    archive.put("a", "next").await;
    assert_eq!(archive.get("a").await.unwrap(), "next");
    for _ in 0..2 {
        assert_eq!(archive.store.delete(&archive.name("a")).await, Ok(()));
    }
    assert_eq!((archive.get("a").await, archive.get("a/b").await.unwrap()), (None, "beneath it".into()));
}

async fn a_listing_has_its_prefix_alone_in_bytewise_order(archive: Archive<'_>) {
    // The last three are what a LIKE pattern, or a prefix without its slash, would confuse with the others.
    for name in ["_/a", "_/9", "_/B", "_/10", "_/a/b", "x/a", "_0", "_"] {
        archive.put(name, name).await;
    }
    let listed = ["_/10", "_/9", "_/B", "_/a", "_/a/b"].map(|name| Listed::new(archive.name(name), name.len() as u64));
    let list = async |after: &str| archive.store.list(&archive.name("_/"), after).await.unwrap();
    assert_eq!(list("").await, listed);
    assert_eq!(list(&archive.name("_/B")).await, listed[3..]);
    assert_eq!(list(&archive.name("_/A")).await, listed[2..]);
}

async fn a_full_page_is_followed_by_the_rest(archive: Archive<'_>) {
    let (archive, names) = (&archive, Vec::from_iter((0..MAX_LISTED + 2).map(|number| format!("{number:04}"))));
    let puts = Vec::from_iter(names.iter().map(|name| archive.put(name, "x")));
    stream::iter(puts).buffer_unordered(RACERS).collect::<()>().await;
    let first = archive.store.list(&archive.name(""), "").await.unwrap();
    let rest = archive.store.list(&archive.name(""), &first[MAX_LISTED - 1].name).await.unwrap();
    assert_eq!((first.len(), rest.len()), (MAX_LISTED, 2));
    assert!(first.into_iter().chain(rest).map(|it| it.name).eq(names.iter().map(|name| archive.name(name))));
}

async fn every_pack_is_received_as_it_was_sent_and_then_hidden(archive: Archive<'_>) {
    let packs = BTreeSet::from_iter((1..=24).chain([MAX_PACK_BYTES]).map(every_byte));
    for pack in &packs {
        archive.queue().send(pack.clone()).await.unwrap();
    }
    let received = Archive::from(archive.trial).receive(packs.len(), HOUR).await;
    assert!(BTreeSet::from_iter(received.iter().map(|it| it.pack.clone())) == packs);
    assert_eq!(archive.queue().receive(HOUR).await, Ok(Vec::new()));
    archive.acknowledge(&received).await;
}

async fn a_pack_comes_back_until_it_is_acknowledged(archive: Archive<'_>) {
    let briefly = Duration::from_secs(1);
    archive.queue().send("pack".into()).await.unwrap();
    archive.receive(1, briefly).await;
    let again = archive.receive(1, briefly).await;
    assert_eq!(again[0].pack, "pack");
    archive.acknowledge(&again).await;
    SystemClock.sleep(briefly * 2).await;
    assert_eq!(archive.queue().receive(HOUR).await, Ok(Vec::new()));
}
