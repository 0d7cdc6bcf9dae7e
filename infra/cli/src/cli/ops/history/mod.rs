//! `find`, `replay` and `tail`: each is the redrive function's request of that name.

pub(super) mod find;
pub(super) mod replay;
pub(super) mod tail;

use pontoon_engine::redrive::Event;

/// Where `event` happened: its binding, subscriber and part.
fn place(event: &Event) -> Option<String> {
    let binding = Vec::from_iter(event.binding.iter().chain(&event.subscriber).map(String::as_str)).join("/");
    let place = format!("{binding} {}", event.part.as_deref().unwrap_or_default());
    Some(place.trim().to_owned()).filter(|place| !place.is_empty())
}

/// All else that `event` says.
fn detail(event: &Event) -> String {
    let details = [
        event.replay.as_ref().map(|replay| format!("replay {replay}")),
        (event.attempts > 0).then(|| format!("attempt {}", event.attempts)),
        (event.repeats > 0).then(|| format!("{} times", event.repeats + 1)),
        event.error.clone(),
        event.body.clone(),
    ];
    Vec::from_iter(details.into_iter().flatten()).join("; ")
}
