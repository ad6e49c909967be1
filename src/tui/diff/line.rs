//! One line made ready for the screen: harmless text, what stands out in it, and where its columns fall.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::LazyLock;

use ratatui::style::Style;
use ratatui::text::Span;
use regex::bytes::Regex;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::compare::emphasis;
use crate::model::text::visible;
use crate::tui::theme::Theme;

/// What Gristmill puts in place of something. A subject's own `‹` is doubled.
static LABEL: LazyLock<Regex> = LazyLock::new(|| Regex::new("‹‹|‹[^‹›]*›").expect("a valid regex"));

/// A row ends at a space if that leaves no more than this many bytes for the next.
const LONGEST_WORD: usize = 12;

/// Later ones are drawn over earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Label,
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

impl Laid {
    /// A line with nothing to be compared with.
    pub fn plain(line: &[u8], search: Option<&Regex>) -> Self {
        Self::new(line, &[], "", search)
    }

    /// The two lines of a changed row, with the words that changed marked, and any difference in their ends spelt out.
    pub fn changed(lines: [Option<&[u8]>; 2], search: Option<&Regex>) -> [Self; 2] {
        let [Some(old), Some(new)] = lines else {
            return lines.map(|line| Self::plain(line.unwrap_or_default(), search));
        };
        let (removed, added): (Vec<_>, Vec<_>) = emphasis(old, new).into_iter().unzip();
        [(old, removed, new), (new, added, old)].map(|(line, changes, other)| {
            let end = if !line.ends_with(b"\n") && other.ends_with(b"\n") { "‹no newline›" } else { "" };
            Self::new(line, &changes, end, search)
        })
    }

    fn new(line: &[u8], changes: &[Range<usize>], end: &str, search: Option<&Regex>) -> Self {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let (mut text, mut changed, mut copied) = (String::new(), Vec::new(), 0);
        for change in changes.iter().map(|change| change.start.min(line.len())..change.end.min(line.len())) {
            text.push_str(&visible(&line[copied..change.start]));
            let (start, piece) = (text.len(), visible(&line[change.clone()]));
            // Spaces alone would show only as a colour.
            let is_blank = piece.bytes().all(|byte| byte == b' ');
            let words = if change.end == line.len() || is_blank { piece.trim_end_matches(' ') } else { &piece };
            text.extend([words, &"·".repeat(piece.len() - words.len())]);
            changed.push(start..text.len());
            copied = change.end;
        }
        text.push_str(&visible(&line[copied..]));
        changed.extend((!end.is_empty()).then(|| text.len()..text.len() + end.len()));
        text.push_str(end);
        let found = |pattern: &Regex| pattern.find_iter(text.as_bytes()).map(|it| it.range()).collect::<Vec<_>>();
        let labels = found(&LABEL).into_iter().filter(|range| &text[range.clone()] != "‹‹");
        let mut marks: Vec<_> = labels.map(|range| (range, Mark::Label)).collect();
        marks.extend(changed.into_iter().map(|range| (range, Mark::Changed)));
        marks.extend(search.into_iter().flat_map(found).map(|range| (range, Mark::Found)));
        Self { is_ascii: text.is_ascii(), text, marks, breaks: RefCell::default() }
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

    /// The bytes that show in `width` columns after the first `skipped`, and whether any lie beyond them.
    pub fn window(&self, skipped: usize, width: usize) -> (Range<usize>, bool) {
        let start = self.after(0, skipped);
        let end = self.after(start, width);
        (start..end, end < self.text.len())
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

    pub fn spans(&self, bytes: Range<usize>, changed: Style, theme: &Theme) -> Vec<Span<'_>> {
        let overlaps = |range: &Range<usize>| range.start < bytes.end && bytes.start < range.end;
        let marks: Vec<_> = self.marks.iter().filter(|(range, _)| overlaps(range)).collect();
        let edges = marks.iter().flat_map(|(range, _)| [range.start, range.end]).filter(|edge| bytes.contains(edge));
        let mut edges: Vec<_> = edges.chain([bytes.start, bytes.end]).collect();
        edges.sort_unstable();
        edges.dedup();
        let style = |style: Style, (_, mark): &&(_, Mark)| match mark {
            Mark::Label => style.patch(theme.mask),
            Mark::Changed => style.patch(changed),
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

    fn shown(old: &str, new: &str) -> [String; 2] {
        Laid::changed([Some(old.as_bytes()), Some(new.as_bytes())], None).map(|laid| laid.text)
    }

    #[test]
    fn differences_at_the_end_of_a_line_can_be_read_without_colour() {
        assert_eq!(shown("done\n", "done"), ["done", "done‹no newline›"]);
        assert_eq!(shown("done\n", "done\r\n"), ["done", "done␍"]);
        assert_eq!(shown("done\n", "done  \n"), ["done", "done··"]);
    }

    #[test]
    fn wrapping_counts_columns_and_keeps_a_grapheme_whole() {
        let laid = Laid::plain("a日本❤\u{fe0f}b\n".as_bytes(), None);
        let rows: Vec<_> = (0..laid.height(3)).map(|row| &laid.text[laid.row(row, 3)]).collect();
        assert_eq!(rows, ["a日", "本", "❤\u{fe0f}b"]);
    }
}
