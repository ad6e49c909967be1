//! Where two transcripts part, while they are still being written. It points the eye, and decides no outcome.

use std::sync::Arc;

use bstr::ByteSlice;

use super::mask::{Masker, Site};
use super::render::transcript_of;
use crate::model::{Observation, Rules};

/// The index of the first line after the banner at which each transcript parts from the other, under the masks that
/// apply everywhere. Each comes with its session as far as the banner. A line that is not yet ended never counts.
pub fn first_divergence(rules: &Rules, sides: [(&Observation, &[u8]); 2]) -> Option<[usize; 2]> {
    let [(old_masker, old), (new_masker, new)] = sides.map(|(opening, text)| {
        let banner = transcript_of(&opening.banner).find_iter("\n").count();
        let lines = text.lines_with_terminator().enumerate().skip(banner).filter(|(_, line)| line.ends_with(b"\n"));
        (Masker::new(rules, opening, Arc::default()), lines)
    });
    let differs = |old: &[u8], new: &[u8]| {
        old != new && old_masker.key(old, Site::Elsewhere) != new_masker.key(new, Site::Elsewhere)
    };
    old.zip(new).find(|(old, new)| differs(old.1, new.1)).map(|(old, new)| [old.0, new.0])
}
