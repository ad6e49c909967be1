//! Parts that screens share. None of them touches a row that is not on screen.

mod fuzzy;
mod input;
mod list;
mod screen;
mod subject_style;
mod text;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use fuzzy::Fuzzy;
pub use input::LineInput;
pub use list::{List, Scroll, Tail};
pub use screen::ScreenPane;
pub use subject_style::subject_style;
pub use text::TextInput;

use super::theme::Theme;
use crate::model::text::visible;
use crate::model::{Problem, Trouble};

/// `text` in lines of at most `columns` columns, broken at spaces where there are any.
pub fn wrapped(text: &str, columns: u16) -> Vec<String> {
    let columns = usize::from(columns.max(2));
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
    for word in text.split_inclusive(' ') {
        let width = word.trim_end().width();
        for (offset, character) in word.char_indices() {
            let needed = if offset == 0 && width <= columns { width } else { character.width().unwrap_or(0) };
            if used + needed > columns && character != ' ' {
                lines.push(std::mem::take(&mut line).trim_end().to_owned());
                used = 0;
            }
            line.push(character);
            used += character.width().unwrap_or(0);
        }
    }
    lines.push(line.trim_end().to_owned());
    lines
}

/// `text`, wrapped, in one style.
pub fn paragraph(text: &str, columns: u16, style: Style) -> Vec<Line<'static>> {
    wrapped(text, columns).into_iter().map(|line| Line::styled(line, style)).collect()
}

/// The start of a line from a file or a subject, as harmless text: more than any screen is wide, however long it is.
pub fn clipped(line: impl AsRef<[u8]>) -> String {
    let line = line.as_ref();
    visible(&line[..line.len().min(4096)])
}

/// A bar of `width` cells, filled for a share from 0 to 1.
pub fn gauge(share: f64, width: usize, theme: &Theme) -> [Span<'static>; 2] {
    let filled = ((share * width as f64) as usize).min(width);
    [Span::styled("█".repeat(filled), theme.running), Span::styled("░".repeat(width - filled), theme.border)]
}

/// A problem in full: its cause, its place, the line at fault, and its hint.
pub fn problem_lines(problem: &Problem, columns: u16, theme: &Theme) -> Vec<Line<'static>> {
    let indented = |text: &str| -> Vec<String> {
        text.lines().flat_map(|line| wrapped(&clipped(line), columns.saturating_sub(2))).collect()
    };
    let cause = indented(&problem.cause).into_iter().enumerate();
    let cause =
        cause.map(|(row, line)| Line::styled(format!("{} {line}", if row == 0 { "✗" } else { " " }), theme.failure));
    let mut lines: Vec<_> = cause.collect();
    if let Some(location) = &problem.location {
        let place = indented(&format!("{}:{}", location.file.display(), location.line));
        lines.extend(place.into_iter().map(|line| Line::styled(format!("  {line}"), theme.muted)));
        let part = |range| clipped(location.excerpt.get(range).unwrap_or_default());
        if !location.excerpt.is_empty() {
            lines.push(Line::from(vec![
                Span::styled("  │ ", theme.border),
                part(0..location.span.start).into(),
                Span::styled(part(location.span.clone()), theme.warning),
                part(location.span.end..location.excerpt.len()).into(),
            ]));
        }
    }
    let hint = problem.hint.iter().flat_map(|hint| indented(&format!("hint: {hint}")));
    lines.extend(hint.map(|line| Line::from(format!("  {line}"))));
    lines
}

pub fn trouble_lines(trouble: &Trouble, columns: u16, theme: &Theme) -> Vec<Line<'static>> {
    trouble.0.iter().flat_map(|problem| problem_lines(problem, columns, theme)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_breaks_at_spaces_and_inside_long_words() {
        assert_eq!(wrapped("one two three", 7), ["one two", "three"]);
        assert_eq!(wrapped("a 日本語です", 6), ["a 日本", "語です"]);
        assert_eq!(wrapped("", 0), [""]);
    }
}
