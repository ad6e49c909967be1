//! A run as a grid: a row for each test, and a column for each configuration.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use crate::model::{Result, unlabelled};
use crate::report::Report;
use crate::store::{RunId, RunRecord, TestResult};
use crate::triage::{self, Group};
use crate::tui::diff::{Case, Diff};
use crate::tui::widget::List;
use crate::tui::{Action, Availability, Canvas, Cx, Event, Motion, Screen};

pub(in crate::tui) struct Grid {
    pub(super) run: RunRecord,
    pub(super) pair: usize,
    pub(super) tests: Vec<String>,
    /// By position.
    cells: Vec<Option<Arc<TestResult>>>,
    /// How many cells have no result yet.
    missing: usize,
    /// The width of the longest name.
    pub(super) longest: usize,
    /// The tests that are listed.
    pub(super) rows: Vec<usize>,
    hides_same: bool,
    pub(super) list: List,
    pub(super) column: usize,
    /// The first column that was drawn, and where.
    pub(super) drawn: (usize, u16),
    /// For the groups. It is read once every result is in.
    pub(super) report: Option<Report>,
    pub(super) is_tracing: bool,
}

impl Grid {
    /// `names` are by position, and the run must have configurations.
    pub fn new(run: RunRecord, pair: usize, names: &[&str], cells: Vec<Option<Arc<TestResult>>>) -> Self {
        let once = &names[..names.len() / run.plan.configurations.len()];
        let tests: Vec<_> = once.iter().map(|name| unlabelled(name).0.to_owned()).collect();
        let longest = tests.iter().map(|name| name.width()).max().unwrap_or(0);
        let missing = cells.iter().filter(|cell| cell.is_none()).count();
        let (rows, list, column, drawn, report) = Default::default();
        let mut grid = Self {
            run,
            pair,
            tests,
            cells,
            missing,
            longest,
            rows,
            hides_same: false,
            list,
            column,
            drawn,
            report,
            is_tracing: false,
        };
        grid.list_rows();
        grid.go_to_next(0);
        grid
    }

    /// Takes in a result that came while it was open.
    pub fn put(&mut self, run: RunId, result: Arc<TestResult>, cx: &mut Cx<Self>) {
        if (run, result.pair) == (self.run.id, self.pair) && !result.is_finding() {
            let position = result.position;
            self.missing -= usize::from(self.cells[position].replace(result).is_none());
            if self.hides_same && self.needs_a_look(position % self.tests.len(), position / self.tests.len()) {
                self.list_rows();
            }
            self.read_report(cx);
        }
    }

    /// Reads the groups, and the outcomes under the rules as they are now, if the run is complete.
    fn read_report(&mut self, cx: &mut Cx<Self>) {
        if self.missing > 0 {
            return;
        }
        let (workspace, results, id) = (Arc::clone(cx.workspace()), Arc::clone(&cx.results), self.run.id);
        let pair = self.pair;
        let read = move |_: &_| {
            let store = results.open()?;
            let report = store.flush().and_then(|()| Report::load(&workspace, &store, Some(id)))?;
            let own = report.results.iter().filter(|result| result.pair == pair && !result.is_finding());
            let cells = own.cloned().map(Arc::new).collect();
            Ok((report, cells))
        };
        cx.latest("report", read, |grid, read: Result<(Report, Vec<Arc<TestResult>>)>, cx| match read {
            Ok((report, cells)) => {
                for result in &cells {
                    grid.cells[result.position] = Some(Arc::clone(result));
                }
                cx.discard(grid.report.replace(report));
                grid.list_rows();
            }
            Err(trouble) => cx.fail(trouble),
        });
    }

    pub(super) fn columns(&self) -> usize {
        self.run.plan.configurations.len()
    }

    pub(super) fn cell(&self, test: usize, column: usize) -> Option<&Arc<TestResult>> {
        self.cells[column * self.tests.len() + test].as_ref()
    }

    pub(super) fn current(&self) -> Option<&Arc<TestResult>> {
        self.cell(*self.rows.get(self.list.cursor)?, self.column)
    }

    /// The groups that the result under the cursor is in.
    pub(super) fn groups(&self) -> Vec<&Group> {
        let Some((report, current)) = self.report.as_ref().zip(self.current()) else { return Vec::new() };
        let has_it =
            |group: &&Group| group.members.iter().any(|member| report.results[member.result].name == current.name);
        report.groups_of(self.pair).filter(has_it).collect()
    }

    fn needs_a_look(&self, test: usize, column: usize) -> bool {
        self.cell(test, column).is_some_and(|result| result.outcome.needs_a_look())
    }

    fn list_rows(&mut self) {
        let cursor = self.rows.get(self.list.cursor).copied().unwrap_or(0);
        let is_listed = |test: &usize| !self.hides_same || (0..self.columns()).any(|it| self.needs_a_look(*test, it));
        self.rows = (0..self.tests.len()).filter(is_listed).collect();
        self.list.select(self.rows.partition_point(|test| *test < cursor), self.rows.len());
    }

    /// To the next test that needs a look, in the first configuration where it does.
    fn go_to_next(&mut self, skipped: usize) {
        let from = self.list.cursor + skipped;
        let mut places =
            (from..self.rows.len()).chain(0..from.min(self.rows.len())).cartesian_product(0..self.columns());
        if let Some(place) = places.find(|(row, column)| self.needs_a_look(self.rows[*row], *column)) {
            (self.list.cursor, self.column) = place;
        }
    }

    /// The diff, from which the next and the previous are the same test in other configurations.
    fn open(&mut self, cx: &mut Cx<Self>) {
        let Some(&test) = self.rows.get(self.list.cursor) else { return };
        let case = |column| self.cell(test, column).map(|result| Case::new(&self.run.plan, result));
        let current = (0..self.column).filter(|column| self.cell(test, *column).is_some()).count();
        let cases: Vec<_> = (0..self.columns()).filter_map(case).collect();
        cx.open(Diff::new(self.run.id, cases.len(), move |index| cases[index].clone(), current));
    }

    fn traceable(&self) -> Option<&Group> {
        let report = self.report.as_ref()?;
        self.groups().into_iter().find(|group| is_traceable(report, group))
    }

    fn trace(&mut self, cx: &mut Cx<Self>) {
        let Some((group, mut report)) = self.traceable().cloned().zip(self.report.clone()) else { return };
        let engine = cx.engine();
        self.is_tracing = true;
        let work = async move {
            let engine = engine()?;
            let traced = triage::trace(&engine, &mut report.run, &report.results, &group).await;
            traced.map(|()| report)
        };
        let show = |grid: &mut Self, traced: Result<Report>, cx: &mut Cx<Self>| {
            grid.is_tracing = false;
            match traced {
                Ok(report) => grid.report = Some(report),
                Err(trouble) => cx.fail(trouble),
            }
        };
        cx.abortable(Some("trace"), |_| work, show);
    }
}

/// Whether a group depends on options that have yet to be found.
pub(in crate::tui) fn is_traceable(report: &Report, group: &Group) -> bool {
    report.dependence(group).is_some_and(|dependence| dependence.varies_by_test) && report.blame(group).is_none()
}

impl Screen for Grid {
    const CONTEXT: &'static str = "grid";
    const TITLE: &'static str = "Tests by configurations";
    const ACTIONS: &'static [Action<Self>] = &[
        Action::new("open", "enter", "Open the diff", Self::open)
            .footer("open")
            .when(|grid, _| Availability::needs(grid.current().is_some(), "this test has not finished")),
        Action::<Self>::new("next", "n", "Go to the next test that needs a look", |grid, _| grid.go_to_next(1))
            .footer("next"),
        Action::new("trace", "b", "Find the options that bring this difference on", Self::trace)
            .footer("trace the options")
            .when(|grid, _| Availability::only_if(!grid.is_tracing && grid.traceable().is_some())),
        Action::<Self>::new("hide", "s", "Hide the tests that need no look, or show them", |grid, _| {
            grid.hides_same ^= true;
            grid.list_rows();
        })
        .footer("hide same"),
        Action::<Self>::new("copy", "y", "Copy the configuration, as `--set` takes it", |grid, cx| {
            let settings = &grid.run.plan.configurations[grid.column].0;
            cx.copy("the configuration", settings.iter().map(|(option, value)| format!("{option}={value}")).join(","));
        })
        .footer("copy"),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        let last = self.columns() - 1;
        match event {
            Event::Shown | Event::Reloaded => self.read_report(cx),
            Event::Back => cx.close(),
            Event::Move(Motion::Left) => self.column = self.column.saturating_sub(1),
            Event::Move(Motion::Right) => self.column = last.min(self.column + 1),
            Event::Click(place) if self.list.update(&event, self.rows.len()) => {
                if let Some(across) = place.x.checked_sub(self.drawn.1) {
                    self.column = last.min(self.drawn.0 + usize::from(across) / self.cell_width());
                }
            }
            _ => drop(self.list.update(&event, self.rows.len())),
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view_panes(canvas, area);
    }
}
