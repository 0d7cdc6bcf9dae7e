//! Hints for a filter that matched nothing, such as that it names a route, binding or reason that does not exist.

use pontoon_core::Reason;
use pontoon_core::port::dead_letters::UNROUTED;
use pontoon_core::port::store::StoreError;
use pontoon_core::text::unknown;

use super::Serving;
use super::scan::Scan;
use crate::troubles::NO_BINDING;

impl Serving<'_> {
    pub(super) async fn hints(&self, scan: &Scan<'_>) -> Result<Vec<String>, StoreError> {
        let (filter, config) = (&self.request.filter, &self.active.config);
        let stored = if filter.route.is_some() { config.stores.dead_letters.routes().await? } else { Vec::new() };
        let routes = config.routes.iter().map(|route| &route.id).chain(&stored).map(String::as_str).chain([UNROUTED]);
        let chosen = config.routes.iter().filter(|route| filter.route.as_ref().is_none_or(|id| *id == route.id));
        let bindings = chosen.flat_map(|route| &route.bindings).map(|binding| &binding.id).chain(&scan.bindings_met);
        let reasons =
            Reason::BUILT_IN.iter().map(|(reason, _)| *reason).chain(scan.reasons_met.iter().map(Reason::as_str));

        let hint = |noun, written: &Option<String>, known: Vec<&str>| {
            written.as_deref().filter(|written| !known.contains(written)).map(|written| unknown(noun, written, known))
        };
        let of_route = hint("route", &filter.route, routes.collect());
        let of_binding = hint(
            "binding",
            &filter.binding.clone().filter(|it| it != NO_BINDING),
            bindings.map(String::as_str).collect(),
        );
        let of_binding = of_binding.map(|hint| match &filter.route {
            Some(route) => format!("in the route `{route}`, {hint}"),
            None => hint,
        });
        let of_reason = hint("reason", &filter.reason, reasons.collect());
        let mut hints: Vec<_> = of_route.or(of_binding).into_iter().chain(of_reason).collect();
        if hints.is_empty() && filter.ids.is_some() {
            hints.push("no dead letter matches by id; that is the id that `list` gives, and not the message's".into());
        }
        Ok(hints)
    }
}
