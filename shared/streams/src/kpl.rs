//! The aggregates of the Kinesis Producer Library, which put many messages in one record: four bytes of magic, a
//! protobuf message, and its MD5.

use md5::{Digest, Md5};
use pontoon_core::{Bytes, Fault, Reason};
use prost::Message;

const MAGIC: &[u8] = &[0xF3, 0x89, 0x9A, 0xC2];
const CHECKSUM_BYTES: usize = 16;
/// As many as a split may make.
const MAX_MESSAGES: usize = pontoon_core::part::MAX_PARTS;
/// Kinesis's own limit, of 256 characters.
const MAX_KEY_BYTES: usize = 4 * 256;

#[derive(Message)]
struct Aggregate {
    #[prost(string, repeated, tag = 1)]
    partition_keys: Vec<String>,
    #[prost(message, repeated, tag = 3)]
    records: Vec<Inner>,
}

#[derive(Message)]
struct Inner {
    #[prost(uint64, tag = 1)]
    partition_key_index: u64,
    #[prost(bytes = "bytes", tag = 3)]
    data: Bytes,
}

/// The same message with nothing kept of its entries, so that they can be counted before they take memory.
#[derive(Message)]
struct Outline {
    #[prost(message, repeated, tag = 3)]
    records: Vec<()>,
}

/// The partition key and the data of each message. `None` if `data` is no aggregate, which only its checksum can tell
/// for sure.
pub(crate) fn unpack(data: &Bytes) -> Option<Result<Vec<(String, Bytes)>, Fault>> {
    let (message, checksum) = data.strip_prefix(MAGIC)?.split_last_chunk::<CHECKSUM_BYTES>()?;
    (Md5::digest(message)[..] == checksum[..]).then(|| read(data.slice_ref(message)))
}

fn read(message: Bytes) -> Result<Vec<(String, Bytes)>, Fault> {
    let damaged = |flaw| Fault::poison(Reason::UNREADABLE, format!("it is a KPL aggregate, and {flaw}"));
    let count = Outline::decode(message.clone()).map_err(|_| damaged("is damaged"))?.records.len();
    if count > MAX_MESSAGES {
        let detail = format!("it is a KPL aggregate of {count} messages, and one may have {MAX_MESSAGES}");
        return Err(Fault::poison(Reason::TOO_COSTLY, detail));
    }
    let Aggregate { partition_keys, records } = Aggregate::decode(message).map_err(|_| damaged("is damaged"))?;
    let messages = records.into_iter().map(|Inner { partition_key_index, data }| {
        let key = usize::try_from(partition_key_index).ok().and_then(|index| partition_keys.get(index));
        let key = key.filter(|key| key.len() <= MAX_KEY_BYTES);
        Ok((key.ok_or_else(|| damaged("one of its partition keys is missing or too long"))?.clone(), data))
    });
    if count == 0 { Err(damaged("holds no message")) } else { messages.collect() }
}
