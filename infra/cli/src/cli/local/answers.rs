//! `--answer`: what a preview's look-ups find, since a preview makes no call.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::Fault;
use pontoon_core::expr::{describe_damage, parse_body};
use pontoon_core::port::config::Compiled;
use pontoon_core::port::lookup::{Answer, Answers};
use pontoon_core::text::unknown;

use crate::cli::exit::{Exit, Result};
use crate::cli::routes::processors;
use crate::cli::terminal::warn;

#[derive(Clone, Default, clap::Args)]
pub(crate) struct GivenAnswers {
    /// What the `lookup` with this id finds, whatever its key; `null` is nothing
    #[arg(long = "answer", value_name = "ID=JSON", value_parser = read)]
    answers: Vec<(String, String)>,
    /// The look-ups that have been warned of.
    #[arg(skip)]
    unanswered: Arc<Mutex<BTreeSet<String>>>,
}

fn read(text: &str) -> Result<(String, String), String> {
    let (id, json) = text.split_once('=').ok_or("write the processor's id, `=`, and JSON")?;
    parse_body(json.as_bytes()).map_err(|_| format!("the answer {}", describe_damage(json.as_bytes())))?;
    Ok((id.trim().into(), json.into()))
}

impl GivenAnswers {
    pub fn check(&self, compiled: &Compiled) -> Result<()> {
        let known = Vec::from_iter(processors(&compiled.config.routes, compiled).map(|(_, it)| it.name()));
        match self.answers.iter().find(|(id, _)| !known.contains(&id.as_str())) {
            Some((id, _)) => Err(Exit::Usage.because(format!("--answer: {}", unknown("processor", id, known)))),
            None => Ok(()),
        }
    }

    pub fn of(&self, processor: &str) -> Answer {
        let given = self.answers.iter().rfind(|(id, _)| id == processor);
        given.map_or(Answer::NotAsked, |(_, json)| Answer::Found(json.clone().into()))
    }
}

#[async_trait]
impl Answers for GivenAnswers {
    async fn answer(&self, processor: &str, _: &str) -> Result<Answer, Fault> {
        let answer = self.of(processor);
        if answer == Answer::NotAsked && self.unanswered.lock().insert(processor.into()) {
            warn(format!(
                "a preview makes no call, so messages go on without the answer of `{processor}`; \
                 give one with `--answer '{processor}=JSON'`"
            ));
        }
        Ok(answer)
    }
}
