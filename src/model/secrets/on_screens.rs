//! Finding passwords on a screen, where a box may wrap one, and an edit or a margin may leave only a part.

use std::ops::Range;

use super::Secrets;
use super::occurrences::{self, Form};

/// A shorter piece of a password tells little, and could be anything.
const SHORTEST_PIECE: usize = 6;

/// Where a text holds a password, or a piece of one.
pub struct SecretPlace {
    pub bytes: Range<usize>,
    /// Which password, and which piece of it. Equal words stand for equal text.
    pub words: String,
}

impl Secrets {
    pub fn places_in(&self, text: &str) -> Vec<SecretPlace> {
        let mut places: Vec<SecretPlace> = Vec::new();
        let mut add = |bytes: Range<usize>, words: String| {
            if places.iter().all(|place| bytes.end <= place.bytes.start || place.bytes.end <= bytes.start) {
                places.push(SecretPlace { bytes, words });
            }
        };
        for secret in self.longest_first() {
            for start in occurrences::starts(text.as_bytes(), &secret.user, Form::Text) {
                add(start..start + secret.user.password.len(), secret.stand_in(Form::Text));
            }
        }
        for secret in self.longest_first() {
            let password = &secret.user.password;
            for piece in pieces_of(password) {
                for (start, _) in text.match_indices(&password[piece.clone()]) {
                    let words =
                        format!("bytes {} to {} of {}", piece.start + 1, piece.end, secret.stand_in(Form::Text));
                    add(start..start + piece.len(), words);
                }
            }
        }
        places
    }
}

/// The starts and the ends of `password` that are long enough to tell, the longest first.
fn pieces_of(password: &str) -> Vec<Range<usize>> {
    let whole = password.len();
    let pieces = (SHORTEST_PIECE..whole).rev().flat_map(|length| [0..length, whole - length..whole]);
    pieces.filter(|piece| password.get(piece.clone()).is_some()).collect()
}
