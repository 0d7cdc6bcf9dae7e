//! A private field can take these traits away, with no change to any signature.

use std::panic::{RefUnwindSafe, UnwindSafe};

use pontoon::port::dead_letters::DeadLetter;
use pontoon::port::outbox::Record;
use pontoon::port::sender::Outgoing;
use pontoon::port::source::Arrival;
use pontoon::testkit::Attempt;
use pontoon::{Envelope, Fault, Message};

const fn plain_data<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}

const _: () = plain_data::<(Envelope, Message, Fault, Arrival, Outgoing, Record, DeadLetter, Attempt)>();
