//! Every order in which drainers can take a lease, claim a partition, send, stall and die.
//!
//! The decisions are the real ones, from [`pontoon_core::fencing`]. The model adds only the order of a
//! leader's store calls. Each call is one action, so any other action, or any amount of time, can come between two.

use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_core::fencing::{CLOCK_SKEW, Claim, Epoch, Terms, holds, may_claim};
use pontoon_core::port::outbox::{Fence, Fenced};
use stateright::{Checker, Model, Property};

/// The step in which time passes. It is also how long an invocation lasts, and how far a clock may be ahead.
const TICK: Duration = CLOCK_SKEW;
const TICKS: u32 = 3;
const STALE_CLAIM: Duration = TICK.saturating_mul(3);
const VISITS: u8 = 3;

const ONE_SENDER: &str = "no two drainers may send at once";
const EPOCHS_RISE: &str = "the fence accepts no write below an epoch that it has accepted";
const NO_LOCKOUT: &str = "a drainer that has been refused can claim on its next visit";

/// Mistakes that the checker must find. They are planted around the real decisions, never in them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bug {
    /// The lease is written although it has changed since it was read.
    BlindLeaseWrite,
    /// A drainer that wakes after its deadline goes on sending.
    NoDeadline,
    /// The outbox takes a retry time from anyone.
    UnfencedReschedule,
    /// A refused drainer does not pass on the epoch that refused it.
    ForgetRefusal,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Phase {
    HasRead(Terms),
    HasLease(Fence),
    HasClaimed(Fence),
    HasFailedToSend(Fence),
    IsLeaving { refused_by: Option<Epoch> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Drainer {
    owner: String,
    ahead: Duration,
    deadline: Timestamp,
    /// Which of the lease tables its config names.
    table: usize,
    phase: Phase,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct World {
    now: Timestamp,
    /// The partition's lease in the first table, and in one that may replace it.
    leases: [Terms; 2],
    current_table: usize,
    claim: Option<Claim>,
    drainers: [Option<Drainer>; 2],
    visits: u8,
    /// The highest epoch whose write the outbox has accepted, and whether it has accepted a lower one since.
    highest_epoch: u64,
    has_gone_back: bool,
    /// The highest epoch that a drainer of the current table was refused by, and then freed its lease.
    learnt_epoch: u64,
    was_refused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Action {
    Tick,
    ReplaceLeaseTable,
    Start { slot: usize, is_ahead: bool },
    Step(usize),
    FailToSend(usize),
    Kill(usize),
}

struct Protocol {
    bug: Option<Bug>,
}

impl World {
    /// Takes in the fence's answer to `fence`, and gives the epoch that refused it.
    fn note(&mut self, fence: &Fence, answer: Fenced) -> Option<Epoch> {
        if answer == Fenced::Accepted {
            self.has_gone_back |= fence.version < self.highest_epoch;
            self.highest_epoch = self.highest_epoch.max(fence.version);
        }
        self.was_refused |= answer != Fenced::Accepted;
        Epoch::that_refused(answer)
    }
}

impl Protocol {
    fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }

    fn may_send(&self, world: &World, drainer: &Drainer) -> bool {
        let has_time = world.now + drainer.ahead < drainer.deadline || self.has(Bug::NoDeadline);
        matches!(drainer.phase, Phase::HasClaimed(_)) && has_time
    }

    /// Makes the drainer's next store call, and gives its next phase unless it has ended.
    fn step(&self, world: &mut World, drainer: &Drainer) -> Option<Phase> {
        let Drainer { owner, ahead, deadline, table, phase } = drainer;
        let now = world.now + *ahead;
        match phase {
            Phase::HasRead(seen) => {
                let is_unchanged = world.leases[*table] == *seen || self.has(Bug::BlindLeaseWrite);
                let (terms, fence) = seen.taken(owner, now, *deadline).filter(|_| is_unchanged)?;
                world.leases[*table] = terms;
                Some(Phase::HasLease(fence))
            }
            Phase::HasLease(fence) => {
                if let refused_by @ Some(_) =
                    world.note(fence, may_claim(world.claim.as_ref(), fence, now, STALE_CLAIM))
                {
                    return Some(Phase::IsLeaving { refused_by });
                }
                world.claim = Some(Claim::new(fence.clone(), now));
                Some(Phase::HasClaimed(fence.clone()))
            }
            // A delivery is a fact whoever made it, so finishing a record needs no fence.
            Phase::HasClaimed(_) => Some(Phase::IsLeaving { refused_by: None }),
            Phase::HasFailedToSend(fence) => {
                let is_fenced = !self.has(Bug::UnfencedReschedule);
                let answer = if is_fenced { holds(world.claim.as_ref(), fence) } else { Fenced::Accepted };
                Some(Phase::IsLeaving { refused_by: world.note(fence, answer) })
            }
            Phase::IsLeaving { refused_by } => {
                let passed_on = refused_by.filter(|_| !self.has(Bug::ForgetRefusal));
                world.leases[*table] = world.leases[*table].released(owner, passed_on)?;
                if let Some(epoch) = refused_by.filter(|_| *table == world.current_table) {
                    world.learnt_epoch = serde_json::json!(epoch).as_u64().unwrap();
                }
                None
            }
        }
    }
}

impl Model for Protocol {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        vec![World::default()]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        actions.extend((world.now < Timestamp::default() + TICK * TICKS).then_some(Action::Tick));
        actions.extend((world.current_table == 0).then_some(Action::ReplaceLeaseTable));
        if let Some(slot) = world.drainers.iter().position(Option::is_none).filter(|_| world.visits < VISITS) {
            actions.extend([false, true].map(|is_ahead| Action::Start { slot, is_ahead }));
        }
        for (slot, drainer) in world.drainers.iter().enumerate() {
            let Some(drainer) = drainer else { continue };
            actions.extend([Action::Step(slot), Action::Kill(slot)]);
            actions.extend(self.may_send(world, drainer).then_some(Action::FailToSend(slot)));
        }
    }

    fn next_state(&self, before: &World, action: Action) -> Option<World> {
        let mut world = before.clone();
        match action {
            Action::Tick => world.now = world.now + TICK,
            Action::ReplaceLeaseTable => (world.current_table, world.learnt_epoch) = (1, 0),
            Action::Start { slot, is_ahead } => {
                world.visits += 1;
                let (owner, ahead, table) = (world.visits.to_string(), TICK * is_ahead.into(), world.current_table);
                let (deadline, phase) = (world.now + ahead + TICK, Phase::HasRead(world.leases[table].clone()));
                world.drainers[slot] = Some(Drainer { owner, ahead, deadline, table, phase });
            }
            Action::Step(slot) => {
                let drainer = world.drainers[slot].take()?;
                world.drainers[slot] = self.step(&mut world, &drainer).map(|phase| Drainer { phase, ..drainer });
            }
            Action::FailToSend(slot) => {
                let drainer = world.drainers[slot].as_mut()?;
                let Phase::HasClaimed(fence) = drainer.phase.clone() else { return None };
                drainer.phase = Phase::HasFailedToSend(fence);
            }
            Action::Kill(slot) => world.drainers[slot] = None,
        }
        Some(world)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            // Drainers on either side of a change of lease table cannot see each other's leases.
            Property::always(ONE_SENDER, |protocol: &Self, world: &World| match &world.drainers {
                [Some(a), Some(b)] if a.table == b.table => {
                    !(protocol.may_send(world, a) && protocol.may_send(world, b))
                }
                _ => true,
            }),
            Property::always(EPOCHS_RISE, |_, world: &World| !world.has_gone_back),
            Property::always(NO_LOCKOUT, |_, world: &World| {
                let much_later = world.now + TICK * 100;
                let next = world.leases[world.current_table].taken("next", much_later, much_later);
                next.is_some_and(|(_, fence)| fence.version > world.learnt_epoch)
            }),
            Property::sometimes("the fence refuses a drainer that slept", |_, world: &World| {
                world.was_refused && world.current_table == 0
            }),
            Property::sometimes("a new lease table catches up", |_, world: &World| {
                world.current_table == 1 && world.learnt_epoch > 1
            }),
        ]
    }
}

#[test]
fn no_order_of_events_breaks_the_protocol() {
    let checker = Protocol { bug: None }.checker().threads(2).spawn_dfs().join();
    println!("{} states", checker.unique_state_count());
    checker.assert_properties();
}

#[test]
fn each_planted_bug_is_found() {
    for (bug, property) in [
        (Bug::BlindLeaseWrite, ONE_SENDER),
        (Bug::NoDeadline, ONE_SENDER),
        (Bug::UnfencedReschedule, EPOCHS_RISE),
        (Bug::ForgetRefusal, NO_LOCKOUT),
    ] {
        let found = stateright::HasDiscoveries::AnyOf([property].into());
        let checker = Protocol { bug: Some(bug) }.checker().finish_when(found).spawn_bfs().join();
        println!("{bug:?}: {:?}", checker.assert_any_discovery(property).into_actions());
    }
}
