//! The rules of [`StateStore`].

use std::sync::Arc;

use futures::future::join_all;
use pontoon_core::port::state::{Item, Key, MAX_VALUE_BYTES, StateStore, Swap};

use super::samples::item;
use super::{HOUR, RACERS, Rule, Trial, rules};

pub(super) const RULES: &[Rule] = rules![
    what_was_never_written_is_absent,
    an_item_is_read_back_as_it_was_written,
    a_store_that_is_opened_again_has_the_same_items,
    a_wrong_expectation_changes_nothing_and_shows_what_is_held,
    a_deleted_item_is_not_brought_back_by_its_old_token,
    a_repeated_write_is_done_or_finds_itself,
    one_of_many_racing_writes_wins,
    an_item_lasts_until_its_expiry_and_a_write_can_remove_that,
    a_space_lists_only_its_own_items_in_bytewise_order,
    the_largest_keys_and_values_fit_and_are_all_listed,
];

const MAX_KEY_PART_BYTES: usize = 1000;

struct State<'a> {
    store: Arc<dyn StateStore>,
    key: Key,
    trial: &'a Trial<'a>,
}

impl<'a> From<&'a Trial<'a>> for State<'a> {
    fn from(trial: &'a Trial<'a>) -> Self {
        Self { store: trial.backend.open_state(trial.spec).unwrap(), key: Key::alone(&trial.name), trial }
    }
}

impl State<'_> {
    async fn get(&self) -> Option<Item> {
        self.store.get(&self.key).await.unwrap()
    }

    async fn swap(&self, expected: Option<&str>, item: Option<&Item>) -> Swap {
        self.store.swap(&self.key, expected, item).await.unwrap()
    }

    async fn create(&self, key: &Key, item: &Item) {
        assert_eq!(self.store.swap(key, None, Some(item)).await, Ok(Swap::Done));
    }
}

async fn what_was_never_written_is_absent(state: State<'_>) {
    assert_eq!(state.get().await, None);
    assert_eq!(state.store.list(&state.key.space).await, Ok(Vec::new()));
    assert_eq!(state.swap(None, None).await, Swap::Done);
}

async fn an_item_is_read_back_as_it_was_written(state: State<'_>) {
    let value = r#"{ "b": 1.10, "a": "größe 🙂 \u0000", "n": 123456789012345678901234567890 }"#;
    let written = Item { value: value.into(), token: "007".into(), expires_at: Some(state.trial.now + HOUR) };
    state.create(&state.key, &written).await;
    assert_eq!(state.get().await, Some(written));
}

async fn a_store_that_is_opened_again_has_the_same_items(state: State<'_>) {
    state.create(&state.key, &item("a")).await;
    assert_eq!(State::from(state.trial).get().await, Some(item("a")));
}

async fn a_wrong_expectation_changes_nothing_and_shows_what_is_held(state: State<'_>) {
    state.create(&state.key, &item("a")).await;
    assert_eq!(state.swap(Some("a"), Some(&item("b"))).await, Swap::Done);
    for expected in [None, Some("a"), Some("B")] {
        for change in [Some(&item("c")), None] {
            assert_eq!(state.swap(expected, change).await, Swap::Conflict(Some(item("b"))));
        }
    }
    assert_eq!(state.get().await, Some(item("b")));
}

async fn a_deleted_item_is_not_brought_back_by_its_old_token(state: State<'_>) {
    state.create(&state.key, &item("a")).await;
    assert_eq!(state.swap(Some("a"), None).await, Swap::Done);
    assert_eq!(state.swap(Some("a"), Some(&item("b"))).await, Swap::Conflict(None));
    assert_eq!(state.get().await, None);
}

async fn a_repeated_write_is_done_or_finds_itself(state: State<'_>) {
    for (expected, written) in [(None, Some(item("a"))), (Some("a"), Some(item("b"))), (Some("b"), None)] {
        assert_eq!(state.swap(expected, written.as_ref()).await, Swap::Done);
        let again = state.swap(expected, written.as_ref()).await;
        assert!(again == Swap::Done || again == Swap::Conflict(written.clone()), "{again:?}");
        assert_eq!(state.get().await, written);
    }
}

async fn one_of_many_racing_writes_wins(state: State<'_>) {
    let mut expected = None;
    for round in ["create", "replace"] {
        let items: Vec<_> = (0..RACERS).map(|racer| item(&format!("{round}-{racer}"))).collect();
        let swaps = join_all(items.iter().map(|item| state.swap(expected.as_deref(), Some(item)))).await;
        let winner = state.get().await.unwrap();
        for (item, swap) in items.iter().zip(swaps) {
            assert_eq!(swap, if *item == winner { Swap::Done } else { Swap::Conflict(Some(winner.clone())) });
        }
        expected = Some(winner.token);
    }
}

async fn an_item_lasts_until_its_expiry_and_a_write_can_remove_that(state: State<'_>) {
    state.create(&state.key, &Item { expires_at: Some(state.trial.now + HOUR), ..item("a") }).await;
    assert_eq!(state.swap(Some("a"), Some(&item("b"))).await, Swap::Done);
    assert_eq!(state.get().await, Some(item("b")));
}

async fn a_space_lists_only_its_own_items_in_bytewise_order(state: State<'_>) {
    let space = format!("{}/_", state.trial.name);
    for name in ["é", "a/b", "a", "9", "B", "10"] {
        state.create(&Key::new(&space, name), &item(name)).await;
    }
    // What a prefix match, a LIKE pattern or a joined key would confuse with it.
    for other in [format!("{space}/a"), format!("{}/x", state.trial.name), state.trial.name.clone()] {
        state.create(&Key::new(other, "b"), &item("other")).await;
    }
    let listed = ["10", "9", "B", "a", "a/b", "é"].map(|name| (name.to_owned(), item(name)));
    assert_eq!(state.store.list(&space).await, Ok(listed.into()));
}

async fn the_largest_keys_and_values_fit_and_are_all_listed(state: State<'_>) {
    let space = format!("{:_<MAX_KEY_PART_BYTES$}", state.trial.name);
    let large = Item { value: format!("\"{}\"", "x".repeat(MAX_VALUE_BYTES - 2)), ..item("a") };
    let items: Vec<_> = (0..5).map(|index| (format!("{index:_<MAX_KEY_PART_BYTES$}"), large.clone())).collect();
    for (name, item) in &items {
        state.create(&Key::new(&space, name), item).await;
    }
    assert!(state.store.list(&space).await.unwrap() == items, "the list is not what was written");
}
