//! Text that gained or lost a frame. The frame is one change, and whatever else changed inside it is found apart.
//! The frame's fingerprint covers all of the text in it.

use std::ops::Range;

use super::lines::Block;
use super::pattern::{Input, Likeness, is_value, solid, words};
use super::{Extent, Piece};
use crate::compare::Section;
use crate::compare::align::{changed_blocks, slices};
use crate::compare::table::is_rule;
use crate::compare::tokens::{is_word, tokens};
use crate::model::{Severity, text};

const TALLEST_HEADING: usize = 3;

/// The changes in `block`, if just one of its sides is ruled.
pub(super) fn pieces(section: &Section, block: &Block, input: &Input) -> Option<Vec<Piece>> {
    let texts = [section.old.as_slice(), &section.new];
    let rules = [0, 1].map(|side| {
        let lines = &block.lines[side];
        (0..lines.len()).filter(|line| is_rule(&texts[side][lines[*line].clone()])).collect::<Vec<_>>()
    });
    let framed = (0..2).find(|side| !rules[*side].is_empty() && rules[1 - side].is_empty())?;
    let (plain, lines, rules) = (1 - framed, &block.lines[framed], &rules[framed]);
    let line = |index: usize| &texts[framed][lines[index].clone()];
    let mut rows: Vec<_> = (0..lines.len()).filter(|index| rules.binary_search(index).is_err()).collect();
    if rows.is_empty() || block.lines[plain].is_empty() {
        return None;
    }
    // The rows above an inner rule are a heading, unless the plain side starts with the same words and is as long.
    let is_new = rows.len() > block.lines[plain].len()
        || words(line(rows[0])).ne(words(&texts[plain][block.lines[plain][0].clone()]));
    let above_rule = rows.windows(2).position(|pair| pair[0] + 1 < pair[1]).map_or(0, |last| last + 1);
    let heading = if is_new && above_rule <= TALLEST_HEADING { above_rule } else { 0 };
    let border = solid(line(rows[0])).next().filter(|mark| !is_word(mark));
    let columns = solid(line(rows[0])).filter(|token| Some(*token) == border).count().saturating_sub(1);
    rows.drain(..heading);

    let mut content = [Vec::new(), Vec::new()];
    content[framed] = cells(texts[framed], rows.iter().map(|row| &lines[*row]), border);
    let all = cells(texts[plain], block.lines[plain].iter(), None);
    let separator = separator(&slices(texts[plain], &all), &slices(texts[framed], &content[framed]));
    let separator = separator.filter(|_| columns != 1);
    content[plain] = cells(texts[plain], block.lines[plain].iter(), separator);
    content[framed].retain(|token| Some(&texts[framed][token.clone()]) != separator);

    let around = [block.bytes(0), block.bytes(1)];
    let (corner, verb) = (solid(line(rules[0])).next()?, if framed == 1 { "now" } else { "no longer" });
    let sample: Vec<u8> = solid(line(rules[0])).take(4).flatten().copied().collect();
    let title = format!("{verb} drawn in a frame: {}", text::visible(sample));
    let layout = Likeness::new(Severity::Layout, title, &("frame", framed, corner));
    let mut pieces = vec![Piece::new(around[0].clone(), around[1].clone(), Extent::Whole, layout)];
    let tokens = [0, 1].map(|side| slices(texts[side], &content[side]));
    let span = |side: usize, block: Range<usize>| match &content[side][block.clone()] {
        [] => content[side].get(block.start).map_or(around[side].end..around[side].end, |it| it.start..it.start),
        tokens => tokens[0].start..tokens[tokens.len() - 1].end,
    };
    for (mut removed, mut added) in changed_blocks(&tokens[0], &tokens[1]).0 {
        while !removed.is_empty() || !added.is_empty() {
            // Neighbouring cells that each changed are so many changes.
            let is_single = removed.is_empty()
                || added.is_empty()
                || removed.len() == added.len()
                || (is_value(tokens[0][removed.start]) && is_value(tokens[1][added.start]));
            let take = |block: &mut Range<usize>| {
                let start = block.start;
                block.start = if is_single { block.end.min(start + 1) } else { block.end };
                start..block.start
            };
            let (old, new) = (span(0, take(&mut removed)), span(1, take(&mut added)));
            // The words around a cell are other cells, which say nothing of what it is.
            let likeness = input.edit(&texts[0][old.clone()], 0..old.len(), &texts[1][new.clone()]);
            pieces.push(Piece::new(old, new, Extent::InFrame, likeness));
        }
    }
    Some(pieces)
}

/// The tokens of `lines`, less spaces and the mark that stands between cells.
fn cells<'a>(text: &[u8], lines: impl Iterator<Item = &'a Range<usize>>, between: Option<&[u8]>) -> Vec<Range<usize>> {
    let of_line = |line: &Range<usize>| {
        let start = line.start;
        tokens(&text[line.clone()]).map(move |token| start + token.start..start + token.end)
    };
    let is_content = |token: &[u8]| !token.trim_ascii().is_empty() && Some(token) != between;
    lines.flat_map(of_line).filter(|token| is_content(&text[token.clone()])).collect()
}

/// The mark that the frame took the place of most often.
fn separator<'a>(plain: &[&'a [u8]], framed: &[&[u8]]) -> Option<&'a [u8]> {
    let mut lost = std::collections::BTreeMap::<&[u8], isize>::new();
    plain.iter().filter(|token| !is_word(token)).for_each(|mark| *lost.entry(mark).or_default() += 1);
    for token in framed {
        lost.get_mut(*token).into_iter().for_each(|count| *count -= 1);
    }
    lost.into_iter().filter(|(_, count)| *count > 0).max_by_key(|(_, count)| *count).map(|(mark, _)| mark)
}
