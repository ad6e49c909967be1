//! A place in a document, and moving it. Every step costs only what is on screen, however long the document is.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use regex::bytes::Regex;

use super::document::{Document, Kind, Row};
use super::line::{Laid, Mark};
use crate::tui::widget::wrapped;
use crate::tui::{Event, Motion};

/// Below this width the two sides take turns in one column.
const NARROW: u16 = 80;
const SIDEWAYS_STEP: usize = 12;
const MOST_LAID: usize = 512;

/// One row of the screen: a wrapped line of an item of a stretch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot {
    pub stretch: usize,
    pub item: usize,
    pub line: usize,
}

pub(super) enum Item {
    /// It hides this many lines.
    Fold(usize),
    /// A row of the document, or in one column just this side of it.
    Row(usize, Option<usize>),
}

/// What is to come into view at the next frame, when the size is known.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    Change,
    Hit,
}

pub(super) struct Search {
    pub text: String,
    pub pattern: Regex,
    pub rows: Vec<usize>,
    pub current: usize,
}

#[derive(Default)]
pub(super) struct Pager {
    pub document: Arc<Document>,
    pub top: Spot,
    /// Columns out of sight at the left, while lines are not wrapped.
    pub sideways: usize,
    /// An index into the document's changes.
    pub change: usize,
    pub search: Option<Search>,
    pub goal: Option<Goal>,
    pub is_unwrapped: bool,
    /// What the tester chose, in place of what fits.
    pub wants_one_column: Option<bool>,
    pub area: Rect,
    is_unfolded: bool,
    opened: HashSet<usize>,
    laid: RefCell<HashMap<usize, Rc<[Laid; 2]>>>,
}

impl Pager {
    /// Shows `document` at this change, or else its last, and gives the one that it replaces.
    pub fn show(&mut self, document: Arc<Document>, change: usize) -> Arc<Document> {
        self.change = change.min(document.changes.len().saturating_sub(1));
        (self.top, self.sideways, self.goal) = (Spot::default(), 0, Some(Goal::Change));
        self.opened.clear();
        self.set_search(None);
        std::mem::replace(&mut self.document, document)
    }

    pub fn set_search(&mut self, search: Option<Search>) {
        self.goal = search.as_ref().map(|_| Goal::Hit).or(self.goal);
        self.search = search;
        self.laid.get_mut().clear();
    }

    pub fn switch_folds(&mut self) {
        self.is_unfolded ^= true;
        self.opened.clear();
    }

    pub fn is_one_column(&self) -> bool {
        self.document.is_single() || self.wants_one_column.unwrap_or(self.area.width < NARROW)
    }

    /// The columns before the text of a line: a cursor, one or two numbers, and a sign.
    pub fn gutter(&self) -> usize {
        let numbers = if self.is_one_column() && !self.document.is_single() { 2 } else { 1 };
        2 + numbers * (self.document.digits + 1)
    }

    pub fn column_width(&self) -> u16 {
        if self.is_one_column() { self.area.width } else { self.area.width.saturating_sub(1) / 2 }
    }

    pub fn text_width(&self) -> usize {
        usize::from(self.column_width()).saturating_sub(self.gutter()).max(1)
    }

    fn is_folded(&self, stretch: usize) -> bool {
        !self.is_unfolded && !self.opened.contains(&stretch)
    }

    fn items(&self, index: usize) -> usize {
        let stretch = &self.document.stretches[index];
        match stretch.kind {
            Kind::Fold(_) if self.is_folded(index) => 1,
            Kind::Change { removed, added } if self.is_one_column() => removed + added,
            _ => stretch.rows.len(),
        }
    }

    pub fn item(&self, spot: Spot) -> Item {
        let stretch = &self.document.stretches[spot.stretch];
        let row = stretch.rows.start + spot.item;
        match stretch.kind {
            Kind::Fold(lines) if self.is_folded(spot.stretch) => Item::Fold(lines),
            _ if !self.is_one_column() => Item::Row(row, None),
            Kind::Change { removed, .. } if spot.item < removed => Item::Row(row, Some(0)),
            Kind::Change { removed, .. } => Item::Row(row - removed, Some(1)),
            _ => Item::Row(row, Some(1)),
        }
    }

    pub fn laid(&self, row: usize) -> Rc<[Laid; 2]> {
        let mut laid = self.laid.borrow_mut();
        if laid.len() > MOST_LAID {
            laid.clear();
        }
        let lay = || {
            let lines = self.document.lines(row).map(|line| line.map(|(_, bytes)| bytes));
            let search = self.search.as_ref().map(|search| &search.pattern);
            Rc::new(if lines[0] == lines[1] {
                lines.map(|line| Laid::plain(line.unwrap_or_default(), search))
            } else {
                Laid::changed(lines, search)
            })
        };
        Rc::clone(laid.entry(row).or_insert_with(lay))
    }

    pub fn remark_lines(&self, remark: &str) -> Vec<String> {
        wrapped(remark, self.area.width.saturating_sub(2))
    }

    fn height(&self, spot: Spot) -> usize {
        let Item::Row(row, side) = self.item(spot) else { return 1 };
        match self.document.row(row) {
            Row::Remark(text) | Row::Script(text) => self.remark_lines(text).len(),
            Row::Lines(..) if !self.is_unwrapped => {
                let height = |side: usize| self.laid(row)[side].height(self.text_width());
                side.map_or_else(|| height(0).max(height(1)), height)
            }
            _ => 1,
        }
    }

    fn below(&self, spot: Spot) -> Option<Spot> {
        if spot.line + 1 < self.height(spot) {
            Some(Spot { line: spot.line + 1, ..spot })
        } else if spot.item + 1 < self.items(spot.stretch) {
            Some(Spot { item: spot.item + 1, line: 0, ..spot })
        } else {
            (spot.stretch + 1 < self.document.stretches.len()).then_some(Spot::start_of(spot.stretch + 1))
        }
    }

    fn above(&self, spot: Spot) -> Option<Spot> {
        let above = match spot {
            Spot { line: 1.., .. } => Spot { line: spot.line - 1, ..spot },
            Spot { item: 1.., .. } => Spot { item: spot.item - 1, line: usize::MAX, ..spot },
            _ => Spot::end_of(spot.stretch.checked_sub(1)?),
        };
        Some(self.nearest(above))
    }

    /// `spot`, or what is left of it after the layout has changed.
    fn nearest(&self, mut spot: Spot) -> Spot {
        spot.stretch = spot.stretch.min(self.document.stretches.len() - 1);
        spot.item = spot.item.min(self.items(spot.stretch) - 1);
        spot.line = spot.line.min(self.height(spot) - 1);
        spot
    }

    fn moved(&self, spot: Spot, rows: isize) -> Spot {
        let step = |spot: &Spot| if rows < 0 { self.above(*spot) } else { self.below(*spot) };
        std::iter::successors(Some(spot), step).take(rows.unsigned_abs() + 1).last().unwrap_or(spot)
    }

    /// What is on screen, from the top.
    pub fn spots(&self) -> Vec<Spot> {
        let top = (!self.document.stretches.is_empty()).then(|| self.nearest(self.top));
        std::iter::successors(top, |spot| self.below(*spot)).take(usize::from(self.area.height)).collect()
    }

    /// Takes `area`, reaches any goal, and leaves no blank rows below the end that could be filled.
    pub fn settle(&mut self, area: Rect) {
        self.area = area;
        if self.document.stretches.is_empty() {
            return;
        }
        if let Some(spot) = self.goal.take().and_then(|goal| self.reach(goal)) {
            let spots = self.spots();
            let is_in_view = spots.iter().rev().skip(spots.len() / 4).any(|shown| *shown == spot);
            self.top = if is_in_view { self.top } else { self.moved(spot, -(area.height as isize / 3)) };
        }
        let missing = usize::from(area.height) - self.spots().len();
        self.top = self.moved(self.nearest(self.top), -(missing as isize));
    }

    /// The spot of a goal, with its fold opened and its column brought into view.
    fn reach(&mut self, goal: Goal) -> Option<Spot> {
        let document = Arc::clone(&self.document);
        let (row, mark) = match goal {
            Goal::Change => (document.stretches[*document.changes.get(self.change)?].rows.start, Mark::Changed),
            Goal::Hit => (self.search.as_ref().and_then(|it| it.rows.get(it.current).copied())?, Mark::Found),
        };
        let (stretch, laid, width) = (document.stretch_of(row), self.laid(row), self.text_width());
        self.opened.insert(stretch);
        let marked = (0..2).find_map(|side| Some((side, laid[side].first(mark)?)));
        let (side, byte) = marked.unwrap_or((0, 0));
        let skipped = match document.stretches[stretch].kind {
            Kind::Change { removed, .. } if side == 1 && self.is_one_column() => removed,
            _ => 0,
        };
        let column = laid[side].column_of(byte);
        self.sideways = if self.is_unwrapped && column > width * 3 / 4 { column - width / 3 } else { 0 };
        let item = row - document.stretches[stretch].rows.start + skipped;
        Some(self.nearest(Spot { stretch, item, line: laid[side].row_of(byte, width) }))
    }

    /// Goes to the next or the previous hit of the search, or else change. False if there is no such change.
    pub fn step(&mut self, is_forward: bool) -> bool {
        if let Some(search) = self.search.as_mut().filter(|search| !search.rows.is_empty()) {
            let count = search.rows.len();
            search.current = (search.current + if is_forward { 1 } else { count - 1 }) % count;
            self.goal = Some(Goal::Hit);
            return true;
        }
        let next = self.change.checked_add_signed(if is_forward { 1 } else { -1 });
        let Some(next) = next.filter(|next| *next < self.document.changes.len()) else { return false };
        (self.change, self.goal) = (next, Some(Goal::Change));
        true
    }

    /// Follows a motion, or the mouse over it. Says whether the event was one of those.
    pub fn update(&mut self, event: &Event) -> bool {
        let page = (self.area.height as isize - 1).max(1);
        match *event {
            _ if self.document.stretches.is_empty() => return false,
            Event::Move(Motion::Up) => self.scroll(self.top, -1),
            Event::Move(Motion::Down) => self.scroll(self.top, 1),
            Event::Move(Motion::PageUp) => self.scroll(self.top, -page),
            Event::Move(Motion::PageDown) => self.scroll(self.top, page),
            Event::Move(Motion::Top) => self.scroll(Spot::default(), 0),
            Event::Move(Motion::Bottom) => self.scroll(Spot::end_of(usize::MAX), 0),
            Event::Move(Motion::Left) => self.sideways = self.sideways.saturating_sub(SIDEWAYS_STEP),
            Event::Move(Motion::Right) if self.is_unwrapped => self.sideways += SIDEWAYS_STEP,
            Event::Wheel(at, rows) if self.area.contains(at) => self.scroll(self.top, rows),
            Event::Click(at) if self.area.contains(at) => self.click(at),
            _ => return false,
        }
        true
    }

    /// The highlighted change keeps up with the scrolling, so that it is one that can be seen.
    fn scroll(&mut self, from: Spot, rows: isize) {
        (self.top, self.goal) = (self.moved(self.nearest(from), rows), None);
        self.settle(self.area);
        let (spots, changes) = (self.spots(), &self.document.changes);
        if let (Some(first), Some(last)) = (spots.first(), spots.last()) {
            let in_view =
                changes.partition_point(|it| *it < first.stretch)..changes.partition_point(|it| *it <= last.stretch);
            self.change = if in_view.is_empty() {
                in_view.start.saturating_sub(1)
            } else {
                self.change.clamp(in_view.start, in_view.end - 1)
            };
        }
    }

    /// Opens a fold, or highlights a change.
    fn click(&mut self, at: Position) {
        if let Some(spot) = self.spots().get(usize::from(at.y - self.area.y)) {
            self.opened.insert(spot.stretch);
            self.change = self.document.changes.binary_search(&spot.stretch).unwrap_or(self.change);
        }
    }
}

impl Spot {
    fn start_of(stretch: usize) -> Self {
        Self { stretch, item: 0, line: 0 }
    }

    fn end_of(stretch: usize) -> Self {
        Self { stretch, item: usize::MAX, line: usize::MAX }
    }
}
