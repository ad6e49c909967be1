//! The Run tab: launching, the tests of a run as they finish, and their transcripts as they are written.

mod actions;
mod board;
mod builds;
mod driver;
mod launch;
mod live;
mod pairing;
mod verdicts;
mod view;
mod watching;
mod why;
mod workers;

use std::sync::Arc;
use std::time::Duration;

use ratatui::layout::Rect;

use self::board::{Board, Key};
use self::builds::Builds;
use self::driver::Active;
pub(super) use self::launch::{Launch, Launcher};
use self::live::Glimpse;
pub(super) use self::why::Why;
use super::diff::{Case, Host, Viewer};
use super::finder::Finder;
use super::triage::TriageTab;
use super::widget::{List, Tail};
use super::{Action, Canvas, Cx, Event, Keyboard, Motion, Screen};
use crate::model::{Hash, Outcome, Result};
use crate::run::{Basis, Watch};
use crate::store::RunId;

#[derive(Default)]
pub(super) struct RunTab {
    board: Option<Board>,
    /// The rules that the board was read under. Those of a run's own results are not known.
    judged_by: Option<Hash>,
    is_reading: bool,
    /// What was last launched, and the run that came of it.
    launch: Option<Launch>,
    own_run: Option<RunId>,
    active: Option<Active>,
    /// How long the tests of `own_run` took.
    took: Option<Duration>,
    /// For watch mode to start from.
    basis: Option<(RunId, Basis)>,
    /// It rests here while one of its rounds runs.
    watch: Option<Watch>,
    builds: Builds,
    /// Those of `own_run`.
    workers: Vec<crate::run::WorkerState>,

    /// The rows that pass the filter, in order.
    rows: Vec<Key>,
    finder: Finder,
    hides_same: bool,
    list: List,
    /// The column of a sequence's grid.
    pair: usize,
    is_following: bool,
    is_in_detail: bool,

    viewer: Viewer,
    /// It is shown in place of the viewer for as long as there is one.
    glimpse: Option<Glimpse>,
    /// The test and pair that it is of, and the revisions of its windows.
    glimpsed: Option<(Key, usize, u64)>,
    tail: Tail,
}

impl RunTab {
    fn key(&self) -> Option<Key> {
        self.rows.get(self.list.cursor).copied()
    }

    fn case(&self) -> Option<Case> {
        self.board.as_ref()?.case(self.key()?, self.pair)
    }

    /// Shows the stored run with this id, or the latest.
    pub fn show_run(&mut self, id: Option<RunId>, cx: &mut Cx<Self>) {
        let (results, workspace) = (Arc::clone(&cx.results), Arc::clone(cx.workspace()));
        (self.is_reading, self.is_following) = (true, self.is_following && self.active.is_some());
        let verdicts = Arc::clone(&cx.catalog.verdicts);
        let read = move |_: &_| {
            let (store, rules) = (results.with_runs()?, &workspace.config.rules);
            store.map(|store| Ok((Board::read(&store, id, rules, verdicts)?, rules.fingerprint()))).transpose()
        };
        cx.latest("board", read, |tab, read: Result<_>, cx| {
            tab.is_reading = false;
            match read {
                Ok(Some((board, rules))) if tab.active.as_ref().is_none_or(|active| active.id.is_none()) => {
                    let is_other = tab.board.as_ref().is_none_or(|shown| shown.run.id != board.run.id);
                    tab.adopt(board, cx);
                    tab.judged_by = Some(rules);
                    tab.follow_verdicts(cx);
                    if is_other {
                        (tab.builds, tab.took) = (Builds::default(), None);
                        tab.go_to_first_trouble();
                    }
                    tab.follow(cx);
                }
                Ok(_) => {}
                Err(trouble) => cx.fail(trouble),
            }
        });
    }

    fn adopt(&mut self, board: Board, cx: &mut Cx<Self>) {
        let (id, cursor) = (board.run.id, self.key());
        let is_same = self.board.as_ref().is_some_and(|shown| shown.run.id == id);
        (self.judged_by, self.is_reading) = (None, false);
        if !is_same {
            cx.show_pair(&board.run.plan, 0);
            (self.pair, self.list.cursor, self.took) = (0, 0, None);
            cx.tell(move |tab: &mut TriageTab, cx: &mut Cx<_>| tab.show_run(id, cx));
        }
        cx.discard(self.board.replace(board));
        self.list_rows(cursor.filter(|_| is_same));
    }

    /// Reads the run again if the rules are not those that judged it.
    fn judge_again(&mut self, cx: &mut Cx<Self>) {
        let Some(board) = self.board.as_ref().filter(|_| self.active.is_none()) else { return };
        let rules = cx.workspace().config.rules.fingerprint();
        let mut results = board.keys().flat_map(|key| board.row(key).results.iter().flatten());
        if self.judged_by.map_or_else(|| results.any(|result| !result.is_judged_by(rules)), |judged| judged != rules) {
            self.show_run(Some(board.run.id), cx);
        }
    }

    /// Makes the rows again. The cursor goes to `cursor`, or to the row after where that would be.
    fn list_rows(&mut self, cursor: Option<Key>) {
        let Some(board) = &self.board else { return };
        self.rows = board.keys().filter(|key| self.passes(board, *key)).collect();
        self.place_cursor(cursor);
    }

    fn place_cursor(&mut self, cursor: Option<Key>) {
        self.list.select(cursor.map_or(0, |key| self.rows.partition_point(|row| *row < key)), self.rows.len());
    }

    fn passes(&self, board: &Board, key: Key) -> bool {
        let row = board.row(key);
        let is_running = matches!(key, Key::Test(position) if board.running.contains_key(&position));
        let has_word = |word: &str| row.name.to_lowercase().contains(&word.to_lowercase());
        let mut results = row.results.iter().flatten();
        let is_quiet =
            results.all(|it| matches!(it.outcome, Outcome::Same | Outcome::Skipped) || row.is_excused(it.pair));
        // Every configuration has the same note on the banner.
        let is_repeat = matches!(key, Key::Finding(1..)) && !board.run.plan.configurations.is_empty();
        (is_running || !is_quiet || !(self.hides_same || is_repeat))
            && self.finder.query().split_whitespace().all(has_word)
    }

    /// Lists or hides the one row that has changed, so that an event costs the same however long the run is.
    fn list_row(&mut self, key: Key) {
        match (self.board.as_ref().is_some_and(|board| self.passes(board, key)), self.rows.binary_search(&key)) {
            (true, Err(row)) => self.rows.insert(row, key),
            (false, Ok(row)) => drop(self.rows.remove(row)),
            _ => {}
        }
    }

    /// False if the filter hides it.
    fn go_to(&mut self, key: Key, pair: usize) -> bool {
        self.rows.binary_search(&key).map(|row| (self.list.cursor, self.pair) = (row, pair)).is_ok()
    }

    fn go_to_first_trouble(&mut self) -> bool {
        self.go_to_trouble_from(Key::Finding(0))
    }

    /// False if no row from `first` on is listed and needs a look.
    fn go_to_trouble_from(&mut self, first: Key) -> bool {
        let is_listed = |(key, _): &(Key, _)| *key >= first && self.rows.binary_search(key).is_ok();
        let found = self.board.as_ref().and_then(|board| board.failing().find(is_listed));
        found.is_some_and(|(key, pair)| self.go_to(key, pair))
    }

    /// Brings the detail up to date with the cursor, which while following is on the test that has run longest.
    fn follow(&mut self, cx: &mut Cx<Self>) {
        let Some(board) = &self.board else { return };
        let row_of = |position: &usize| self.rows.binary_search(&Key::Test(*position)).ok();
        if let Some(row) = board.running.keys().find_map(row_of).filter(|_| self.is_following) {
            self.list.cursor = row;
        }
        if cx.is_current_tab() {
            cx.show_pair(&board.run.plan, self.pair);
        }
        let lives = match self.key() {
            Some(key @ Key::Test(position)) => board.running.get(&position).map(|lives| (key, lives)),
            _ => None,
        };
        let Some((key, lives)) = lives else {
            cx.cancel("glimpse");
            self.glimpsed = None;
            return self.viewer.show(self.case(), cx);
        };
        let names = board.run.plan.versions.iter().map(|version| version.name.clone());
        let windows: Vec<_> = names.zip(lives.iter().cloned()).skip(self.pair).take(2).collect();
        let now = Some((key, self.pair, windows.iter().map(|(_, live)| live.revision()).sum()));
        if std::mem::replace(&mut self.glimpsed, now) != now {
            let (name, workspace) = (board.row(key).name.as_str().into(), Arc::clone(cx.workspace()));
            let look = move |_: &_| Glimpse::of(name, &windows, &workspace.config.rules);
            cx.latest("glimpse", look, |tab, glimpse, _| {
                if tab.glimpse.as_ref().is_none_or(|shown| shown.name != glimpse.name) {
                    tab.tail = Tail::default();
                }
                tab.glimpse = Some(glimpse);
            });
        }
    }

    /// Whether the glimpse is on screen. One of a finished test stays until the viewer has read its result.
    fn shows_glimpse(&self) -> bool {
        self.glimpse.is_some()
            && self.active.is_some()
            && (self.glimpsed.is_some() || self.viewer.is_reading() && self.is_following)
    }

    fn update_detail(&mut self, event: &Event, cx: &mut Cx<Self>) -> bool {
        if self.builds.is_shown {
            return self.builds.tail.update(event);
        }
        let has_moved = if self.shows_glimpse() { self.tail.update(event) } else { self.viewer.update(event, cx) };
        self.is_following &= !has_moved;
        has_moved
    }

    fn update_list(&mut self, event: &Event) -> bool {
        let last_pair = self.board.as_ref().map_or(0, |board| board.pairs() - 1);
        match event {
            Event::Move(Motion::Left) => self.pair = self.pair.saturating_sub(1),
            Event::Move(Motion::Right) if self.pair < last_pair => self.pair += 1,
            _ if self.list.update(event, self.rows.len()) => (self.is_following, self.builds.is_shown) = (false, false),
            _ => return false,
        }
        true
    }
}

impl Host for RunTab {
    fn viewer(&self) -> &Viewer {
        &self.viewer
    }

    fn viewer_mut(&mut self) -> &mut Viewer {
        &mut self.viewer
    }

    fn neighbour(&mut self, is_forward: bool) -> Option<Case> {
        let (board, here) = (self.board.as_ref()?, (self.key()?, self.pair));
        let listed = board.failing().filter(|(key, _)| self.rows.binary_search(key).is_ok());
        let (key, pair) =
            if is_forward { { listed }.find(|it| *it > here) } else { listed.take_while(|it| *it < here).last() }?;
        self.go_to(key, pair);
        (self.is_following, self.glimpsed, self.builds.is_shown) = (false, None, false);
        self.case()
    }
}

impl Screen for RunTab {
    const CONTEXT: &'static str = "run";
    const TITLE: &'static str = "Run";
    const ACTIONS: &'static [Action<Self>] = actions::ACTIONS;

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match event {
            Event::Shown if self.board.is_none() && self.active.is_none() => self.show_run(None, cx),
            Event::Shown => self.follow_names(cx),
            Event::Reloaded => {
                self.judge_again(cx);
                self.follow_verdicts(cx);
                self.follow_names(cx);
            }
            Event::NextPane => {
                self.is_in_detail = !self.is_in_detail || self.viewer.next_pane();
                self.finder.is_typing = false;
            }
            Event::Back if self.is_in_detail => self.is_in_detail = false,
            Event::Move(_) if self.is_in_detail => drop(self.update_detail(&event, cx)),
            Event::Move(_) => drop(self.update_list(&event)),
            _ if self.finder.update(&event) => self.list_rows(self.key()),
            _ if self.update_list(&event) => self.is_in_detail = false,
            _ => self.is_in_detail |= self.update_detail(&event, cx) && matches!(event, Event::Click(_)),
        }
        self.follow(cx);
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view_panes(canvas, area);
    }

    fn keyboard(&self) -> Keyboard {
        self.finder.keyboard()
    }

    fn unfinished(&self) -> Option<String> {
        self.active.as_ref().map(|_| "A run is under way. Quitting stops it, and keeps what has finished.".to_owned())
    }

    fn is_behind(&self) -> bool {
        self.is_reading && self.board.is_none()
    }
}
