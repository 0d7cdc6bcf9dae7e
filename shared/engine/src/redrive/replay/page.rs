//! Filling a replay's page: which messages go next, and loading them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use pontoon_core::digest::digest;
use pontoon_core::{Message, Timestamp};

use super::Replay;
use super::job::{Job, MAX_WAITING, Ticket};
use crate::archive::{BLOCKS_AT_ONCE, Block, Choice, Playback};
use crate::lanes::{self, lane_of};
use crate::redrive::{Error, Serving};

/// A whole page can end up waiting, and the job must still fit one item.
const MAX_PAGE: usize = 400;
const MAX_PAGE_BYTES: usize = 8 << 20;
/// A filter may pass over many messages. The position is stored this often meanwhile, so that a kill loses little.
const MAX_SEARCH: Duration = Duration::from_secs(5);

/// In source order.
pub(super) type Page = Vec<(Ticket, Message)>;

impl Replay<'_> {
    /// Takes the page's messages out of `job`. At most `room` of them are new.
    pub(super) async fn read_page(
        &self,
        playback: &mut Playback<'_>,
        job: &mut Job,
        room: usize,
    ) -> Result<Page, Error> {
        let (started, size) = (self.now(), self.pace.page_size().min(MAX_PAGE));
        let (mut tickets, mut bytes, mut held_keys) = (Vec::new(), 0, BTreeSet::new());
        for ticket in std::mem::take(&mut job.waiting) {
            let is_behind = ticket.key.as_ref().is_some_and(|key| held_keys.contains(key));
            if ticket.not_before > started || is_behind || tickets.len() >= size || bytes >= MAX_PAGE_BYTES {
                held_keys.extend(ticket.key.clone());
                job.waiting.push(ticket);
            } else {
                bytes += ticket.bytes;
                tickets.push(ticket);
            }
        }
        let waited = tickets.len();
        let search_until = (started + MAX_SEARCH).min(self.serving.budget.send_by);
        let free = MAX_WAITING.saturating_sub(job.waiting.len() + waited);
        let size = if free == 0 { waited } else { size.min(waited.saturating_add(room)) };
        while !job.is_read && tickets.len() < size && bytes < MAX_PAGE_BYTES && self.now() < search_until {
            if let Some(Choice::Wanted { block, bytes: own }) = self.next(playback, job).await? {
                let (position, not_before) = (job.position.clone(), Timestamp::default());
                tickets.push(Ticket { position, block, bytes: own, key: None, not_before });
                bytes += own;
            }
        }

        let (mut messages, mut page) = (self.load(&tickets).await?, Page::new());
        for (place, mut ticket) in tickets.into_iter().enumerate() {
            let Some(mut message) = messages.remove(&place) else {
                job.counts.expired += 1;
                continue;
            };
            if place >= waited {
                ticket.key = self.key_of(&message);
            }
            if place >= waited && ticket.key.as_ref().is_some_and(|key| held_keys.contains(key)) {
                job.waiting.push(ticket);
            } else {
                message.envelope.replay = Some(job.id.as_str().into());
                page.push((ticket, message));
            }
        }
        Ok(page)
    }

    /// By the ticket's place. Each block is read once.
    async fn load(&self, tickets: &[Ticket]) -> Result<BTreeMap<usize, Message>, Error> {
        let mut wanted = BTreeMap::<Block, BTreeMap<&str, usize>>::new();
        for (place, ticket) in tickets.iter().enumerate() {
            wanted.entry(ticket.block).or_default().insert(&ticket.position.id, place);
        }
        let wanted = &wanted;
        let read = |block: Block| async move {
            let messages = self.shelf.read_block::<Message>(block).await?.into_iter().filter_map(|entry| entry.message);
            let placed = |message: Message| Some((*wanted[&block].get(message.envelope.id.as_str())?, message));
            Ok::<_, Error>(Vec::from_iter(messages.filter_map(placed)))
        };
        let read = lanes::run(Vec::from_iter(wanted.keys().copied()), BLOCKS_AT_ONCE, read).await;
        Ok(read.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    fn key_of(&self, message: &Message) -> Option<String> {
        let Serving { bridge, active, .. } = self.serving;
        let own = || bridge.open(active, self.route, message).ok()?.ordering_key().cloned();
        lane_of(message, own).map(|key| digest([key]))
    }
}
