//! Chooses a message's bindings.

use std::collections::BTreeMap;

use super::{Binding, DispatchMode, Route};
use crate::envelope::Envelope;
use crate::expr::Condition;
use crate::fault::{Fault, Reason};
use crate::headers::Header;

#[derive(Clone, Debug, Default)]
pub struct Resolver {
    pub selection: Selection,
    /// Used when the selection is empty.
    pub default_binding: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub enum Selection {
    #[default]
    All,
    /// Nothing but the default binding.
    Static,
    Rules(Vec<Rule>),
    HeaderMap {
        header: String,
        bindings: BTreeMap<String, String>,
    },
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub binding: String,
    pub conditions: Vec<Condition>,
}

impl Route {
    /// The bindings for `envelope`, each once: the first match, or every match under `fan_out`.
    pub fn resolve(&self, envelope: &Envelope) -> Result<Vec<&Binding>, Fault> {
        let wanted = match self.dispatch_mode {
            DispatchMode::Single => 1,
            DispatchMode::FanOut => usize::MAX,
        };
        let mut ids: Vec<&String> = match &self.resolver.selection {
            Selection::All => self.bindings.iter().map(|binding| &binding.id).take(wanted).collect(),
            Selection::Static => Vec::new(),
            Selection::Rules(rules) => {
                let matching = rules.iter().filter(|rule| Condition::all_hold(&rule.conditions, envelope));
                matching.map(|rule| &rule.binding).take(wanted).collect()
            }
            Selection::HeaderMap { header, bindings } => {
                let written = envelope.header_over_meta(header).and_then(Header::as_text);
                let value = written.or_else(|| envelope.meta.get(header).map(String::as_str));
                value.and_then(|value| bindings.get(value)).into_iter().collect()
            }
        };
        if ids.is_empty() {
            ids.extend(&self.resolver.default_binding);
        }
        let chosen: Vec<_> = self.bindings.iter().filter(|binding| ids.contains(&&binding.id)).collect();
        if chosen.is_empty() {
            return Err(Fault::poison(
                Reason::NO_MATCH,
                "the resolver matched no binding and has no `default_binding`",
            ));
        }
        Ok(chosen)
    }
}
