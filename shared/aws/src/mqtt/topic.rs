//! IoT Core's rules for a topic that is published to.

use pontoon_core::expr::Template;

const MAX_BYTES: usize = 256;
const MAX_SLASHES: usize = 7;
/// Basic Ingest, whose prefix and rule name do not count toward the limits.
const RULES_PREFIX: &str = "$aws/rules/";

pub(super) fn check_template(template: &Template) -> Result<(), String> {
    check(&template.with_placeholder("x")).map_err(|flaw| format!("the topic `{template}` {flaw}"))
}

/// A topic that the config wrote, which may be one of AWS's own, such as a device's shadow.
pub(super) fn check(topic: &str) -> Result<(), &'static str> {
    let ingested = topic.strip_prefix(RULES_PREFIX).and_then(|rest| rest.split_once('/'));
    let counted = ingested.map_or(topic, |(_, counted)| counted);
    match topic {
        "" => Err("is empty"),
        // The topic travels as a segment of a URL's path, where these two mean something else.
        "." | ".." => Err("is `.` or `..`"),
        _ if topic.contains(['+', '#']) => Err("contains a wildcard, `+` or `#`"),
        _ if topic.contains(char::is_control) => Err("contains a control character"),
        _ if topic.starts_with('$') && !topic.starts_with("$aws/") => Err("begins with `$`, which is reserved"),
        _ if counted.len() > MAX_BYTES => Err("is longer than 256 bytes"),
        _ if counted.matches('/').count() > MAX_SLASHES => Err("has more than 8 levels"),
        _ => Ok(()),
    }
}

/// A topic that the message chose, which may not reach AWS's own.
pub(super) fn check_subject(subject: &str) -> Result<(), &'static str> {
    if subject.starts_with('$') { Err("comes from the subject and begins with `$`") } else { check(subject) }
}
