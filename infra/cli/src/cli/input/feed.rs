//! Input that is read on a thread of its own, a bounded amount ahead of the handlers.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::file::read;
use super::{Events, Piece};

const BATCH_SIZE: usize = 100;
/// A larger piece takes all of this, and so goes alone.
const MAX_BYTES_AHEAD: usize = 8 << 20;

pub(crate) struct Feed {
    pieces: mpsc::Receiver<(Piece, OwnedSemaphorePermit)>,
    reader: JoinHandle<anyhow::Result<()>>,
}

impl Feed {
    pub fn start(path: PathBuf, events: Events) -> Self {
        let (sender, pieces) = mpsc::channel(BATCH_SIZE);
        let room = Arc::new(Semaphore::new(MAX_BYTES_AHEAD));
        let pass_on = move |piece: Piece| {
            let waiting = room.clone().acquire_many_owned(piece.size().min(MAX_BYTES_AHEAD) as u32);
            futures::executor::block_on(waiting).is_ok_and(|permit| sender.blocking_send((piece, permit)).is_ok())
        };
        Self { pieces, reader: std::thread::spawn(move || read(&path, &events, pass_on)) }
    }

    /// What has been read so far, up to one batch. It is empty once the input has ended.
    pub async fn batch(&mut self) -> Vec<Piece> {
        let mut pieces = Vec::new();
        self.pieces.recv_many(&mut pieces, BATCH_SIZE).await;
        pieces.into_iter().map(|(piece, _)| piece).collect()
    }

    /// Whether the input, which has ended, was read whole.
    pub fn finish(self) -> anyhow::Result<()> {
        self.reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
