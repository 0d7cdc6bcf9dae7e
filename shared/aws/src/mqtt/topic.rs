//! IoT Core's rules for a topic that is published to.

const MAX_BYTES: usize = 256;
const MAX_SLASHES: usize = 7;
/// Basic Ingest, whose prefix and rule name do not count toward the limits.
const RULES_PREFIX: &str = "$aws/rules/";

/// It may be one of AWS's own, such as a device's shadow.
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
