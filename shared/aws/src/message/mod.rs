//! A message as SQS and SNS take it: a text body, up to ten typed attributes and, if the
//! destination is FIFO, a group and a deduplication id.

mod attributes;
mod body;
pub(crate) mod pointer;

use bytes::Bytes;
use pontoon_core::digest::digest;
use pontoon_core::expr::Template;
use pontoon_core::forwarding::{Forwarding, Room, SUBJECT, candidates, subject_header};
use pontoon_core::headers::is_bridge_header;
use pontoon_core::port::sender::{Destination, Outgoing};
use pontoon_core::route::is_fifo;
use pontoon_core::{Envelope, Fault, Header};
use serde_json::{Map, Value, json};

pub(crate) use self::body::OnBinaryBody;
use self::pointer::{Offload, Upload};
use crate::sending::{render_key, too_large};
use crate::{Aws, s3};

const MAX_ATTRIBUTES: usize = 10;
const MAX_GROUP_ID_BYTES: usize = 128;

/// The options that decide how a sender packs a message.
pub(crate) struct Packing {
    pub forwarding: Forwarding,
    pub on_binary_body: OnBinaryBody,
    pub offload: Option<Offload>,
    pub message_group_id: Option<Template>,
}

/// Within every limit of the destination.
pub(crate) struct TextMessage {
    /// The queue's URL or the topic's ARN.
    pub target: String,
    /// Always text. It shares the envelope's bytes until the request is built.
    body: Bytes,
    pub attributes: Vec<(String, Header)>,
    pub group_id: Option<String>,
    pub deduplication_id: Option<String>,
    /// What must be in S3 before the message is sent.
    upload: Option<Upload>,
    /// As the destination counts it.
    size: usize,
}

impl Packing {
    pub(crate) fn destination(&self, arn: String, action: &'static str) -> Destination {
        let is_ordered = is_fifo(&arn);
        let mut destination = Destination::resource(arn, [action]);
        destination.is_ordered = is_ordered;
        destination.payload_bucket = self.offload.as_ref().map(|offload| offload.bucket.clone());
        destination
    }

    pub(crate) fn pack(&self, outgoing: &Outgoing, target: String, max_bytes: usize) -> Result<TextMessage, Fault> {
        let envelope = &outgoing.envelope;
        let (mut body, encoding) = body::as_text(&envelope.body, self.on_binary_body)?;
        // A reader cannot make sense of the body without these, so they give way to nothing.
        let mut attributes = Vec::from_iter(encoding);
        let mut upload = None;
        if let Some(offload) = &self.offload {
            let all = self.forwarded(envelope, &attributes, usize::MAX)?;
            let users = all.iter().filter(|(name, _)| !is_bridge_header(name));
            if body.len() + attributes::size(users.chain(&attributes)) > offload.over.min(max_bytes) {
                let stored = upload.insert(offload.upload(&outgoing.id, body));
                attributes.push(stored.size_attribute());
                body = stored.pointer();
            }
        }
        let needed = body.len() + attributes::size(&attributes);
        let bytes_left = max_bytes.checked_sub(needed).ok_or_else(|| too_large(needed, max_bytes))?;
        attributes.extend(self.forwarded(envelope, &attributes, bytes_left)?);
        let fifo = is_fifo(&target);
        Ok(TextMessage {
            size: body.len() + attributes::size(&attributes),
            group_id: self.group_id(envelope, fifo)?,
            deduplication_id: fifo.then(|| outgoing.id.clone()),
            target,
            body,
            attributes,
            upload,
        })
    }

    /// A standard queue or topic gets a group only if the sender names one. There it shares out deliveries fairly.
    fn group_id(&self, envelope: &Envelope, fifo: bool) -> Result<Option<String>, Fault> {
        let key = match &self.message_group_id {
            Some(template) => render_key(template, "message_group_id", envelope)?,
            None if fifo => {
                envelope.ordering_key.as_ref().or(envelope.group_id.as_ref()).unwrap_or(&envelope.id).clone()
            }
            None => return Ok(None),
        };
        let legal = (1..=MAX_GROUP_ID_BYTES).contains(&key.len()) && key.bytes().all(|byte| byte.is_ascii_graphic());
        Ok(Some(if legal { key } else { digest([key]) }))
    }

    fn forwarded(
        &self,
        envelope: &Envelope,
        markers: &[(String, Header)],
        bytes: usize,
    ) -> Result<Vec<(String, Header)>, Fault> {
        let subject = subject_header(envelope);
        // An attribute cannot be empty, and leaving an empty one out loses nothing worth a dead letter.
        let headers = candidates(envelope, subject.as_ref()).filter(|(_, header)| !header.as_bytes().is_empty());
        let room = Room { count: MAX_ATTRIBUTES - markers.len(), bytes };
        let selected = self.forwarding.select(headers, room, |name, header| {
            if markers.iter().any(|(marker, _)| marker == name) {
                return Err("is needed to say how the body travels");
            }
            attributes::measure(name, header)
        })?;
        Ok(selected.into_iter().map(|(name, header)| (name.to_owned(), header.clone())).collect())
    }
}

impl TextMessage {
    pub(crate) fn body(&self) -> &str {
        str::from_utf8(&self.body).expect("checked when the message was packed")
    }

    /// Puts the body in S3, if the message is a pointer to it.
    pub(crate) async fn upload(&mut self, aws: &Aws, region: &str) -> Result<(), Fault> {
        let Some(Upload { location, content }) = self.upload.take() else { return Ok(()) };
        // Boxed, so that every message's future does not carry the size of this rare call's.
        Box::pin(s3::write(aws, region, &location.bucket, &location.key, content)).await
    }

    pub(crate) fn subject(&self) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == SUBJECT)?.1.as_text()
    }

    /// Counts `bytes` more toward the message's size, if they fit.
    pub(crate) fn make_room(&mut self, bytes: usize, max_bytes: usize) -> bool {
        let fits = self.size + bytes <= max_bytes;
        self.size += if fits { bytes } else { 0 };
        fits
    }

    /// Entries fail one by one, so a later message of a group could get in past a failed one.
    pub(crate) fn may_join<'a>(&self, batch: impl Iterator<Item = &'a Self> + Clone, max_bytes: usize) -> bool {
        let apart = |other: &Self| !is_fifo(&self.target) || other.group_id != self.group_id;
        batch.clone().all(|other| other.target == self.target && apart(other))
            && batch.map(|other| other.size).sum::<usize>() + self.size <= max_bytes
    }

    /// The keys that the previews of SQS and SNS share.
    pub(crate) fn preview(&self) -> Value {
        let shown = |(name, header): &(String, Header)| {
            (name.clone(), json!({ "type": header.data_type(), "value": header.to_text() }))
        };
        json!({
            "body": self.body(),
            "attributes": self.attributes.iter().map(shown).collect::<Map<_, _>>(),
            "group_id": self.group_id,
            "deduplication_id": self.deduplication_id,
        })
    }
}
