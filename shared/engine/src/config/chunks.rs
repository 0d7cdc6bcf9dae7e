//! Text of any length, stored as several values under one name.

use futures::future::try_join_all;
use pontoon_core::port::state::{Change, Key, MAX_VALUE_BYTES, Seen, State};
use pontoon_core::port::store::StoreError;

/// A chunk is stored as a JSON string, which at worst doubles it.
const CHUNK_BYTES: usize = MAX_VALUE_BYTES / 2 - 8;

fn key(name: &str, index: usize) -> Key {
    Key::alone(format!("config/{name}/{index}"))
}

/// Stores `text`, and returns how many chunks it took. Chunks are never overwritten, so a name must always stand for
/// the same text.
pub(super) async fn save(state: &State, name: &str, mut text: &str) -> Result<usize, StoreError> {
    let mut chunks = 0;
    while !text.is_empty() {
        let (chunk, rest) = text.split_at(text.floor_char_boundary(CHUNK_BYTES));
        // A conflict means that another copy has stored the same text.
        state.try_change(&key(name, chunks), &mut Seen::default(), Change::Put(chunk.to_owned())).await?;
        (text, chunks) = (rest, chunks + 1);
    }
    Ok(chunks)
}

/// `None` if a chunk is missing.
pub(super) async fn load(state: &State, name: &str, chunks: usize) -> Result<Option<String>, StoreError> {
    let keys: Vec<_> = (0..chunks).map(|index| key(name, index)).collect();
    let chunks = try_join_all(keys.iter().map(|key| state.get::<String>(key))).await?;
    Ok(chunks.into_iter().map(|chunk| chunk.value).collect())
}

/// Deletes the chunks. Errors are ignored, since a chunk that is left behind only takes up room.
pub(super) async fn discard(state: &State, name: &str, chunks: usize) {
    for index in 0..chunks {
        let delete = |chunk: Option<&String>| (chunk.map_or(Change::Keep, |_| Change::Delete), ());
        if let Ok(mut seen) = state.get(&key(name, index)).await {
            let _ = state.update(&key(name, index), &mut seen, delete).await;
        }
    }
}
