//! `sessions`, and the filters that their receivers give them.

use std::collections::HashMap;

use pontoon_core::port::broker::Broker;
use pontoon_core::route::{Session, SessionMode};

use super::catalog::Catalog;
use super::parts::Part;
use super::routes::Wired;
use crate::report::quoted;

pub(super) type Sessions<'a> = Catalog<'a, Session>;

pub(super) fn read<'a>(brokers: Catalog<'a, Part<'a, dyn Broker>>) -> Sessions<'a> {
    let mut ids_by_identity = HashMap::new();
    brokers.map(|Part { id, keys, bare, session_mode, .. }| {
        if let Some(other) = ids_by_identity.insert(bare.identity(), id) {
            let other = quoted(other);
            keys.at
                .fault(format!("the session {other} has this broker and `client_id`, so each would close the other"));
        }
        Some(Session::new(id, session_mode, bare))
    })
}

/// Each session with the filters of the routes that read it.
pub(super) fn subscribe(sessions: &Sessions<'_>, routes: &[Wired<'_>]) -> Vec<Session> {
    let subscribed = sessions.values().map(|(at, session)| {
        let (mut session, address) = (session.clone(), session.address());
        let readers = routes.iter().filter(|wired| wired.route.receiver.queue.name == address);
        session.filters = readers.flat_map(|wired| wired.filters.clone()).collect();
        if session.mode == SessionMode::Ephemeral && !session.filters.is_empty() {
            at.key("session_mode").warn(
                "the broker keeps nothing for an `ephemeral` session, so a crash loses messages, as does any time \
                 without a connection; `persistent` keeps them",
            );
        }
        session
    });
    subscribed.collect()
}
