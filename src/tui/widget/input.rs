//! One line of text being typed.

use crossterm::event::{KeyCode, KeyModifiers};
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use ratatui_textarea::{CursorMove, TextArea};
use unicode_width::UnicodeWidthStr;

use crate::model::text::visible;
use crate::tui::{Canvas, Event};

#[derive(Clone, Debug, Default)]
pub struct LineInput(TextArea<'static>);

impl LineInput {
    pub fn new(text: &str) -> Self {
        let mut area = TextArea::new(vec![text.to_owned()]);
        area.move_cursor(CursorMove::End);
        Self(area)
    }

    pub fn text(&self) -> &str {
        &self.0.lines()[0]
    }

    /// Takes a key or a paste. Says whether the text changed.
    pub fn update(&mut self, event: &Event) -> bool {
        match event {
            // The library would undo, where a shell clears the line.
            Event::Key(key) if (key.code, key.modifiers) == (KeyCode::Char('u'), KeyModifiers::CONTROL) => {
                self.0.delete_line_by_head()
            }
            Event::Key(key) if key.code != KeyCode::Enter => self.0.input(*key),
            Event::Paste(text) => self.0.insert_str(text.trim_end_matches(['\r', '\n']).replace(char::is_control, " ")),
            _ => false,
        }
    }

    /// Draws the text after `label`, or `placeholder` while there is none.
    pub fn view(&self, canvas: &mut Canvas, area: Rect, label: &str, placeholder: &str, is_focused: bool) {
        canvas.line(area, Span::styled(label, canvas.theme.key));
        let indent = (label.width() as u16).min(area.width);
        let area = Rect { x: area.x + indent, width: area.width - indent, ..area };
        if area.is_empty() {
            return;
        }
        let characters: Vec<_> = self.text().chars().map(|character| visible(character.to_string())).collect();
        // The text slides left as far as is needed to keep the cursor in sight.
        let (mut first, mut before) = (self.0.cursor().1, 0);
        while first > 0 && before + characters[first - 1].width() < usize::from(area.width) {
            first -= 1;
            before += characters[first].width();
        }
        if characters.is_empty() {
            canvas.line(area, Line::styled(placeholder, canvas.theme.muted));
        } else {
            canvas.line(area, characters[first..].concat());
        }
        if is_focused {
            canvas.cursor = Some(Position::new(area.x + before as u16, area.y));
        }
    }
}
