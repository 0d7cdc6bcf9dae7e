//! One message of the input, in whichever form it was written.

use pontoon_core::Message;
use pontoon_core::port::source::Arrival;
use pontoon_lambda::Posted;

pub(crate) enum Piece {
    Body(Vec<u8>),
    Record(Box<Arrival>),
    Request(Box<Posted>),
    /// A dead letter's message as it arrived, and the id of its route.
    DeadLetter(Box<Message>, String),
}

impl Piece {
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Body(body) => body.len(),
            Self::Record(arrival) => arrival.message.envelope.size(),
            Self::Request(posted) => posted.request.body.len(),
            Self::DeadLetter(message, _) => message.envelope.size(),
        }
    }
}
