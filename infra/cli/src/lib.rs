//! Pontoon as a library: add a receiver, processor, sender or store type of your own, and build the three
//! Lambda functions and the command line with it. `docs/extending.md` walks through a whole example.
//!
//! | To | Use |
//! |---|---|
//! | Add a receiver | [`ReceiverType`] and [`Intake`], with [`port::source`] for a stream or [`port::webhook`] |
//! | Add a processor | [`ProcessorType`] and [`Processor`], with [`expr`] to read a message |
//! | Add a sender | [`SenderType`] and [`port::sender::Sender`], with [`batch`] and [`forwarding`] |
//! | Add a store | [`StoreType`] and the stores' [`port`]s |
//! | Describe options | [`OptionsSchema`], and [`Period`], [`Size`] and [`OneOrMore`] as their values |
//! | Tell `attach` and `doctor` what it needs | [`Grant`] and [`Presence`] |
//! | Run it | [`ingress`], [`drainer`], [`redrive`] and `cli`, each given a function that adds to the [`Registry`] |
//! | Test it | `testkit` |
//!
//! This file is the whole public surface. What it hides from the documentation is Pontoon's own plumbing: it keeps
//! working, because it was once released, but it is nothing to build on.

pub use pontoon_config::{OneOrMore, Registry, Setting};
pub use pontoon_core::access::{Grant, Presence};
pub use pontoon_core::extension::{ProcessorType, Reach, ReceiverType, SenderType, Setup, SetupError, StoreType};
pub use pontoon_core::json_schema::OptionsSchema;
pub use pontoon_core::pool::Share;
pub use pontoon_core::route::{Intake, QueueOptions, QueueRef, Stack, StackQueue, Unwrap};
pub use pontoon_core::time::SystemClock;
pub use pontoon_core::{
    Bytes, Class, Clock, Context, Entropy, Envelope, Fault, Header, Headers, Message, Next, Offset, Outcome, Period,
    Processor, Reason, Size, Timestamp, async_trait, batch, forwarding, part,
};
pub use pontoon_lambda::{drainer, ingress, redrive};
#[cfg(feature = "testkit")]
pub use pontoon_testkit as testkit;
pub use schemars;
pub use serde;
pub use serde_json;

#[doc(hidden)]
pub use pontoon_config::PayloadFetcher;
#[doc(hidden)]
pub use pontoon_core::{chain::Dispatch, pool, route};

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
pub use cli::cli;

/// The small languages of a route file, as options and as ways to read a message.
pub mod expr {
    pub use pontoon_core::expr::{
        Address, Budget, Condition, Doubt, Field, Held, Jq, Json, JsonPath, Observer, OnUnreadable, Operator, Raw,
        Reading, Template, Tested, TooCostly, Value, parse_body,
    };
    #[doc(hidden)]
    pub use pontoon_core::expr::{
        Index, Kind, Member, Node, Regex, decimal, describe_damage, instant, list_members, list_members_within,
        members, parse_tree, threshold_slip, without_bom,
    };
}

/// What the handlers need from the outside world.
///
/// Two rules hold for every port. A call that returns `Ok` has taken durable effect. A call that fails, or whose
/// future is dropped, may or may not have, so every call is safe to repeat.
pub mod port {
    pub use pontoon_core::fencing;
    #[doc(hidden)]
    pub use pontoon_core::port::subscriptions;
    pub use pontoon_core::port::{archive, dead_letters, lookup, outbox, sender, source, state, store, webhook};

    /// Route documents, and the schemas and secrets that they refer to.
    pub mod config {
        #[doc(hidden)]
        pub use pontoon_core::port::config::{
            CompileError, Compiled, Compiler, ConfigSource, Found, OWNERS_FOLDER, SCHEMAS_FOLDER, owner_of,
        };
        pub use pontoon_core::port::config::{Document, Resources, Secret};
    }
}
