//! A rule's SQL. It reads nothing out of the payload, so any bytes pass, and a device cannot set
//! the receiver or the client id.

use pontoon_core::port::subscriptions::Subscription;

/// The first that has `encode`.
pub(super) const VERSION: &str = "2016-03-23";

pub(super) fn statement(subscription: &Subscription) -> Result<String, String> {
    let mut statement = format!(
        "SELECT {} AS receiver, topic() AS topic, encode(*, 'base64') AS data, clientid() AS client_id, \
         get_mqtt_property('content_type') AS content_type, get_user_properties() AS user_properties FROM {}",
        literal(&subscription.receiver)?,
        literal(&subscription.filter)?,
    );
    let theirs: Vec<_> = subscription.except.iter().filter_map(|filter| pattern(filter)).collect();
    if !theirs.is_empty() {
        statement += &format!(" WHERE NOT regexp_matches(topic(), {})", literal(&theirs.join("|"))?);
    }
    Ok(statement)
}

/// AWS documents no way to escape inside a string, so what would need one is refused.
fn literal(text: &str) -> Result<String, String> {
    if text.contains(|character: char| matches!(character, '\'' | '"' | '\\') || character.is_control()) {
        return Err(format!("{text:?} cannot go into a rule's SQL"));
    }
    Ok(format!("'{text}'"))
}

/// A regular expression for topics that `filter` is sure to match, if one can be written without
/// a backslash. Leaving a topic out costs a second copy; taking one in wrongly would lose it.
fn pattern(filter: &str) -> Option<String> {
    let mut pattern = String::from("^");
    for character in filter.chars() {
        match character {
            '+' => pattern += "[^/]+",
            '#' => pattern += ".+",
            '[' | ']' | '^' => return None,
            '.' | '*' | '?' | '$' | '|' | '(' | ')' | '{' | '}' => pattern.extend(['[', character, ']']),
            _ => pattern.push(character),
        }
    }
    Some(pattern + "$")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_that_two_filters_match_is_left_to_one() {
        let subscriptions = Subscription::all("in", &["a.b/+".into(), "a.b/#".into(), "c".into()]);
        let endings: Vec<_> =
            subscriptions.iter().map(|it| statement(it).unwrap().split_once("FROM ").unwrap().1.to_owned()).collect();
        assert_eq!(endings, ["'a.b/+' WHERE NOT regexp_matches(topic(), '^a[.]b/.+$')", "'a.b/#'", "'c'"]);
    }

    #[test]
    fn a_filter_cannot_leave_its_quotes() {
        for filter in ["a' WHERE true", "a\\", "a\n"] {
            assert!(statement(&Subscription::all("in", &[filter.into()])[0]).is_err(), "{filter:?}");
        }
    }
}
