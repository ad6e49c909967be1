//! A place in a document, and moving it. Every step costs only what is on screen, however long the document is.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use regex::bytes::Regex;

use super::document::{Document, Kind, LinePlace, Row, Step};
use super::layout::Choices;
use super::line::{Laid, Mark};
use crate::model::{Pair, Side};
use crate::report::line::{Length, shown_lines};
use crate::tui::widget::wrapped;
use crate::tui::{Event, Motion};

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
    /// A row of the document, side by side.
    Row(usize),
    /// One side of a row, in one column.
    Line(LinePlace),
}

/// A row's lines, ready for the screen.
#[derive(Default)]
pub(super) struct LaidRow {
    pub lines: Pair<Laid>,
    /// In a table, the columns in which it changed.
    pub columns: Option<String>,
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
    pub choices: Choices,
    pub area: Rect,
    is_unfolded: bool,
    opened: HashSet<usize>,
    laid: RefCell<HashMap<usize, Rc<LaidRow>>>,
}

impl Pager {
    /// Shows `document` at the change on which `step` lands, and gives the one that it replaces.
    pub fn show(&mut self, document: Arc<Document>, step: Step) -> Arc<Document> {
        self.change = step.land(document.changes.len(), |change| document.owner_of(change)).unwrap_or(0);
        self.top = Spot::default();
        self.sideways = 0;
        self.goal = Some(Goal::Change);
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

    fn is_folded(&self, stretch: usize) -> bool {
        !self.is_unfolded && !self.opened.contains(&stretch)
    }

    fn items(&self, index: usize) -> usize {
        let stretch = &self.document.stretches[index];
        match &stretch.kind {
            Kind::Fold(_) if self.is_folded(index) => 1,
            Kind::Change(change) if self.is_one_column() => change.removed + change.added,
            _ => stretch.rows.len(),
        }
    }

    pub fn item(&self, spot: Spot) -> Item {
        let stretch = &self.document.stretches[spot.stretch];
        match stretch.kind {
            Kind::Fold(lines) if self.is_folded(spot.stretch) => Item::Fold(lines),
            _ if self.is_one_column() => Item::Line(self.document.line_in_column(stretch, spot.item)),
            _ => Item::Row(stretch.rows.start + spot.item),
        }
    }

    /// The row of the document at `spot`, or the last that its fold hides.
    pub fn last_row(&self, spot: Spot) -> usize {
        match self.item(spot) {
            Item::Fold(_) => self.document.stretches[spot.stretch].rows.end - 1,
            Item::Row(row) | Item::Line(LinePlace { row, .. }) => row,
        }
    }

    /// The first row of the screen that shows this line.
    fn spot_of(&self, place: LinePlace) -> Spot {
        let index = self.document.stretch_of(place.row);
        let stretch = &self.document.stretches[index];
        let item = if self.is_one_column() {
            self.document.position_in_column(stretch, place)
        } else {
            place.row - stretch.rows.start
        };
        Spot { stretch: index, item, line: 0 }
    }

    /// The header that takes the place of the first of `spots`, because its table goes on below that.
    pub fn pinned_header(&self, spots: &[Spot]) -> Option<Spot> {
        let [first, second, _, ..] = spots else { return None };
        let row = self.document.header_of(self.last_row(*second))?;
        let Row::Lines(_, lines) = self.document.row(row) else { return None };
        let side = if lines.lines.new.is_some() { Side::New } else { Side::Old };
        let header = self.spot_of(LinePlace { row, side });
        (header < *first && self.last_row(*first) > row).then_some(header)
    }

    pub fn laid(&self, row: usize) -> Rc<LaidRow> {
        let mut laid = self.laid.borrow_mut();
        if laid.len() > MOST_LAID {
            laid.clear();
        }
        Rc::clone(laid.entry(row).or_insert_with(|| Rc::new(self.lay(row))))
    }

    fn lay(&self, index: usize) -> LaidRow {
        let Row::Lines(body, row) = self.document.row(index) else { return LaidRow::default() };
        let mut lines = shown_lines(&body.section, &row, self.document.spelling, Length::Whole);
        if body.owners.of_row(&row).is_some_and(|owner| !owner.is_other) {
            body.owners.attribute(&mut lines);
        }
        let search = self.search.as_ref().map(|search| &search.pattern);
        LaidRow {
            columns: body.table_at(index).and_then(|table| table.changed_columns(&body.section, &row, &lines)),
            lines: lines.map(|line| line.map(|line| Laid::new(&line, search)).unwrap_or_default()),
        }
    }

    pub fn remark_lines(&self, remark: &str) -> Vec<String> {
        wrapped(remark, self.area.width.saturating_sub(2))
    }

    fn height(&self, spot: Spot) -> usize {
        let sides = match self.item(spot) {
            Item::Fold(_) => return 1,
            Item::Row(_) => Side::BOTH,
            Item::Line(place) => [place.side; 2],
        };
        let row = self.last_row(spot);
        match self.document.row(row) {
            Row::Remark(text) | Row::Script(text) => self.remark_lines(text).len(),
            Row::Lines(..) if !self.scrolls(row) => {
                let laid = self.laid(row);
                sides.into_iter().map(|side| laid.lines[side].height(self.text_width(side))).fold(1, usize::max)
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
            let is_covered = spots.first() == Some(&spot) && self.pinned_header(&spots).is_some();
            let is_in_view = !is_covered && spots.iter().rev().skip(spots.len() / 4).any(|shown| *shown == spot);
            self.top = if is_in_view { self.top } else { self.moved(spot, -(area.height as isize / 3)) };
        }
        let missing = usize::from(area.height) - self.spots().len();
        self.top = self.moved(self.nearest(self.top), -(missing as isize));
    }

    /// The spot of a goal, with its fold opened and its column brought into view.
    fn reach(&mut self, goal: Goal) -> Option<Spot> {
        let document = Arc::clone(&self.document);
        let (row, marks) = match goal {
            Goal::Change => {
                let stretch = &document.stretches[*document.changes.get(self.change)?];
                (stretch.rows.start, [Mark::Changed, Mark::Underlined].as_slice())
            }
            Goal::Hit => (*self.search.as_ref().and_then(|it| it.rows.get(it.current))?, [Mark::Found].as_slice()),
        };
        self.opened.insert(document.stretch_of(row));
        let laid = self.laid(row);
        let has_old = matches!(document.row(row), Row::Lines(_, row) if row.lines.old.is_some());
        let first = |mark: &Mark| Side::BOTH.into_iter().find_map(|side| Some((side, laid.lines[side].first(*mark)?)));
        let (side, byte) = marks.iter().find_map(first).unwrap_or((if has_old { Side::Old } else { Side::New }, 0));
        let spot = self.spot_of(LinePlace { row, side });
        let width = self.text_width(side);
        if !self.scrolls(row) {
            self.sideways = 0;
            return Some(self.nearest(Spot { line: laid.lines[side].row_of(byte, width), ..spot }));
        }
        let column = laid.lines[side].column_of(byte);
        self.sideways = if column > width * 3 / 4 { column - width / 2 } else { 0 };
        if let Some(table_width) = self.table_width_at(row).filter(|table_width| column < *table_width) {
            self.sideways = self.sideways.min(table_width.saturating_sub(width));
        }
        Some(self.nearest(spot))
    }

    /// Goes to the next or the previous hit of the search, or else change. False if there is no such change.
    pub fn step(&mut self, step: Step) -> bool {
        if let Some(search) = self.search.as_mut().filter(|search| !search.rows.is_empty()) {
            let count = search.rows.len();
            search.current = (search.current + if step.is_forward { 1 } else { count - 1 }) % count;
            self.goal = Some(Goal::Hit);
            return true;
        }
        let document = &self.document;
        let Some(next) = step.take(self.change, document.changes.len(), |it| document.owner_of(it)) else {
            return false;
        };
        self.change = next;
        self.goal = Some(Goal::Change);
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
            Event::Move(Motion::Right) if self.can_scroll_sideways() => self.sideways += SIDEWAYS_STEP,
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
