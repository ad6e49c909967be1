//! Which of a document's screens is shown, and how.

use ratatui::layout::{Position, Rect};

use super::document::{Body, Document, Piece};
use super::pager::Pager;
use crate::model::Side;
use crate::tui::{Event, Motion};

const SIDEWAYS_STEP: i16 = 8;

#[derive(Default)]
pub(super) struct ScreenPager {
    /// Whether the tester has asked for the rows as lines of text.
    pub wants_text: bool,
    /// The one version that is shown, if they are not side by side.
    pub alone: Option<Side>,
    /// The index of the screen that the tester has stepped to, away from the highlighted change.
    stepped_to: Option<usize>,
    /// The cell at the top left. None until the next frame, which brings the changes into sight.
    pub corner: Option<Position>,
    pub area: Rect,
}

/// The screen in sight.
pub(super) struct Shown<'a> {
    pub body: &'a Body,
    /// Among the document's screens.
    pub index: usize,
    pub count: usize,
}

fn screens_of(document: &Document) -> Vec<&Body> {
    let bodies = document.pieces.iter().filter_map(|(_, piece)| match piece {
        Piece::Lines(body) => Some(&**body),
        _ => None,
    });
    bodies.filter(|body| body.section.screens.is_some()).collect()
}

pub(super) fn has_screens(document: &Document) -> bool {
    document.sections().any(|section| section.screens.is_some())
}

/// The first row of the section that holds the highlighted change.
pub(super) fn section_of_change(pager: &Pager) -> Option<usize> {
    let document = &pager.document;
    let stretch = &document.stretches[*document.changes.get(pager.change)?];
    Some(document.body(stretch.rows.start)?.first_row)
}

impl ScreenPager {
    /// None while text is shown, as it is for a search and for a change that is in no screen.
    pub fn shown<'a>(&self, pager: &'a Pager) -> Option<Shown<'a>> {
        if self.wants_text || pager.search.is_some() {
            return None;
        }
        let screens = screens_of(&pager.document);
        let index = match (self.stepped_to, section_of_change(pager)) {
            (Some(index), _) => index,
            (None, Some(first_row)) => screens.iter().position(|body| body.first_row == first_row)?,
            (None, None) => 0,
        };
        Some(Shown { body: screens.get(index)?, index, count: screens.len() })
    }

    pub fn follow_change(&mut self) {
        self.stepped_to = None;
        self.corner = None;
    }

    /// Goes to the screen after the next line of keys, or the previous one. False at the end.
    pub fn step(&mut self, pager: &Pager, is_forward: bool) -> bool {
        self.wants_text = false;
        let count = screens_of(&pager.document).len();
        let next = match self.shown(pager) {
            Some(shown) => shown.index.checked_add_signed(if is_forward { 1 } else { -1 }),
            None => count.checked_sub(1),
        };
        let Some(next) = next.filter(|next| *next < count) else { return false };
        self.stepped_to = Some(next);
        self.corner = None;
        true
    }

    /// Shows the other version in the same place.
    pub fn flip(&mut self) {
        self.alone = Some(self.alone.map_or(Side::Old, Side::other));
    }

    pub fn switch_columns(&mut self) {
        self.alone = if self.alone.is_some() { None } else { Some(Side::New) };
        self.corner = None;
    }

    /// Scrolls a screen that does not fit. The next frame takes back what goes too far.
    pub fn update(&mut self, event: &Event) -> bool {
        let corner = self.corner.get_or_insert_default();
        let page = self.area.height as i16;
        let mut scroll = |right: i16, down: i16| {
            corner.x = corner.x.saturating_add_signed(right);
            corner.y = corner.y.saturating_add_signed(down);
        };
        match *event {
            Event::Move(Motion::Up) => scroll(0, -1),
            Event::Move(Motion::Down) => scroll(0, 1),
            Event::Move(Motion::PageUp) => scroll(0, -page),
            Event::Move(Motion::PageDown) => scroll(0, page),
            Event::Move(Motion::Top) => scroll(i16::MIN, i16::MIN),
            Event::Move(Motion::Bottom) => scroll(0, i16::MAX),
            Event::Move(Motion::Left) => scroll(-SIDEWAYS_STEP, 0),
            Event::Move(Motion::Right) => scroll(SIDEWAYS_STEP, 0),
            Event::Wheel(at, rows) if self.area.contains(at) => scroll(0, rows as i16),
            _ => return false,
        }
        true
    }
}
