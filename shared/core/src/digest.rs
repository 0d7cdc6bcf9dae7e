//! Stable names derived from content. Stored keys depend on these, so they can never change.

use sha2::{Digest, Sha256};

/// 32 hex digits for `parts`. Each part's length is hashed too, so `["ab", "c"]` and
/// `["a", "bc"]` differ.
pub fn digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_be_bytes());
        hasher.update(part);
    }
    let mut digits = [0; 32];
    hex::encode_to_slice(&hasher.finalize()[..16], &mut digits).expect("two digits a byte");
    String::from_utf8_lossy(&digits).into()
}

/// The first 64 bits of [`digest`], to spread keys.
pub fn spread<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> u64 {
    u64::from_str_radix(&digest(parts)[..16], 16).expect("a digest is hexadecimal")
}
