//! Registered types behind one trait, so that types with different options can share a map.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use pontoon_core::access::{Grant, Presence};
use pontoon_core::extension::{ProcessorType, ReceiverType, SenderType, SessionType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::broker::Broker;
use pontoon_core::port::sender::Sender;
use pontoon_core::port::source::Records;
use pontoon_core::route::{Intake, Stack};
use pontoon_core::{Processor, Timestamp};

use crate::read::{Cursor, key_names};

type Wrap<T> = Arc<dyn Fn(&str, &str, Arc<T>) -> Arc<T> + Send + Sync>;

/// The types that build a `T`, by name.
pub(crate) struct Types<T: ?Sized> {
    pub builders: BTreeMap<&'static str, Arc<dyn Builder<T>>>,
    /// For the entries that have a `session_id`.
    pub in_session: BTreeMap<&'static str, Arc<dyn Builder<T>>>,
    pub(super) wraps: Vec<Wrap<T>>,
}

impl<T: ?Sized> Types<T> {
    pub fn wrap(&self, id: &str, kind: &str, built: Arc<T>) -> Arc<T> {
        self.wraps.iter().fold(built, |inner, wrap| wrap(id, kind, inner))
    }

    pub(super) async fn probe(&self, resource: &Grant, stack: &Stack) -> Option<Presence> {
        for builder in self.builders.values() {
            if let Some(presence) = builder.probe(resource, stack).await {
                return Some(presence);
            }
        }
        None
    }
}

impl<T: ?Sized> Default for Types<T> {
    fn default() -> Self {
        Self { builders: BTreeMap::new(), in_session: BTreeMap::new(), wraps: Vec::new() }
    }
}

impl<T: ?Sized> Clone for Types<T> {
    fn clone(&self) -> Self {
        Self { builders: self.builders.clone(), in_session: self.in_session.clone(), wraps: self.wraps.clone() }
    }
}

/// A registered type, with the type of its options hidden.
#[async_trait]
pub(crate) trait Builder<T: ?Sized>: Send + Sync {
    /// Nothing if the options are not a plain struct.
    fn option_keys(&self) -> Option<&'static [&'static str]>;

    fn options_schema(&self) -> Option<OptionsSchema>;

    fn probe<'a>(&'a self, _resource: &'a Grant, _stack: &'a Stack) -> BoxFuture<'a, Option<Presence>> {
        Box::pin(async { None })
    }

    fn read_event<'a>(&self, _json: &'a str, _now: Timestamp) -> Option<Records<'a>> {
        None
    }

    /// Nothing if the options cannot be read.
    async fn read_and_build(&self, options: &Cursor<'_>, setup: Setup<'_>) -> Option<Result<Arc<T>, SetupError>>;
}

macro_rules! builds {
    ($kind:ident, $built:ty, { $($own_method:item)? }) => {
        #[async_trait]
        impl<K: $kind> Builder<$built> for K {
            fn option_keys(&self) -> Option<&'static [&'static str]> {
                key_names::<K::Options>()
            }

            fn options_schema(&self) -> Option<OptionsSchema> {
                $kind::options_schema(self)
            }

            $($own_method)?

            async fn read_and_build(
                &self,
                options: &Cursor<'_>,
                setup: Setup<'_>,
            ) -> Option<Result<Arc<$built>, SetupError>> {
                let options = Cursor { sizes_by_name: $kind::options_schema(self).is_none(), ..options.clone() };
                Some(self.build(options.read()?, setup).await)
            }
        }
    };
}

builds!(SessionType, dyn Broker, {});
builds!(ReceiverType, Intake, {
    fn read_event<'a>(&self, json: &'a str, now: Timestamp) -> Option<Records<'a>> {
        ReceiverType::read_event(self, json, now)
    }
});
builds!(ProcessorType, dyn Processor, {
    fn probe<'a>(&'a self, resource: &'a Grant, stack: &'a Stack) -> BoxFuture<'a, Option<Presence>> {
        ProcessorType::probe(self, resource, stack)
    }
});
builds!(SenderType, dyn Sender, {
    fn probe<'a>(&'a self, resource: &'a Grant, stack: &'a Stack) -> BoxFuture<'a, Option<Presence>> {
        SenderType::probe(self, resource, stack)
    }
});
