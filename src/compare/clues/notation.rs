//! A block of lines that is written in another notation, such as a tree that is drawn anew.
//!
//! Its lines differ in their words from test to test, so only their punctuation shows that they changed in one way.

use itertools::Itertools;

use super::input::Input;
use super::words::Words;
use super::{Description, Label};
use crate::model::{ChangeKind, Pair, Side};

/// Fewer marks than this, in both versions together, could be those of any sentence.
const LEAST_MARKS: usize = 4;

/// The punctuation of a changed line. `None` on the side that lacks the line.
pub(super) type Notation = Pair<Option<Vec<Vec<u8>>>>;

pub(super) fn of(lines: Pair<&[u8]>) -> Notation {
    let marks = |line| Words::of(line, &Input::default()).notation().into_iter().map(<[u8]>::to_vec).collect();
    lines.map(|line| (!line.is_empty()).then(|| marks(line)))
}

/// If most of a section's changed lines changed their notation in one way, labels those lines by that.
/// `notations` and `described` are by line.
pub(super) fn mark_rewritten(notations: &[Option<Notation>], described: &mut [Vec<Description>]) {
    let rewrites = notations.iter().flatten().filter_map(|it| Some([it.old.as_ref()?, it.new.as_ref()?]));
    let Some(([old, new], _)) = rewrites.counts().into_iter().max_by_key(|(marks, count)| (*count, *marks)) else {
        return;
    };
    if old == new || old.len() + new.len() < LEAST_MARKS {
        return;
    }
    let common = Pair { old, new };
    // A line may show punctuation of the input too, and then fits on one side only.
    let fits = |notation: &Option<Notation>| {
        let fits_side =
            |notation: &Notation, side| !common[side].is_empty() && notation[side].as_ref() == Some(common[side]);
        notation.as_ref().is_some_and(|notation| Side::BOTH.into_iter().any(|side| fits_side(notation, side)))
    };
    let fitting = notations.iter().filter(|notation| fits(notation)).count();
    // A single line is an answer with another value, whatever its marks.
    if fitting < 2 || 2 * fitting <= notations.len() {
        return;
    }
    let label = Label::known_by(ChangeKind::Text, &("notation", old, new));
    for (_, of_line) in notations.iter().zip(described).filter(|(notation, _)| fits(notation)) {
        for description in of_line {
            description.label = label.clone();
        }
    }
}
