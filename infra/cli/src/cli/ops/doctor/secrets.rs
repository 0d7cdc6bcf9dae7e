//! Whether the secrets that the routes' parts name are there, and fit for use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pontoon_core::port::config::Compiled;
use pontoon_core::route::Route;

use crate::cli::exit::Failure;
use crate::cli::ops::deployment::Deployment;
use crate::cli::ops::findings::Findings;
use crate::cli::routes::{destination, processors, subscribers};

pub(in crate::cli::ops) async fn check(
    deployment: &Deployment,
    routes: &[Arc<Route>],
    compiled: &Compiled,
    findings: &mut Findings,
) {
    let (mut users, mut senders) = (BTreeMap::<String, BTreeSet<&str>>::new(), BTreeMap::new());
    for (route, subscriber) in subscribers(routes) {
        senders.insert(&subscriber.sender_id, &subscriber.sender);
        for secret in destination(subscriber).secrets {
            users.entry(secret).or_default().insert(&route.id);
        }
    }
    for (route, processor) in processors(routes, compiled) {
        processor.secrets().into_iter().for_each(|secret| _ = users.entry(secret).or_default().insert(&route.id));
    }
    for route in routes {
        let address = &route.receiver.queue.name;
        let of_session = compiled.sessions.iter().filter(|it| it.address() == *address).map(|it| it.broker.secrets());
        let secrets = of_session.chain(compiled.webhooks.get(address).map(|webhook| webhook.secrets())).flatten();
        secrets.for_each(|secret| _ = users.entry(secret).or_default().insert(&route.id));
    }
    for (id, sender) in senders {
        for problem in sender.examine().await {
            findings.warning("sender", id, problem, "change the sender's options or its secret");
        }
    }
    if users.is_empty() {
        return;
    }
    let listed = deployment.ssm.secrets().await.map_err(Failure::unavailable);
    let Some(listed) = findings.checked("the secrets", listed) else { return };
    for (name, routes) in users.into_iter().filter(|(name, _)| !listed.contains(name)) {
        let (parameter, routes) = (deployment.ssm.secret_parameter(&name), Vec::from_iter(routes).join(", "));
        let problem = format!("no such SecureString exists, so these routes cannot work: {routes}");
        let fix = format!("aws ssm put-parameter --type SecureString --name {parameter} --value file://FILE");
        findings.error("secret_missing", &parameter, problem, fix);
    }
}
