//! A subject's screen, or as much of it as fits.

use ratatui::layout::{Position, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::text::Span;

use super::subject_style;
use crate::model::text::visible;
use crate::terminal::{Screen, Strip};
use crate::tui::Canvas;

/// A screen in its place.
#[derive(Clone, Copy)]
pub struct ScreenPane<'a> {
    pub screen: &'a Screen,
    pub area: Rect,
    /// The cell of the screen that is at the top left of the area.
    pub corner: Position,
}

impl<'a> ScreenPane<'a> {
    /// Scrolled just so far that the cursor is in sight.
    pub fn following_cursor(screen: &'a Screen, area: Rect) -> Self {
        let corner = screen.cursor.map(|cursor| Position {
            x: (cursor.at.column + 1).saturating_sub(area.width),
            y: (cursor.at.row + 1).saturating_sub(area.height),
        });
        Self { screen, area, corner: corner.unwrap_or_default() }
    }

    pub fn is_cut(&self) -> bool {
        self.screen.columns > self.area.width || self.screen.rows.len() > usize::from(self.area.height)
    }

    /// Where a cell is drawn, if it is in sight.
    pub fn place_of(&self, row: usize, column: usize) -> Option<Position> {
        let x = u16::try_from(column).ok()?.checked_sub(self.corner.x).filter(|x| *x < self.area.width)?;
        let y = u16::try_from(row).ok()?.checked_sub(self.corner.y).filter(|y| *y < self.area.height)?;
        Some(Position { x: self.area.x + x, y: self.area.y + y })
    }

    pub fn cursor(&self) -> Option<Position> {
        let at = self.screen.cursor?.at;
        self.place_of(at.row.into(), at.column.into())
    }

    pub fn view(&self, canvas: &mut Canvas) {
        for (index, row) in self.screen.rows.iter().enumerate().skip(self.corner.y.into()).take(self.area.height.into())
        {
            for cell in row.cells() {
                let is_whole = self.place_of(index, cell.columns.end - 1).is_some();
                let Some(place) = self.place_of(index, cell.columns.start).filter(|_| is_whole) else { continue };
                let mut style = subject_style(cell.style.into(), canvas.theme);
                // Even a theme without colours must show a selection or a status line.
                if cell.style.is_inverse {
                    style = style.add_modifier(Modifier::REVERSED);
                }
                let width = cell.columns.len() as u16;
                let place = Rect { x: place.x, y: place.y, width, height: 1 };
                canvas.render(place, Span::styled(visible(cell.text), style));
            }
        }
    }

    /// Shows the cursor as a cell in inverse, for a screen that the real cursor is not on.
    pub fn view_cursor(&self, canvas: &mut Canvas) {
        if let Some(cell) = self.cursor().and_then(|place| canvas.buffer.cell_mut(place)) {
            cell.modifier.toggle(Modifier::REVERSED);
        }
    }

    /// Lays `style` over the cells of `strip`.
    pub fn mark(&self, canvas: &mut Canvas, strip: &Strip, style: Style) {
        for column in strip.columns.clone() {
            if let Some(cell) = self.place_of(strip.row, column).and_then(|place| canvas.buffer.cell_mut(place)) {
                cell.set_style(style);
            }
        }
    }
}
