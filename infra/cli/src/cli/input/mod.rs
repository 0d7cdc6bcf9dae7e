//! Messages that a person supplies, made to look as they would at the route's source.

mod events;
mod exported;
mod feed;
mod file;
mod lines;
mod piece;
mod request;

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
pub(crate) use events::Events;
pub(crate) use feed::Feed;
pub(crate) use file::read;
pub(crate) use piece::Piece;
use pontoon_core::forwarding::SUBJECT;
use pontoon_core::mqtt::shared;
use pontoon_core::port::source::Arrival;
use pontoon_core::port::webhook::ADDRESS_PREFIX;
use pontoon_core::route::{Config, Route, Stack, addresses_of, is_fifo};
use pontoon_core::text::unknown;
use pontoon_core::{Envelope, Header, Message, meta};
use serde_json::json;

pub(crate) use self::exported::dead_letter;
use crate::cli::exit::{Exit, Result};

#[derive(Clone, Default, clap::Args)]
pub(crate) struct Addressing {
    /// The route to send to, whatever source an event names. Needed if there are several
    #[arg(long, value_name = "ID")]
    pub route: Option<String>,
    /// Set a header on every message; may be repeated
    #[arg(long = "header", value_name = "NAME=VALUE", value_parser = pair)]
    pub headers: Vec<(String, String)>,
    /// Set the subject, which for an `mqtt` receiver is the topic
    #[arg(long, value_name = "TEXT")]
    pub subject: Option<String>,
    /// Set the message group, or on a stream the key
    #[arg(long, value_name = "ID")]
    pub group: Option<String>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

/// What follows the account in an ARN, or all of a plain name.
pub(crate) fn resource_of(arn: &str) -> &str {
    arn.splitn(6, ':').nth(5).unwrap_or(arn)
}

impl Addressing {
    pub fn route<'c>(&self, config: &'c Config) -> Result<&'c Route> {
        let found = match (&self.route, &config.routes[..]) {
            (None, [only]) => Some(only),
            (named, routes) => routes.iter().find(|route| Some(&route.id) == named.as_ref()),
        };
        found.map(|route| &**route).ok_or_else(|| {
            let known: Vec<_> = config.routes.iter().map(|route| route.id.as_str()).collect();
            Exit::Usage.because(match &self.route {
                Some(id) => unknown("route", id, known),
                None => format!("name the route; `--route` takes one of: {}", known.join(", ")),
            })
        })
    }

    /// `envelope` as a producer or a device would have put it on the route's queue.
    pub fn message(&self, mut envelope: Envelope, config: &Config, stack: &Stack) -> Result<Message> {
        let receiver = &self.route(config)?.receiver;
        self.label(&mut envelope);
        if is_fifo(&receiver.queue.name) {
            envelope.group_id.get_or_insert_with(|| "default".into());
        }
        if let Some(filter) = receiver.topics.first() {
            let filter = shared(filter).map_or(&**filter, |(_, filter)| filter);
            envelope.subject.get_or_insert_with(|| filter.replace(['+', '#'], "local"));
            envelope.headers.remove(SUBJECT);
        }
        if let Some(address) = receiver.queue.address() {
            // Such a source gives its facts itself, so here a header stands for one.
            let facts = envelope.headers.extract_if(.., |name, _| meta::ALL.contains(&name.as_str()));
            envelope.meta.extend(facts.map(|(name, header)| (name, header.to_text().into_owned())));
            if address.starts_with(ADDRESS_PREFIX) {
                envelope.meta.entry(meta::WEBHOOK_DELIVERY_ID.into()).or_insert_with(|| envelope.id.clone());
            }
        } else if !receiver.topics.is_empty() {
            let topic = envelope.subject.take();
            let headers = std::mem::take(&mut envelope.headers);
            let properties = headers.iter().map(|(name, header)| BTreeMap::from([(name, header.to_text())]));
            let publish = json!({
                "receiver": receiver.id,
                "topic": topic,
                "data": BASE64_STANDARD.encode(&envelope.body),
                "user_properties": properties.collect::<Vec<_>>(),
            });
            envelope.body = publish.to_string().into();
        }
        Ok(Message { source: stack.queue_arn(&receiver.queue), envelope })
    }

    /// A record of an event, moved to the named route's queue if there is one.
    pub fn record(&self, mut arrival: Arrival, config: &Config, stack: &Stack) -> Result<Arrival> {
        self.label(&mut arrival.message.envelope);
        let located = |route: &Route| stack.queue_arn(&route.receiver.queue);
        let is_namesake = |route: &Route| {
            addresses_of(&arrival.message.source).any(|arn| resource_of(arn) == resource_of(&route.receiver.queue.name))
        };
        if self.route.is_some() {
            let route = self.route(config)?;
            arrival.message.source = located(route);
            if !route.receiver.takes(&arrival.message) {
                arrival.message = self.message(arrival.message.envelope, config, stack)?;
            }
        // There is no account here, so a queue or a stream is known by its name alone.
        } else if !config.routes.iter().any(|route| route.receiver.takes(&arrival.message))
            && let Some(route) = config.routes.iter().find(|route| is_namesake(route))
        {
            arrival.message.source = located(route);
        }
        Ok(arrival)
    }

    /// A dead letter's message, on the queue of its own route unless another is named.
    pub fn dead_letter(&self, mut message: Message, own: String, config: &Config, stack: &Stack) -> Result<Message> {
        // A lone route takes them all, which suits one that was renamed.
        let own = (config.routes.len() > 1).then_some(own);
        let addressing = Self { route: self.route.clone().or(own), ..self.clone() };
        let receiver = &addressing.route(config)?.receiver;
        message.source = stack.queue_arn(&receiver.queue);
        // One that came by MQTT is still in its topic rule's wrapper.
        if receiver.selector.is_some() && receiver.takes(&message) {
            self.label(&mut message.envelope);
            return Ok(message);
        }
        addressing.message(message.envelope, config, stack)
    }

    fn label(&self, envelope: &mut Envelope) {
        let subject = self.subject.iter().map(|subject| (SUBJECT.to_owned(), subject.clone()));
        envelope
            .headers
            .extend(self.headers.iter().cloned().chain(subject).map(|(name, text)| (name, Header::text(text))));
        envelope.subject = envelope.header_text(SUBJECT).map(Into::into).or(envelope.subject.take());
        envelope.group_id = self.group.clone().or(envelope.group_id.take());
    }
}
