//! `pontoon check`: whether route files are sound, and what a stack needs in order to run them.

use std::path::PathBuf;

use pontoon_core::port::config::Compiled;
use pontoon_core::route::Stack;
use serde_json::{Value, json};

use crate::cli::Extend;
use crate::cli::documents::Reading;
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::local::RouteFiles;
use crate::cli::needs::{DESTINATIONS, SOURCES, foreign_sources, streams, to_be_listed, too_long, webhooks_parameter};
use crate::cli::ops::{Needs, StackOptions};
use crate::cli::terminal::{counted, json_line, note, say, warn, write_out};

#[derive(clap::Args)]
pub(crate) struct Check {
    /// Route files, or folders of them; together they are one config
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    /// Print the parameters as this deployed stack needs them. Without it, nothing is called
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    /// The AWS profile
    #[arg(long, value_name = "NAME", requires = "stack")]
    profile: Option<String>,
    /// The AWS region
    #[arg(long, requires = "stack")]
    region: Option<String>,
}

/// What was found, up to any failure.
#[derive(Default)]
struct Checked {
    routes: Vec<String>,
    warnings: Vec<String>,
    /// The template's parameters that the routes need, each with its value.
    parameters: Vec<(&'static str, String)>,
    notes: Vec<String>,
}

impl Check {
    pub async fn run(self, extend: Extend) -> Result {
        let mut checked = Checked::default();
        let result = self.check(extend, &mut checked).await;
        if self.json {
            write_out(&(json_line(&checked.to_json(result.as_ref().err())) + "\n"))?;
            return Ok(result.map_or_else(|failure| failure.exit, |()| Exit::Done));
        }
        let Checked { routes, warnings, parameters, notes } = checked;
        warnings.iter().for_each(warn);
        result?;
        say(format_args!("ok: {}, {}", counted(routes.len(), "route"), counted(warnings.len(), "warning")))?;
        parameters.iter().try_for_each(|(parameter, value)| say(format_args!("{parameter}={value}")))?;
        notes.iter().for_each(note);
        Ok(Exit::Done)
    }

    async fn check(&self, extend: Extend, checked: &mut Checked) -> Result<()> {
        let documents;
        (documents, checked.warnings) = self.reading.documents_and_warnings(&self.files)?;
        let mut routes = RouteFiles::new(documents);
        let options =
            StackOptions { stack: self.stack.clone(), profile: self.profile.clone(), region: self.region.clone() };
        let deployment = if self.stack.is_some() { Some(options.connect(extend).await?) } else { None };
        if let Some(deployment) = &deployment {
            routes.platform.stack = deployment.settings.stack.clone();
        }

        let compiled = routes.compile_with_settings(extend).await?;
        let config = &compiled.config;
        checked.routes = config.routes.iter().map(|route| route.id.clone()).collect();
        checked.warnings.extend(config.warnings.iter().cloned());
        routes.platform = routes.platform.clustered();
        if let Err(error) = routes.compile(extend).await {
            checked.warnings.extend(error.details.iter().map(|fault| format!("{fault} (it can still run locally)")));
        }
        if self.strict && !checked.warnings.is_empty() {
            let warnings = counted(checked.warnings.len(), "warning");
            return Err(Exit::Failed.because(format_args!("{warnings}, and `--strict` allows none")));
        }

        checked.parameters = match &deployment {
            Some(deployment) => Needs::of(&config.routes, &compiled, deployment).await.parameters(),
            None => offline_parameters(&compiled, &routes.platform.stack),
        };
        checked.notes.extend(checked.parameters.iter().filter_map(|(parameter, value)| too_long(parameter, value)));
        if !streams(&config.routes).is_empty() {
            checked.notes.push("A stream needs the trigger that `pontoon attach` prints.".into());
        }
        let has_order =
            checked.parameters.iter().any(|(parameter, value)| *parameter == SOURCES && value.contains(','));
        if has_order && deployment.is_none() {
            checked.notes.push("A deployed queue must keep its place in the list; `--stack NAME` prints it so.".into());
        }
        Ok(())
    }
}

fn offline_parameters(compiled: &Compiled, stack: &Stack) -> Vec<(&'static str, String)> {
    // Offline, a resource that is given by name alone has a made-up region and account.
    let unlocated = |arns: Vec<String>| {
        let anywhere = arns.join(",").replace(&format!(":{}:{}:", stack.region, stack.account), ":REGION:ACCOUNT:");
        anywhere.replace(&format!(":{}:", stack.account), ":ACCOUNT:")
    };
    let routes = &compiled.config.routes;
    let destinations = to_be_listed(routes, compiled, stack).into_keys().collect();
    let lists = [(SOURCES, foreign_sources(routes, stack)), (DESTINATIONS, destinations)];
    let lists = lists.into_iter().filter(|(_, arns)| !arns.is_empty()).map(|(name, arns)| (name, unlocated(arns)));
    lists.chain(webhooks_parameter(routes)).collect()
}

impl Checked {
    fn to_json(&self, failure: Option<&Failure>) -> Value {
        let errors = failure.map_or(&[][..], |failure| match &failure.details[..] {
            [] => std::slice::from_ref(&failure.message),
            details => details,
        });
        json!({
            "ok": failure.is_none(),
            "routes": self.routes,
            "errors": Vec::from_iter(errors.iter().map(|error| located(error))),
            "warnings": Vec::from_iter(self.warnings.iter().map(|warning| located(warning))),
            "parameters": Value::from_iter(self.parameters.iter().cloned()),
            "notes": self.notes,
        })
    }
}

/// Takes `FILE:LINE: MESSAGE` apart. A finding of another form has no file or line.
fn located(finding: &str) -> Value {
    let parts = finding.split_once(": ").and_then(|(place, message)| {
        let (file, line) = place.rsplit_once(':')?;
        Some(json!({ "file": file, "line": line.parse::<usize>().ok()?, "message": message }))
    });
    parts.unwrap_or_else(|| json!({ "file": null, "line": null, "message": finding }))
}
