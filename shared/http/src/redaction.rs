//! Keeps a request's credentials out of the reply that a dead letter quotes, since servers echo what they refuse.

use std::collections::HashSet;

/// Any stretch of this many bytes of a secret is hidden. So a secret is found even if the server has escaped some of
/// its characters, or has quoted only its start.
const STRETCH: usize = 8;
const MASK: &[u8] = b"<secret>";

/// The credentials that one request carried.
#[derive(Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        self.0.extend((!secret.is_empty()).then(|| secret.to_owned()));
    }

    pub fn hide_in(&self, reply: &[u8]) -> String {
        let mut is_hidden = vec![false; reply.len()];
        for secret in &self.0 {
            let length = STRETCH.min(secret.len());
            let stretches: HashSet<_> = secret.as_bytes().windows(length).collect();
            for (start, _) in reply.windows(length).enumerate().filter(|(_, window)| stretches.contains(window)) {
                is_hidden[start..start + length].fill(true);
            }
        }
        let (mut shown, mut rest) = (Vec::new(), reply);
        for run in is_hidden.chunk_by(|a, b| a == b) {
            let bytes = rest.split_off(..run.len()).unwrap_or_default();
            shown.extend(if run[0] { MASK } else { bytes });
        }
        String::from_utf8_lossy(&shown).into()
    }
}
