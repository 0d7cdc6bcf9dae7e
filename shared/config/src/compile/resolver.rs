//! A route's `resolver`, written or implied.

use pontoon_core::route::{DispatchMode, Resolver, Rule, Selection};

use crate::keys;
use crate::read::{Cursor, Table, every};
use crate::report::{listed, quoted};

/// What a resolver chooses from.
pub(super) struct Choices<'c> {
    pub bindings: &'c [&'c str],
    /// The bindings that processors send to; unknown if one of those is faulty.
    pub routed: Option<&'c [&'c str]>,
    pub mode: Option<DispatchMode>,
}

impl Choices<'_> {
    /// `at` is the route's `resolver`, which may be left out.
    pub fn resolver(&self, at: &Cursor<'_>) -> Option<Resolver> {
        if at.is_null() {
            return self.implied(at);
        }
        let keys = at.table(keys::of::<keys::Resolver>())?;
        let mut default_binding = keys.get("default_binding").and_then(|id| self.binding(id));
        let kind = keys.required("type")?.one_of("resolver type", keys::Resolver::TYPES)?;
        for (key, owner) in [("rules", "rules"), ("header_key", "header_map"), ("header_map", "header_map")] {
            if let Some(foreign) = keys.get(key).filter(|_| kind != owner) {
                foreign.fault(format!("only a resolver of `type: {owner}` takes this key"));
            }
        }
        let selection = match kind {
            "rules" if keys.get("default_binding").is_some() => self.rules(&keys.or_null("rules"))?,
            "rules" => self.rules(keys.required("rules")?)?,
            "header_map" => self.header_map(&keys)?,
            "all" if self.mode == Some(DispatchMode::Single) && self.bindings.len() > 1 => {
                return at.refuse("sending to `all` of several bindings needs `dispatch_mode: fan_out`");
            }
            "all" => Selection::All,
            _ => {
                default_binding = default_binding.or_else(|| self.bindings.first().map(|first| first.to_string()));
                Selection::Static
            }
        };
        let resolver = Resolver { selection, default_binding };
        self.warn_of_unreachable(&resolver, at);
        Some(resolver)
    }

    fn implied(&self, at: &Cursor<'_>) -> Option<Resolver> {
        if self.mode? == DispatchMode::FanOut || self.bindings.len() <= 1 {
            return Some(Resolver::default());
        }
        let routed = self.routed?;
        let default_binding = match self.bindings.iter().filter(|id| !routed.contains(id)).collect::<Vec<_>>()[..] {
            [] => {
                at.warn("a message that no processor routes has no binding, and so is a dead letter");
                None
            }
            [only] => Some(only.to_string()),
            _ => {
                return at.refuse(
                    "`dispatch_mode: single` with several bindings needs a `resolver`; to send to all of them, write \
                     `dispatch_mode: fan_out` and `delivery_mode: shared_outbox`",
                );
            }
        };
        Some(Resolver { selection: Selection::Static, default_binding })
    }

    fn rules(&self, list: &Cursor<'_>) -> Option<Selection> {
        let rule = |item: &Cursor<'_>| {
            let keys = item.table(keys::of::<keys::Rule>())?;
            let binding = keys.required("binding_id").and_then(|id| self.binding(id));
            Some(Rule { conditions: keys.read_or("match", Vec::new())?, binding: binding? })
        };
        every(list.items()?.iter().map(rule)).map(Selection::Rules)
    }

    fn header_map(&self, keys: &Table<'_>) -> Option<Selection> {
        let header = keys.required("header_key").and_then(Cursor::text);
        let entries = keys.required("header_map")?.entries()?;
        let bindings = every(entries.iter().map(|(value, id)| Some((value.to_string(), self.binding(id)?))))?;
        let header = header?.trim();
        let header = header.strip_prefix("header.").unwrap_or(header);
        if header.is_empty() || header.starts_with('$') {
            return keys.or_null("header_key").refuse("must be a header's name; `type: rules` can match other fields");
        }
        Some(Selection::HeaderMap { header: header.into(), bindings: bindings.into_iter().collect() })
    }

    fn binding(&self, reference: &Cursor<'_>) -> Option<String> {
        let id = reference.text()?;
        if self.bindings.contains(&id) { Some(id.into()) } else { reference.refuse(self.lacks(id)) }
    }

    pub fn lacks(&self, id: &str) -> String {
        format!(
            "{} is not among the route's `bindings`, which are {}",
            quoted(id),
            listed(self.bindings.iter().copied())
        )
    }

    fn warn_of_unreachable(&self, resolver: &Resolver, at: &Cursor<'_>) {
        let mut chosen: Vec<&str> = match &resolver.selection {
            Selection::All => return,
            Selection::Static => Vec::new(),
            Selection::Rules(rules) => rules.iter().map(|rule| rule.binding.as_str()).collect(),
            Selection::HeaderMap { bindings, .. } => bindings.values().map(String::as_str).collect(),
        };
        chosen.extend(resolver.default_binding.as_deref());
        chosen.extend(self.routed.unwrap_or_default());
        for id in self.bindings.iter().filter(|id| !chosen.contains(id)) {
            at.warn(format!("nothing chooses the binding {}", quoted(id)));
        }
    }
}
