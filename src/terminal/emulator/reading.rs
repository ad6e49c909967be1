//! From the library's cells and state to a [`Screen`].

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{self, NamedColor, Rgb};

use super::Emulator;
use super::corrections::BLINKING;
use crate::terminal::{Colour, Cursor, CursorShape, Row, RowBuilder, Screen, Style, Underline};

impl Emulator {
    pub fn screen(&self) -> Screen {
        let size = self.size();
        let rows = (0..size.rows).map(|row| self.row(row)).collect();
        Screen { columns: size.columns, rows, cursor: self.cursor(), remarks: self.remarks() }
    }

    pub fn row(&self, row: u16) -> Row {
        let cells = &self.term.grid()[Line(row.into())][Column(0)..Column(self.term.columns())];
        let has = |column: usize, flag: Flags| cells.get(column).is_some_and(|cell| cell.flags.contains(flag));
        let untouched = Cell::default();
        let end = cells.iter().rposition(|cell| *cell != untouched).map_or(0, |last| last + 1);
        let mut builder = RowBuilder::default();
        for (column, cell) in cells[..end].iter().enumerate() {
            let is_shown = !cell.flags.contains(Flags::HIDDEN);
            let is_whole = !cell.flags.contains(Flags::WIDE_CHAR) || has(column + 1, Flags::WIDE_CHAR_SPACER);
            let is_second_half = cell.flags.contains(Flags::WIDE_CHAR_SPACER)
                && column
                    .checked_sub(1)
                    .is_some_and(|first| has(first, Flags::WIDE_CHAR) && !has(first, Flags::HIDDEN));
            if is_second_half {
                continue;
            }
            // A cell notes that a tab passed over it.
            let character = if is_shown && is_whole && cell.c != '\t' { cell.c } else { ' ' };
            builder.push(character, style_of(cell));
            if let Some(marks) = cell.zerowidth().filter(|_| is_shown) {
                builder.push_text(&String::from_iter(marks), style_of(cell));
            }
        }
        builder.finish()
    }

    fn cursor(&self) -> Option<Cursor> {
        let style = self.term.cursor_style();
        let shape = match style.shape {
            ansi::CursorShape::Block | ansi::CursorShape::HollowBlock => CursorShape::Block,
            ansi::CursorShape::Underline => CursorShape::Underline,
            ansi::CursorShape::Beam => CursorShape::Bar,
            ansi::CursorShape::Hidden => return None,
        };
        let cursor = Cursor { at: self.position(), shape, is_blinking: style.blinking };
        self.term.mode().contains(TermMode::SHOW_CURSOR).then_some(cursor)
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = self.links();
        if !self.title.is_empty() {
            remarks.push(format!("the window's title is “{}”", self.title));
        }
        if let Some(text) = &self.copied {
            remarks.push(format!("copied “{text}” to the clipboard"));
        }
        if self.has_rung {
            remarks.push("the bell rang".to_owned());
        }
        if self.extras.is_reversed {
            remarks.push("the whole screen is in inverse".to_owned());
        }
        for index in 0..=NamedColor::Cursor as usize {
            let name =
                || ["the text", "the background", "the cursor"].get(index.wrapping_sub(256)).map(ToString::to_string);
            if let Some(colour) = self.term.colors()[index] {
                remarks.push(format!("{} is set to {colour}", name().unwrap_or_else(|| format!("colour {index}"))));
            }
        }
        remarks.extend(self.extras.undrawn.iter().map(|feature| format!("it has used {feature}, which are not drawn")));
        remarks
    }

    fn links(&self) -> Vec<String> {
        let mut links = Vec::new();
        for cell in self.term.grid().display_iter().filter(|cell| cell.extra.is_some()) {
            links.extend(cell.hyperlink().map(|link| format!("row {} links to {}", cell.point.line.0 + 1, link.uri())));
            links.dedup();
        }
        links
    }
}

pub(super) fn style_of(cell: &Cell) -> Style {
    const UNDERLINES: [(Flags, Underline); 5] = [
        (Flags::UNDERLINE, Underline::Single),
        (Flags::DOUBLE_UNDERLINE, Underline::Double),
        (Flags::UNDERCURL, Underline::Curly),
        (Flags::DOTTED_UNDERLINE, Underline::Dotted),
        (Flags::DASHED_UNDERLINE, Underline::Dashed),
    ];
    let underline = UNDERLINES.iter().find(|(flag, _)| cell.flags.contains(*flag)).map(|(_, underline)| *underline);
    let style = Style {
        foreground: colour_of(cell.fg),
        background: colour_of(cell.bg),
        is_bold: cell.flags.contains(Flags::BOLD),
        is_dim: cell.flags.contains(Flags::DIM),
        is_italic: cell.flags.contains(Flags::ITALIC),
        is_inverse: cell.flags.contains(Flags::INVERSE),
        is_struck_out: cell.flags.contains(Flags::STRIKEOUT),
        underline,
        underline_colour: underline.and(cell.underline_color()).and_then(colour_of),
        blinks: cell.flags.contains(BLINKING),
    };
    match style {
        Style { is_inverse: true, foreground: Some(_), background: Some(_), .. } => {
            Style { is_inverse: false, foreground: style.background, background: style.foreground, ..style }
        }
        _ => style,
    }
}

fn colour_of(colour: ansi::Color) -> Option<Colour> {
    match colour {
        // The first 16 names are the start of the palette. The terminal's own colours come after all 256.
        ansi::Color::Named(name) => u8::try_from(name as usize).ok().map(Colour::Palette),
        ansi::Color::Indexed(index) => Some(Colour::Palette(index)),
        ansi::Color::Spec(Rgb { r, g, b }) => Some(Colour::Rgb([r, g, b])),
    }
}
