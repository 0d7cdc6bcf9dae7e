//! One message on a bridge in memory, told as lines. It must run on paused time.

use std::sync::Arc;

use pontoon_core::Envelope;
use pontoon_core::port::lookup::Answer;
use pontoon_engine::Fate;
use pontoon_testkit::{Asked, TestBridge};
use serde::Serialize;

use super::narrated::Narrated;
use super::story::{Story, changes};
use crate::cli::Extend;
use crate::cli::exit::{Exit, Result};
use crate::cli::input::{Addressing, Events, Piece};
use crate::cli::local::{GivenAnswers, RouteFiles, offline_registry};

pub(crate) struct Trial {
    pub routes: RouteFiles,
    pub addressing: Addressing,
    pub answers: GivenAnswers,
}

#[derive(Serialize)]
pub(crate) struct Told {
    pub lines: Vec<String>,
    /// Whether some destination would get it, and none would refuse it.
    pub goes_through: bool,
}

impl Trial {
    /// `piece` is asked for only once the routes are known to be sound.
    pub async fn run(self, piece: impl FnOnce(&Events) -> Result<Piece>, extend: Extend) -> Result<Told> {
        let Self { routes, addressing, answers } = &self;
        let compiled = routes.compile_with_settings(extend).await?;
        answers.check(&compiled)?;
        let (config, stack, story) = (compiled.config.clone(), &routes.platform.stack, Story::default());
        let bridge = self.narrated_bridge(&story, extend).await?;
        let mut message = match piece(&Events::of(&config, extend))? {
            Piece::Request(posted) => addressing.request(*posted, bridge.envelope("").id, &compiled).await?,
            Piece::Body(body) => addressing.message(bridge.envelope(body), &config, stack)?,
            Piece::DeadLetter(message, route) => addressing.dead_letter(*message, route, &config, stack)?,
            Piece::Record(arrival) => match arrival.fault {
                Some(fault) => return Err(Exit::Failed.because(format!("the first record is {fault}"))),
                None => addressing.record(*arrival, &config, stack)?.message,
            },
        };
        message.envelope.sent_at = bridge.now();
        let route = config.routes.iter().find(|route| route.receiver.takes(&message));
        let route =
            route.ok_or_else(|| Exit::Usage.because("no route reads the event's source; name one with `--route`"))?;

        let mut lines = vec![format!("route {} ({})", route.id, route.delivery_mode)];
        lines.extend(changes(&Envelope::new("", "", bridge.now()), &message.envelope));
        let subject = story.beginning_with(&message.envelope);
        bridge.source().send(message);
        let settled = bridge.poll().await;
        bridge.drain().await;
        lines.extend(story.lines(&subject));
        self.tell_of_calls(&bridge, &mut lines);
        let dead_letters = bridge.dead_letters().await;
        for letter in dead_letters.iter().filter(|letter| letter.binding.is_some()) {
            let binding = letter.binding.as_deref().unwrap_or_default();
            lines.push(format!("binding {binding} would refuse it: {}: {}", letter.reason, letter.error));
        }
        for settlement in settled.values() {
            if !settlement.parts.is_empty() {
                lines.push(format!(
                    "parts: {}",
                    Vec::from_iter(settlement.parts.iter().map(Fate::to_string)).join(", ")
                ));
            }
            let why = settlement.fault.as_ref().map(|fault| format!(" ({fault})")).unwrap_or_default();
            lines.push(format!("outcome: {}{why}", settlement.fate));
        }
        Ok(Told { lines, goes_through: dead_letters.is_empty() && !bridge.destinations().accepted().is_empty() })
    }

    async fn narrated_bridge(&self, story: &Story, extend: Extend) -> Result<TestBridge> {
        let (narrating, observing, answers) = (story.clone(), story.clone(), self.answers.clone());
        let registry = offline_registry(extend).wrap_processors(move |id, kind, processor| {
            Arc::new(Narrated { title: format!("{id} ({kind})"), processor, story: narrating.clone() })
        });
        let builder = self.routes.test_bridge(registry).observer(Arc::new(move |tested| observing.note(tested)));
        let bridge = builder.build().await.map_err(|errors| Exit::Failed.because(errors))?;
        bridge.lookups().respond(move |asked| Some(Ok(answers.of(&asked.processor))));
        Ok(bridge)
    }

    fn tell_of_calls(&self, bridge: &TestBridge, lines: &mut Vec<String>) {
        for Asked { processor, key, .. } in bridge.lookups().asked() {
            let unanswered = self.answers.of(&processor) == Answer::NotAsked;
            let advice = if unanswered { "; no call was made, and `--answer` gives none" } else { "" };
            lines.push(format!("lookup {processor} would ask for `{key}`{advice}"));
        }
        for sent in bridge.destinations().accepted() {
            let part = sent.outgoing.envelope.part.iter().flat_map(|part| &part.places);
            let part = String::from_iter(part.map(|place| format!(" part {} of {}", place.number, place.of)));
            lines.push(format!("sender {} would send{part}", sent.sender));
            lines.extend(format!("{:#}", sent.request).lines().map(|line| format!("  {line}")));
        }
    }
}
