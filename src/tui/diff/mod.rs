//! The diff viewer: one result's output, data, server log and noise. Any screen can hold one, as its [`Host`].

mod actions;
mod contents;
mod document;
mod draw;
mod draw_screens;
mod files;
mod layout;
mod line;
mod look;
mod mask;
mod overlay;
mod pager;
mod screens;
mod sheet;
mod view;

use std::ops::Range;
use std::sync::Arc;

use ratatui::layout::Rect;

pub(super) use self::actions::ViewerActions;
use self::document::{Row, Step};
pub(super) use self::mask::MaskEditor;
pub(super) use self::overlay::Diff;
use self::pager::Pager;
use self::screens::ScreenPager;
pub(super) use self::sheet::Case;
use self::sheet::{Manner, Pane, Place, Sheet};
use self::view::TreeSize;
use super::widget::List;
use super::{Cx, Event, Motion, Screen};
use crate::compare::{Channel, ProposedCells, Spot, emphasis, mask_over};
use crate::model::{Hash, Problem, Side};

/// A screen that holds a [`Viewer`].
pub(super) trait Host: Screen {
    fn viewer(&self) -> &Viewer;
    fn viewer_mut(&mut self) -> &mut Viewer;
    /// Moves to the next or the previous result that needs a look and is not [decided](Case::is_decided), and gives it.
    fn neighbour(&mut self, is_forward: bool) -> Option<Case>;
}

#[derive(Default)]
pub(super) struct Viewer {
    /// What was last asked for, and the fingerprint of the rules at that time.
    wanted: Option<(Case, Hash)>,
    /// It stays until the next is ready, so that the pane never flickers.
    sheet: Option<Sheet>,
    is_reading: bool,
    manner: Manner,
    pager: Pager,
    screens: ScreenPager,
    files: List,
    is_in_files: bool,
    tabs: Vec<(Rect, Pane)>,
    tree_size: TreeSize,
}

impl Viewer {
    /// Shows `case` at its own first line that has no verdict. If it is shown already, it is read again only if the rules have changed.
    pub fn show<S: Host>(&mut self, case: Option<Case>, cx: &mut Cx<S>) {
        let wanted = case.map(|case| (case, cx.workspace().config.rules.fingerprint()));
        if wanted != self.wanted {
            self.wanted = wanted;
            self.read(Place::Difference, cx);
        }
    }

    /// The result that is on screen.
    pub fn case(&self) -> Option<&Case> {
        self.sheet.as_ref().map(|sheet| &sheet.case)
    }

    /// Whether what is on screen is about to be replaced.
    pub fn is_reading(&self) -> bool {
        self.is_reading
    }

    /// Whether a session of what is on screen ended before its last grain.
    pub fn has_unrun_grains(&self) -> bool {
        self.sheet.as_ref().is_some_and(|sheet| sheet.has_unrun_grains)
    }

    fn read<S: Host>(&mut self, place: Place, cx: &mut Cx<S>) {
        self.read_to(place, Step::NEXT, cx);
    }

    /// As [`Self::read`], and highlights the change there on which `step` lands.
    fn read_to<S: Host>(&mut self, place: Place, step: Step, cx: &mut Cx<S>) {
        let Some((case, _)) = self.wanted.clone() else {
            self.is_reading = false;
            cx.cancel("viewer");
            return cx.discard((self.sheet.take(), self.pager.show(Arc::default(), step)));
        };
        self.is_reading = true;
        let (results, workspace, manner) = (Arc::clone(&cx.results), Arc::clone(cx.workspace()), self.manner);
        let read = move |_: &_| {
            let rules = &workspace.config.rules;
            let sheet = results.open().and_then(|store| Sheet::read(&store, rules, case.clone(), place, step, manner));
            sheet.unwrap_or_else(|trouble| Sheet::saying(&trouble.to_string(), case))
        };
        cx.latest("viewer", read, move |host, sheet, cx| {
            let viewer = host.viewer_mut();
            (viewer.is_reading, viewer.files.cursor) = (false, sheet.file);
            viewer.is_in_files &= sheet.pane == Pane::Data;
            let document = viewer.pager.show(Arc::clone(&sheet.document), step);
            viewer.screens.follow_change();
            cx.cancel("viewer-search");
            cx.discard((document, viewer.sheet.replace(sheet)));
        });
    }

    fn open<S: Host>(&mut self, pane: Pane, cx: &mut Cx<S>) {
        self.read(Place::At(pane, None), cx);
    }

    /// Follows a motion, or the mouse over it. Says whether the event was one of those.
    pub fn update<S: Host>(&mut self, event: &Event, cx: &mut Cx<S>) -> bool {
        let Some(sheet) = &self.sheet else { return false };
        if let Event::Click(at) = event
            && let Some((_, pane)) = self.tabs.iter().find(|(area, _)| area.contains(*at))
        {
            self.open(*pane, cx);
            return true;
        }
        let is_for_files = match event {
            Event::Click(at) | Event::Wheel(at, _) => sheet.pane == Pane::Data && self.files.contains(*at),
            Event::Move(Motion::Left | Motion::Right) => false,
            _ => self.is_in_files,
        };
        if !is_for_files && self.shows_screen() {
            return self.screens.update(event);
        }
        if !is_for_files {
            return self.pager.update(event);
        }
        let has_moved = self.files.update(event, sheet.files.len());
        if has_moved {
            self.open_file(cx);
        }
        has_moved
    }

    fn shows_screen(&self) -> bool {
        self.screens.shown(&self.pager).is_some()
    }

    /// Goes to another change of this document. False if there is none.
    fn step(&mut self, step: Step) -> bool {
        // All the changes of a screen are in sight at once.
        let in_sight = screens::section_of_change(&self.pager).filter(|_| self.shows_screen());
        let change = self.pager.change;
        while self.pager.step(step) {
            if in_sight.is_none() || screens::section_of_change(&self.pager) != in_sight {
                self.screens.follow_change();
                return true;
            }
        }
        self.pager.change = change;
        false
    }

    fn open_file<S: Host>(&mut self, cx: &mut Cx<S>) {
        let node = self.sheet.as_ref().and_then(|sheet| sheet.files.get(self.files.cursor));
        self.read(Place::At(Pane::Data, node.map(|node| node.name.clone())), cx);
    }

    /// Moves the focus from the text to the tree of files, if there is one. False if the focus leaves the viewer.
    pub fn next_pane(&mut self) -> bool {
        self.is_in_files = !self.is_in_files && self.sheet.as_ref().is_some_and(|sheet| sheet.pane == Pane::Data);
        self.is_in_files
    }

    /// Ends any search. False if there was none.
    pub fn back_out(&mut self) -> bool {
        let had_search = self.pager.search.is_some();
        self.pager.set_search(None);
        had_search
    }

    /// The TOML of a mask that would hide the first words that changed in the highlighted change.
    pub fn mask(&self) -> Result<String, Problem> {
        let masked = self.sheet.as_ref().and_then(|sheet| sheet.masked.as_ref());
        let observation = masked.ok_or_else(|| Problem::new("a mask is made from the text as it was compared"))?;
        let document = &self.pager.document;
        let rows = document.changes.get(self.pager.change).map_or(0..0, |at| document.stretches[*at].rows.clone());
        if let Some(Row::Lines(body, _)) = rows.clone().next().map(|row| document.row(row))
            && body.section.part.channel() == Some(Channel::Exit)
        {
            return Err(Problem::new("no mask can hide how a process ended").hint("give the change a verdict"));
        }
        let body =
            self.screens.shown(&self.pager).map(|shown| shown.body).or_else(|| document.body(rows.clone().next()?));
        if let Some(section) = body.map(|body| &body.section)
            && let Some(screens) = &section.screens
        {
            let area = screens.areas_of_change().into_iter().next();
            let area = area.ok_or_else(|| Problem::new("no cell of this screen has changed"))?;
            return Ok(ProposedCells::of_change(observation, &section.part, area).toml());
        }
        let mask = |row: usize| {
            let Row::Lines(body, row) = document.row(row) else { return None };
            let section = &body.section;
            let old = row.lines.old.as_ref()?;
            let new = &section.new[row.lines.new.as_ref()?.bytes.clone()];
            let in_text = |bytes: &Range<usize>| old.bytes.start + bytes.start..old.bytes.start + bytes.end;
            let (removed, added) = emphasis(&section.old[old.bytes.clone()], new)
                .into_iter()
                .filter(|(old, new)| !old.is_empty() && !new.is_empty())
                .min_by_key(|(removed, _)| body.owners.are_words_of_other(Side::Old, &in_text(removed)))?;
            let place = in_text(&removed);
            mask_over(&[Spot::of_change(observation, &section.part, &section.old, place, &new[added])?])
        };
        rows.take(100).find_map(mask).ok_or_else(|| {
            Problem::new("no mask fits this change").hint("a mask stands for words that vary within a line")
        })
    }
}
