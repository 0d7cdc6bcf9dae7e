//! Subcommands, arguments and flags, read from the binary's help.

use regex::Regex;

use crate::facts::{Facts, LISTED};
use crate::{keeps, pontoon};

#[test]
fn every_command_and_flag_is_kept() {
    keeps("flags", |release| {
        let (mut facts, mut commands) = (Facts::default(), vec![String::new()]);
        while let Some(words) = commands.pop() {
            let help = pontoon(release, &format!("{words} -h")).exits(0).stdout;
            let inner = read_help(&mut facts, format!("pontoon {words}").trim_end(), &help);
            commands.extend(inner.iter().map(|name| format!("{words} {name}").trim_start().to_owned()));
        }
        facts
    });
}

/// Adds one command's facts, and returns the names of its subcommands.
fn read_help(facts: &mut Facts, command: &str, help: &str) -> Vec<String> {
    // Where the columns are too wide, clap moves a description to the next line.
    let help = Regex::new(r"\n {8,}").unwrap().replace_all(help, "  ");
    let (mut section, mut arguments, mut subcommands) = ("", 0, Vec::new());
    for line in help.lines() {
        if let Some(usage) = line.strip_prefix("Usage: ") {
            read_usage(facts, command, usage);
        }
        let Some(entry) = line.strip_prefix("  ").map(str::trim) else {
            section = line;
            continue;
        };
        let (form, about) = entry.split_once("  ").unwrap_or((entry, ""));
        if section == "Commands:" {
            subcommands
                .extend([form].into_iter().chain(aliases(about)).filter(|name| *name != "help").map(String::from));
        } else if form.starts_with('-') {
            read_flag(facts, command, form, about);
        } else if section == "Arguments:" {
            arguments += 1;
            let argument = facts.name(&format!("{command} argument {arguments}"));
            argument.extend(form.ends_with("...").then(|| "repeats".into()));
            argument.extend(values(about));
        }
    }
    subcommands
}

/// What is not in square brackets must be given. An argument's name is only a label, so it is counted.
fn read_usage(facts: &mut Facts, command: &str, usage: &str) {
    let (demands, mut arguments) = (facts.name(command), 0);
    let required = Regex::new(r"(--[\w-]+)(?: <[^>]+>)?|<-.*>|<[A-Z_]+>").unwrap();
    for found in required.captures_iter(usage) {
        if found[0].contains("--") {
            demands.insert(format!("needs {}", found.get(1).map_or(&found[0], |flag| flag.as_str())));
        } else {
            arguments += 1;
            demands.insert(format!("needs argument {arguments}"));
        }
    }
}

/// A short flag or an alias is a name of its own, so a flag may be renamed if it keeps a visible alias.
fn read_flag(facts: &mut Facts, command: &str, form: &str, about: &str) {
    let names = form.split([' ', ',', '[', '=', '.']).filter(|word| word.starts_with('-'));
    let names: Vec<_> = names.chain(aliases(about)).collect();
    for name in &names {
        let flag = facts.name(&format!("{command} {name}"));
        flag.extend(names.iter().filter(|other| *other != name).map(|other| format!("same as {other}")));
        flag.insert(if form.contains('<') { "takes a value" } else { "takes no value" }.into());
        flag.extend(noted(about, "env").map(|variable| format!("reads {}", variable.trim_end_matches('='))));
        flag.extend(values(about));
    }
}

fn values(about: &str) -> Vec<String> {
    let mut facts: Vec<_> = noted(about, "possible values").map(|value| format!("may be {value}")).collect();
    facts.extend((!facts.is_empty()).then(|| LISTED.into()));
    facts
}

fn aliases(about: &str) -> impl Iterator<Item = &str> {
    noted(about, "alias").chain(noted(about, "aliases"))
}

/// The items of a note such as `[possible values: a, b]`.
fn noted<'a>(about: &'a str, label: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let note = about.split_once(&format!("[{label}: ")).and_then(|(_, rest)| rest.split_once(']'));
    note.into_iter().flat_map(|(items, _)| items.split(", "))
}
