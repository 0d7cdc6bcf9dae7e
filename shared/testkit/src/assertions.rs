//! Where the messages are.

use pontoon_engine::redrive::{Action, Entry, Reply, Request};

use crate::{Attempt, TestBridge};

impl TestBridge {
    /// The bodies that `sender`'s destination accepted, in order, repeats included.
    pub fn sent(&self, sender: &str) -> Vec<String> {
        self.destinations().accepted().iter().filter(|sent| sent.sender == sender).map(Attempt::body).collect()
    }

    /// The ids of the messages that the source still has.
    pub fn held(&self) -> Vec<String> {
        self.source().messages().into_iter().map(|message| message.envelope.id).collect()
    }

    /// How many records wait in the outbox. Panics if the stores are failing.
    pub async fn backlog(&self) -> usize {
        let status = self.handlers().status().await.expect("the stores answer");
        status.backlog()
    }

    /// Every dead letter, by route and then in source order. Panics if the stores are failing.
    pub async fn dead_letters(&self) -> Vec<Entry> {
        let (mut request, mut entries) = (Request::default(), Vec::new());
        request.action = Action::List;
        loop {
            let reply = self.handlers().redrive(&request, self.deadline()).await.expect("the stores answer");
            let (Reply::List(listing), _) = reply else { unreachable!("a list is answered with a listing") };
            entries.extend(listing.entries);
            request.cursor = listing.cursor;
            if request.cursor.is_none() {
                return entries;
            }
        }
    }

    /// Panics unless `sender`'s destination accepted exactly these bodies, in this order.
    #[track_caller]
    pub fn assert_sent(&self, sender: &str, bodies: &[&str]) {
        assert_eq!(self.sent(sender), bodies, "what `{sender}` sent");
    }

    /// Panics unless the source has exactly the messages with these ids.
    #[track_caller]
    pub fn assert_held(&self, ids: &[&str]) {
        assert_eq!(self.held(), ids, "what the source still has");
    }

    /// Panics unless the dead letters are exactly these pairs of message id and reason, in any order.
    pub async fn assert_dead_lettered(&self, expected: &[(&str, &str)]) {
        let entries = self.dead_letters().await;
        let mut found: Vec<_> = entries.iter().map(|entry| (&*entry.message.message_id, &*entry.reason)).collect();
        let mut expected = expected.to_vec();
        found.sort_unstable();
        expected.sort_unstable();
        let errors: Vec<_> = entries.iter().map(|entry| &entry.error).collect();
        assert_eq!(found, expected, "the dead letters, whose errors are {errors:?}");
    }
}
