//! Several lines of text being typed.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, TextArea};

use crate::model::text::visible;
use crate::tui::{Canvas, Event};

pub struct TextInput(pub TextArea<'static>);

impl TextInput {
    /// Whether `text` would be shown as it is.
    pub fn can_hold(text: &str) -> bool {
        text.lines().flat_map(|line| line.split('\t')).all(|part| visible(part) == part)
    }

    pub fn new(text: &str) -> Self {
        Self::exactly(text.lines().chain([""]))
    }

    /// With no empty line after the last.
    pub fn exactly<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut area: TextArea = lines.collect();
        area.set_hard_tab_indent(true);
        area.set_cursor_line_style(Style::new());
        area.move_cursor(CursorMove::End);
        Self(area)
    }

    pub fn lines(&self) -> &[String] {
        // The empty line after the last line end is only a place for the cursor.
        let lines = self.0.lines();
        lines.strip_suffix(&[String::new()]).unwrap_or(lines)
    }

    /// Takes a key, a paste or the wheel. Says whether the text changed.
    pub fn update(&mut self, event: &Event) -> bool {
        match event {
            Event::Key(key) => self.0.input(*key),
            Event::Paste(text) => self.0.insert_str(pasted(text)),
            Event::Wheel(_, rows) => {
                self.0.scroll((*rows as i16, 0));
                false
            }
            _ => false,
        }
    }

    pub fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.0.set_line_number_style(canvas.theme.line_number);
        self.0.set_selection_style(canvas.theme.selection);
        canvas.render(area, &self.0);
    }
}

/// Pasted text with plain line ends and no control characters.
fn pasted(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let lines = text.split(['\r', '\n']).map(|line| line.split('\t').map(visible).collect::<Vec<_>>().join("\t"));
    lines.collect::<Vec<_>>().join("\n")
}
