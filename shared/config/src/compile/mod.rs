//! From trees to a config. A part with a fault is left out and the rest is still checked; the
//! report then refuses the whole, so a default that stands in for a faulty value never runs.

mod archive;
mod bindings;
mod catalog;
mod chains;
mod loops;
mod outline;
mod parts;
mod policy;
mod readers;
mod receivers;
mod resolver;
mod routes;
mod schemas;
mod sender_limits;
mod sessions;
mod store_cache;
mod store_options;
mod stores;
mod topics;

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::port::config::{CompileError, Compiled, Compiler, Document};
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::route::Config;
use pontoon_core::text::printable;

use self::outline::Outline;
use self::parts::{Form, Workshop};
use self::routes::Definitions;
use self::schemas::Schemas;
use self::store_cache::StoreCache;
use self::stores::StorePlan;
use crate::read::Cursor;
use crate::report::{Report, quoted};
use crate::tree::Parser;
use crate::{Platform, Registry, keys, slips, vars};

/// Compiles route documents for one platform. Keep it across reloads: it holds the open stores.
pub struct RouteCompiler {
    registry: Registry,
    platform: Platform,
    stores: StoreCache,
}

impl RouteCompiler {
    pub fn new(registry: Registry, platform: Platform) -> Self {
        Self { registry, platform, stores: StoreCache::default() }
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    async fn build(&self, outline: Outline<'_>, documents: &[Document], report: &Report) -> Option<Compiled> {
        let (registry, stack) = (&self.registry, &self.platform.stack);
        let schemas = Schemas::before(&self.platform.resources, documents);
        let workshop = Workshop { answers: registry.answers.as_ref(), stack, schemas: &schemas, sessions: None };
        let of_session = Form::new(keys::of::<keys::Session>(), "transport");
        let sessions = sessions::read(workshop.build(outline.sessions, of_session, &registry.sessions).await);
        let workshop = Workshop { sessions: Some(&sessions), ..workshop };
        let of_receiver = Form {
            common_options: keys::of::<keys::CommonReceiverOptions>(),
            ..Form::new(keys::of::<keys::Receiver>(), "transport")
        };
        let (intakes, senders, processors) = futures::join!(
            workshop.build(outline.receivers, of_receiver, &registry.receivers),
            workshop.build(outline.senders, Form::new(keys::of::<keys::Sender>(), "transport"), &registry.senders),
            workshop.build(outline.processors, Form::new(keys::of::<keys::Processor>(), "type"), &registry.processors),
        );
        bindings::check_senders(&senders, stack);
        let limits = senders.values().map(|(_, sender)| (sender.id.to_owned(), sender_limits::read(&sender.keys)));
        let definitions = Definitions {
            sender_limits: limits.collect(),
            receivers: intakes.map(|intake| receivers::read(&intake, registry)),
            bindings: outline.bindings.define(keys::of::<keys::Binding>(), |entry| {
                entry.keys.get("session_id").inspect(|id| _ = sessions.find(id));
                bindings::read(entry, &senders, stack)
            }),
            senders,
            processors,
            stack,
        };
        let routes = routes::read_all(outline.routes, &definitions);
        loops::check(&routes);
        loops::warn_of_namesakes(&routes, stack);
        let settings = routes.iter().map(|wired| (wired.route.id.clone(), wired.settings.clone())).collect();
        let binding_processors = routes.iter().map(|it| (it.route.id.clone(), it.binding_processors.clone())).collect();
        let webhooks = routes.iter().filter_map(|it| Some((it.route.receiver.queue.name.clone(), it.webhook.clone()?)));
        let (webhooks, subscribed) = (webhooks.collect(), sessions::subscribe(&sessions, &routes));
        let plan = StorePlan::read(&outline.stores, &outline.start, &routes, registry, &self.platform)?;
        let routes: Vec<_> = routes.into_iter().map(|wired| Arc::new(wired.route)).collect();
        // Opening a store may create a file, which a refused config must not leave behind.
        if report.error().is_some() {
            return None;
        }
        let stores = plan.specs();
        let (store_grants, archive) = (plan.grants(stack), plan.open_archive(&self.stores)?);
        let mut compiled =
            Compiled::from(Config { routes, stores: plan.open(&self.stores)?, warnings: report.warnings() });
        (compiled.settings, compiled.stores, compiled.sender_limits) = (settings, stores, definitions.sender_limits);
        (compiled.store_grants, compiled.binding_processors) = (store_grants, binding_processors);
        (compiled.archive, compiled.sessions, compiled.webhooks) = (archive, subscribed, webhooks);
        Some(compiled)
    }
}

#[async_trait]
impl Compiler for RouteCompiler {
    async fn compile(&self, documents: &[Document]) -> Result<Config, CompileError> {
        Ok(self.compile_with_settings(documents).await?.config)
    }

    async fn compile_with_settings(&self, documents: &[Document]) -> Result<Compiled, CompileError> {
        let report = Report::default();
        let mut parser = Parser::new(&report);
        let route_documents = documents.iter().filter(|document| document.schema.is_none());
        let trees: Vec<_> = route_documents.map(|document| (document.name.as_str(), parser.parse(document))).collect();
        let all_parsed = trees.iter().all(|(_, roots)| roots.is_some());
        let written = trees.iter().flat_map(|(name, roots)| roots.iter().flatten().map(|root| (*name, root)));
        let filled = vars::fill(&written.collect::<Vec<_>>(), &report);
        let roots = filled.iter().map(|(name, root)| Cursor::root(name, root, &report)).filter(|root| !root.is_null());
        let config = match Outline::join(roots.inspect(slips::in_document).collect(), all_parsed) {
            Some(outline) => self.build(outline, documents, &report).await,
            None => None,
        };
        config.ok_or_else(|| {
            report.error().unwrap_or_else(|| {
                let place = trees.first().map(|(name, _)| format!("{}:1: ", printable(name))).unwrap_or_default();
                let needed = "a config needs `receivers`, `senders` and `routes`";
                CompileError::Refused(vec![format!("{place}there are no route documents, or all are empty; {needed}")])
            })
        })
    }

    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        let unknown = || StoreError::Broken(printable(&format!("this build has no store type {}", quoted(&spec.kind))));
        let kind = self.registry.stores.get(spec.kind.as_str()).ok_or_else(unknown)?.wrapped.clone();
        self.stores.outboxes.get_or_open(spec, || kind.open_outbox(spec))
    }
}
