//! One line made ready for the screen: harmless text, what stands out in it, and where its columns fall.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::LazyLock;

use ratatui::style::Style;
use ratatui::text::Span;
use regex::bytes::Regex;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::look::Look;
use crate::report::line::{Emphasis, ShownLine};
use crate::tui::theme::Theme;
use crate::tui::widget::subject_style;

/// What Gristmill puts in place of something. A subject's own `‹` is doubled.
static LABEL: LazyLock<Regex> = LazyLock::new(|| Regex::new("‹‹|‹[^‹›]*›").expect("a valid regex"));

/// A row ends at a space if that leaves no more than this many bytes for the next.
const LONGEST_WORD: usize = 12;

/// Later ones are drawn over earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    /// The style that the subject gave it.
    Styled(anstyle::Style),
    Label,
    /// Changed by another group, or only in its colour.
    Underlined,
    Changed,
    Found,
}

#[derive(Debug, Default)]
pub(super) struct Laid {
    text: String,
    marks: Vec<(Range<usize>, Mark)>,
    /// Whether each byte is one column.
    is_ascii: bool,
    /// A width, and where each row starts when the line is wrapped to it.
    breaks: RefCell<(usize, Vec<usize>)>,
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

/// Changed spaces that stand alone or end a line would show only as a colour.
fn with_spaces_shown(changed: &str, ends_line: bool) -> String {
    let words = changed.trim_end_matches(' ');
    let ends_in_tab = words.ends_with('⇥');
    if words.is_empty() || (ends_line && !ends_in_tab) {
        return format!("{words}{}", "·".repeat(changed.len() - words.len()));
    }
    changed.to_owned()
}

impl Laid {
    pub fn new(line: &ShownLine, search: Option<&Regex>) -> Self {
        let mut text = String::new();
        let mut styles = Vec::new();
        let mut changes = Vec::new();
        let last = line.pieces.iter().rposition(|piece| !piece.source.is_empty());
        for (index, piece) in line.pieces.iter().enumerate() {
            let start = text.len();
            if matches!(piece.emphasis, Emphasis::Changed | Emphasis::ChangedByOther) {
                text.push_str(&with_spaces_shown(&piece.text, Some(index) == last));
            } else {
                text.push_str(&piece.text);
            }
            if !piece.style.is_plain() {
                styles.push((start..text.len(), Mark::Styled(piece.style)));
            }
            match piece.emphasis {
                Emphasis::Changed => changes.push((start..text.len(), Mark::Changed)),
                Emphasis::ChangedByOther | Emphasis::Recoloured => changes.push((start..text.len(), Mark::Underlined)),
                Emphasis::None | Emphasis::Remark => {}
            }
        }
        let found = |pattern: &Regex| pattern.find_iter(text.as_bytes()).map(|it| it.range()).collect::<Vec<_>>();
        let labels = found(&LABEL).into_iter().filter(|range| &text[range.clone()] != "‹‹");
        let mut marks = styles;
        marks.extend(labels.map(|range| (range, Mark::Label)));
        marks.extend(changes);
        marks.extend(search.into_iter().flat_map(found).map(|range| (range, Mark::Found)));
        Self { is_ascii: text.is_ascii(), text, marks, breaks: RefCell::default() }
    }

    /// In bytes.
    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn has_change_in(&self, bytes: &Range<usize>) -> bool {
        self.marks.iter().any(|(range, mark)| matches!(mark, Mark::Changed | Mark::Underlined) && overlap(range, bytes))
    }

    /// Where the first thing with this mark starts.
    pub fn first(&self, mark: Mark) -> Option<usize> {
        self.marks.iter().find(|(_, it)| *it == mark).map(|(range, _)| range.start)
    }

    pub fn column_of(&self, byte: usize) -> usize {
        self.text[..byte].width()
    }

    /// The end of as much as fits in `columns` from the byte `start`.
    fn after(&self, start: usize, columns: usize) -> usize {
        if self.is_ascii {
            return (start + columns).min(self.text.len());
        }
        let mut used = 0;
        let mut graphemes = self.text[start..].grapheme_indices(true);
        let first_outside = graphemes.find(|(_, grapheme)| {
            used += grapheme.width();
            used > columns
        });
        first_outside.map_or(self.text.len(), |(offset, _)| start + offset)
    }

    /// The bytes that show in `width` columns after the first `skipped`.
    pub fn window(&self, skipped: usize, width: usize) -> Range<usize> {
        let start = self.after(0, skipped);
        start..self.after(start, width)
    }

    fn with_breaks<T>(&self, width: usize, look: impl FnOnce(&[usize]) -> T) -> T {
        let mut breaks = self.breaks.borrow_mut();
        if breaks.0 != width || breaks.1.is_empty() {
            let next = |start: &usize| {
                // A grapheme that is wider than the row still gets one.
                let end = self.after(*start, width).max(self.text.ceil_char_boundary(start + 1));
                let space = self.text[*start..end].rfind(' ').filter(|space| start + space + LONGEST_WORD >= end);
                (end < self.text.len()).then(|| space.map_or(end, |space| start + space + 1))
            };
            *breaks = (width, std::iter::successors(Some(0), next).collect());
        }
        look(&breaks.1)
    }

    pub fn height(&self, width: usize) -> usize {
        self.with_breaks(width, <[usize]>::len)
    }

    /// Which of the wrapped rows holds `byte`.
    pub fn row_of(&self, byte: usize, width: usize) -> usize {
        self.with_breaks(width, |starts| starts.partition_point(|start| *start <= byte) - 1)
    }

    /// The bytes of one of the wrapped rows.
    pub fn row(&self, row: usize, width: usize) -> Range<usize> {
        let start = |row| self.with_breaks(width, |starts| starts.get(row).copied().unwrap_or(self.text.len()));
        start(row)..start(row + 1)
    }

    pub fn spans(&self, bytes: Range<usize>, look: Look, theme: &Theme) -> Vec<Span<'_>> {
        let marks: Vec<_> = self.marks.iter().filter(|(range, _)| overlap(range, &bytes)).collect();
        let edges = marks.iter().flat_map(|(range, _)| [range.start, range.end]).filter(|edge| bytes.contains(edge));
        let mut edges: Vec<_> = edges.chain([bytes.start, bytes.end]).collect();
        edges.sort_unstable();
        edges.dedup();
        let style = |style: Style, (_, mark): &&(_, Mark)| match mark {
            Mark::Styled(given) => subject_style(*given, theme),
            Mark::Label => style.patch(theme.mask),
            Mark::Underlined => style.underlined(),
            Mark::Changed => style.patch(look.words),
            Mark::Found => style.patch(theme.search_hit),
        };
        let span = |piece: &[usize]| {
            let over = marks.iter().filter(|(range, _)| range.contains(&piece[0]));
            Span::styled(&self.text[piece[0]..piece[1]], over.fold(Style::new(), style))
        };
        edges.windows(2).map(span).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::{Part, Section, align_by_likeness};
    use crate::model::Pair;
    use crate::report::line::{Length, Spelling, shown_lines};

    fn laid(old: &str, new: &str) -> [Laid; 2] {
        let section = Section::titled(String::new(), Part::Banner, Pair { old, new });
        let row = align_by_likeness(&section.old, &section.new).row(0);
        let lines = shown_lines(&section, &row, Spelling::Readable, Length::Whole);
        [lines.old, lines.new].map(|line| Laid::new(&line.unwrap(), None))
    }

    fn shown(old: &str, new: &str) -> [String; 2] {
        laid(old, new).map(|laid| laid.text)
    }

    #[test]
    fn differences_at_the_end_of_a_line_can_be_read_without_colour() {
        assert_eq!(shown("done\n", "done"), ["done", "done‹no newline›"]);
        assert_eq!(shown("done\n", "done\r\n"), ["done", "done␍"]);
        assert_eq!(shown("done\n", "done  \n"), ["done", "done··"]);
    }

    #[test]
    fn wrapping_counts_columns_and_keeps_a_grapheme_whole() {
        let line = "a日本❤\u{fe0f}b\n";
        let [laid, _] = laid(line, line);
        let rows: Vec<_> = (0..laid.height(3)).map(|row| &laid.text[laid.row(row, 3)]).collect();
        assert_eq!(rows, ["a日", "本", "❤\u{fe0f}b"]);
    }
}
