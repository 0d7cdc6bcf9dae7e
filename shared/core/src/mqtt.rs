//! What holds for MQTT on any broker: how filters match, and how a publish becomes a message and back.

use std::collections::BTreeMap;

use crate::envelope::Envelope;
use crate::expr::Template;
use crate::fault::{Fault, Reason};
use crate::forwarding::SUBJECT;
use crate::headers::{Header, provenance};
use crate::port::sender::Outgoing;
use crate::port::subscriptions;

/// The group and the filter of a shared subscription, `$share/GROUP/FILTER`.
pub fn shared(filter: &str) -> Option<(&str, &str)> {
    let rest = filter.strip_prefix("$share/")?;
    Some(rest.split_once('/').unwrap_or((rest, "")))
}

/// Whether some topic matches both filters, as the standard has it: `a/#` matches `a` too. A topic is a filter too.
pub fn overlap(one: &str, other: &str) -> bool {
    fn forms(filter: &str) -> impl Iterator<Item = &str> {
        [filter].into_iter().chain(filter.strip_suffix("/#"))
    }
    let [one, other] = [one, other].map(|filter| shared(filter).map_or(filter, |(_, filter)| filter));
    forms(one).any(|ours| forms(other).any(|theirs| subscriptions::overlap(ours, theirs)))
}

/// What a publish says beside its payload.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Labels {
    pub topic: String,
    pub user_properties: Vec<(String, String)>,
    pub content_type: Option<String>,
    /// Only IoT Core tells who published.
    pub client_id: Option<String>,
}

impl Labels {
    pub fn new(topic: String, user_properties: Vec<(String, String)>) -> Self {
        Self { topic, user_properties, ..Self::default() }
    }

    /// Sets the subject and the headers of `envelope`.
    pub fn put_on(self, envelope: &mut Envelope) {
        envelope.subject = Some(self.topic);
        let mut properties = BTreeMap::<String, Vec<String>>::new();
        for (name, value) in self.user_properties {
            // The topic travels on under this name, and a device must not claim one that it may not use.
            let name = if name.eq_ignore_ascii_case(SUBJECT) { provenance::MQTT_SUBJECT.into() } else { name };
            properties.entry(name).or_default().push(value);
        }
        for (name, values) in properties {
            let header = <[String; 1]>::try_from(values).map_or_else(Header::list, |[value]| Header::text(value));
            envelope.headers.insert(name, header);
        }
        // A device must not pose as another, even where header names ignore case, as in HTTP.
        for (name, value) in
            [(provenance::MQTT_CLIENT_ID, self.client_id), (provenance::MQTT_CONTENT_TYPE, self.content_type)]
        {
            envelope.headers.retain(|other, _| !other.eq_ignore_ascii_case(name));
            let value = value.filter(|value| !value.is_empty());
            envelope.headers.extend(value.map(|value| (name.to_owned(), Header::text(value))));
        }
    }
}

/// One broker's rules for a topic that is published to. An error follows the words "the topic".
pub type TopicCheck = fn(&str) -> Result<(), &'static str>;

/// Checks at load as much of a topic as its template shows.
pub fn check_template(template: &Template, check: TopicCheck) -> Result<(), String> {
    check(&template.with_placeholder("x")).map_err(|flaw| format!("the topic `{template}` {flaw}"))
}

/// Where `outgoing` is published: its address, else `default`, else its subject.
pub fn topic_of(outgoing: &Outgoing, default: Option<&Template>, check: TopicCheck) -> Result<String, Fault> {
    let checked = |topic: String| check(&topic).map(|()| topic);
    let topic = match (&outgoing.address, default, &outgoing.envelope.subject) {
        (Some(address), ..) => checked(address.to_string()),
        (None, Some(template), _) => checked(template.address(&outgoing.envelope)?.to_string()),
        // A topic that the message chose may not reach the broker's own.
        (None, None, Some(subject)) if subject.starts_with('$') => Err("comes from the subject and begins with `$`"),
        (None, None, Some(subject)) => checked(subject.clone()),
        (None, None, None) => Err("is missing: there is no `address`, no `default_topic` and no subject"),
    };
    topic.map_err(|flaw| Fault::poison(Reason::INVALID_ADDRESS, format!("the topic {flaw}")))
}

/// Refuses a retained publish that would do harm.
pub fn check_retained(payload: &[u8]) -> Result<(), Fault> {
    if payload.is_empty() {
        return Err(Fault::poison(Reason::INVALID_BODY, "an empty body would delete the topic's retained message"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::overlap;

    #[test]
    fn filters_match_as_the_standard_says() {
        for (filter, topic) in
            [("a/#", "a"), ("a/#", "a/b/c"), ("+/b", "/b"), ("$share/g/a/+", "a/b"), ("a/+/#", "a/#")]
        {
            assert!(overlap(filter, topic) && overlap(topic, filter), "{filter} {topic}");
        }
        for (filter, topic) in [("a/+", "a"), ("a/#", "ab"), ("#", "$SYS/load"), ("$share/g/#", "$SYS/load")] {
            assert!(!overlap(filter, topic) && !overlap(topic, filter), "{filter} {topic}");
        }
    }
}
