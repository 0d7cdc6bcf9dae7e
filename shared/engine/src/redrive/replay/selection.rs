//! Which archived messages a replay's filter takes.

use pontoon_core::expr::Condition;
use pontoon_core::route::Route;

use crate::archive::{Block, Choice, Entry, Sought};
use crate::redrive::{Error, Serving};

pub(super) struct Selection<'a> {
    serving: Serving<'a>,
    route: &'a Route,
    pub sought: Option<Sought>,
    condition: Option<Condition>,
}

impl<'a> Selection<'a> {
    pub fn new(serving: &Serving<'a>, route: &'a Route) -> Result<Self, Error> {
        let filter = &serving.request.filter;
        let condition = filter.condition.as_ref().map(|json| serde_json::from_str(&json.to_string())).transpose();
        let condition = condition.map_err(|error| Error::Invalid(format!("`filter.condition` is wrong: {error}")))?;
        Ok(Self { serving: *serving, route, sought: filter.sought()?, condition })
    }

    pub fn choose(&self, entry: &Entry, block: Block) -> Choice {
        let Serving { bridge, active, request, .. } = self.serving;
        let is_selected = self.sought.as_ref().is_none_or(|sought| sought.matches(&entry.id, &entry.keys))
            && request
                .filter
                .outcomes
                .as_ref()
                .is_none_or(|wanted| entry.settled.is_some_and(|it| wanted.contains(&it)));
        let Some(message) = entry.message.as_ref().filter(|_| is_selected) else { return Choice::Unwanted };
        if let Some(condition) = &self.condition {
            let envelope = bridge.envelope_to_search(active, self.route, message);
            let (holds, reading) = (condition.holds(&envelope), envelope.reading());
            match (reading.end_step().is_ok(), holds) {
                (true, true) => {}
                (true, false) if reading.doubt().is_none() => return Choice::Unwanted,
                _ => return Choice::Unreadable,
            }
        }
        Choice::Wanted { block, bytes: message.envelope.size() }
    }
}
