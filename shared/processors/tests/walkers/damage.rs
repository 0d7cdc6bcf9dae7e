//! Copies of a sound encoding that are a little wrong.

use proptest::prelude::any;

use crate::dice::Dice;

const COPIES: usize = 12;

pub fn damaged_copies(dice: &mut Dice, sound: &[u8]) -> Vec<Vec<u8>> {
    (0..COPIES).map(|_| damaged(dice, sound.to_vec())).collect()
}

fn damaged(dice: &mut Dice, mut bytes: Vec<u8>) -> Vec<u8> {
    if bytes.is_empty() || dice.one_in(8) {
        bytes.extend(dice.several(1..4, |dice| dice.draw(any::<u8>())));
        return bytes;
    }
    let at = dice.draw(0..bytes.len());
    match dice.draw(0..6) {
        0 => bytes.truncate(at),
        1 => drop(bytes.remove(at)),
        2 => bytes.insert(at, dice.draw(any::<u8>())),
        // These are the edges of a boolean, a short index and a varint's byte.
        3 => bytes[at] = dice.pick(&[0, 1, 2, 0x7F, 0x80, 0xFF]),
        _ => bytes[at] ^= 1_u8 << dice.draw(0..8_u8),
    }
    bytes
}
