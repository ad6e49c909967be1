//! What can be done to a run.

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;

use super::{Launch, Launcher, RunTab as Tab};
use crate::model::{Outcome, Problem, Result, Tally, Verdict, unlabelled};
use crate::run::Selection;
use crate::store::{RunId, Store, TestResult};
use crate::triage::{Standing, verdict_of};
use crate::tui::configurations::Grid;
use crate::tui::diff::{Diff, Host, ViewerActions};
use crate::tui::finder::Finder;
use crate::tui::overlay::{Choice, Picker};
use crate::tui::{Action, Availability, Cx, Shared};
use crate::workspace::Verdicts;

/// Counting a run's outcomes reads all of its results, so older runs are listed without.
const COUNTED_RUNS: usize = 30;

pub(super) const ACTIONS: &[Action<Tab>] = &[
    Action::<Tab>::new("keep-filter", "enter", "Keep the filter", |tab, _| tab.finder.is_typing = false)
        .footer("keep the filter")
        .when(|tab, _| Availability::only_if(tab.finder.is_typing)),
    Action::<Tab>::new("start", "enter", "Run every grain on the pair", |tab, cx| tab.launch(Launch::proposed(cx), cx))
        .footer("run all")
        .when(|tab, _| Availability::only_if(tab.board.is_none() && tab.active.is_none())),
    Action::new("open", "enter", "Open the diff", Tab::open).footer("open").when(|tab, _| {
        let has_any = tab.case().is_some() || tab.board.as_ref().is_some_and(|board| board.has_trouble());
        Availability::only_if(tab.board.is_some()).and(Availability::needs(has_any, "this test has not finished"))
    }),
    Action::<Tab>::new("next", "n", "Go to the next test that needs a look", |tab, cx| tab.step(true, cx))
        .footer("next")
        .when(has_trouble),
    Action::<Tab>::new("previous", "N", "Go to the previous one", |tab, cx| tab.step(false, cx)).when(has_trouble),
    Action::new("grid", "c", "Show the tests by configurations", Tab::open_grid).footer("grid").when(|tab, _| {
        Availability::only_if(tab.board.as_ref().is_some_and(|board| !board.run.plan.configurations.is_empty()))
    }),
    Action::<Tab>::new("follow", "f", "Follow whatever runs", |tab, cx| {
        (tab.is_following, tab.tail) = (true, Default::default());
        tab.follow(cx);
    })
    .footer("follow")
    .when(|tab, _| Availability::only_if(tab.active.is_some() && !tab.is_following)),
    Action::<Tab>::new("pin", "f", "Stay with this test", |tab, _| tab.is_following = false)
        .footer("pin")
        .when(|tab, _| Availability::only_if(tab.active.is_some() && tab.is_following)),
    Action::<Tab>::new("pause", "p", "Start no more tests", |tab, _| tab.set_paused(true)).footer("pause").when(
        |tab, _| Availability::only_if(tab.active.as_ref().is_some_and(|it| it.control.is_some() && !it.is_paused)),
    ),
    Action::<Tab>::new("resume", "p", "Go on with a paused or unfinished run", |tab, cx| match tab.active {
        Some(_) => tab.set_paused(false),
        None => tab.resume_stored(cx),
    })
    .footer("resume")
    .when(|tab, _| {
        let is_unfinished = tab.board.as_ref().is_some_and(|board| !board.is_complete());
        Availability::only_if(tab.active.as_ref().map_or(is_unfinished, |active| active.is_paused))
    }),
    Action::new("stop", "x", "Stop the run, and keep what has finished", Tab::stop)
        .footer("stop")
        .when(|tab, _| Availability::needs(tab.active.is_some(), "nothing is running")),
    Action::new("launch", "r", "Choose a suite and versions to run", Tab::ask).footer("new run"),
    Action::new("rerun", "R", "Rerun what differed or ended in an error", Tab::rerun)
        .footer("rerun")
        .when(|tab, shared| is_idle(tab, shared).and(has_trouble(tab, shared))),
    Action::new("watch", "w", "Rerun whatever an edit or a rebuild affects", Tab::start_watching)
        .footer("watch")
        .when(|tab, _| Availability::only_if(!tab.is_watching()).and(has_board(tab))),
    Action::new("unwatch", "w", "Stop watching", Tab::stop_watching)
        .footer("stop watching")
        .when(|tab, _| Availability::only_if(tab.is_watching())),
    Action::new("past", "o", "Open a past run", Tab::pick_run).footer("past runs").when(is_idle),
    Action::<Tab>::new("hide", "s", "Hide the tests that are the same, skipped or excused, or show them", |tab, cx| {
        tab.hides_same ^= true;
        tab.list_rows(tab.key());
        tab.follow(cx);
    })
    .footer("hide same")
    .when(|tab, _| has_board(tab)),
    Action::<Tab>::new("filter", "/", "Filter by name", |tab, _| {
        (tab.finder, tab.is_in_detail) = (Finder::typing(), false);
        tab.list_rows(tab.key());
    })
    .footer("filter")
    .when(|tab, _| has_board(tab)),
    Action::<Tab>::new("builds", "b", "Show the output of the builds, or the test again", |tab, _| {
        tab.builds.is_shown ^= true;
    })
    .footer("builds")
    .when(|tab, _| Availability::needs(!tab.builds.is_empty(), "this run built nothing")),
    Tab::NEXT_PANE,
    Tab::PREVIOUS_PANE,
    Tab::DATA,
    Tab::GROW_TREE,
    Tab::SHRINK_TREE,
    Tab::LOG,
    Action::new("why", "W", "Show why each test was run or skipped", Tab::explain)
        .when(|tab, _| Availability::needs(tab.board.is_some(), "there is no run")),
];

fn has_board(tab: &Tab) -> Availability {
    Availability::needs(tab.board.is_some(), "there is no run yet")
}

fn is_idle(tab: &Tab, _: &Shared) -> Availability {
    Availability::needs(tab.active.is_none(), "a run is under way")
}

fn has_trouble(tab: &Tab, _: &Shared) -> Availability {
    Availability::needs(tab.board.as_ref().is_some_and(|board| board.has_trouble()), "nothing differs")
}

impl Tab {
    fn ask(&mut self, cx: &mut Cx<Self>) {
        let mut launch = self.launch.clone().unwrap_or_else(|| Launch::proposed(cx));
        if launch.selection.tests.is_some() {
            launch.selection = Launch::proposed(cx).selection;
        }
        cx.open(Launcher::new(launch));
    }

    /// Opens the test under the cursor, or the first that needs a look if the tester has not chosen one that can be.
    fn open(&mut self, cx: &mut Cx<Self>) {
        if self.case().is_none() {
            self.go_to_first_trouble();
        }
        let Some((board, key)) = self.board.as_ref().zip(self.key()).filter(|_| self.case().is_some()) else { return };
        let mut places: Vec<_> = board.troubled().collect();
        let current = places.binary_search(&(key, self.pair)).unwrap_or_else(|at| {
            places.insert(at, (key, self.pair));
            at
        });
        let cases: Vec<_> = places.into_iter().filter_map(|(key, pair)| board.case(key, pair)).collect();
        cx.open(Diff::new(board.run.id, cases.len(), move |index| cases[index].clone(), current));
        self.follow(cx);
    }

    fn open_grid(&mut self, cx: &mut Cx<Self>) {
        let Some(board) = &self.board else { return };
        let names: Vec<_> = board.tests.iter().map(|row| row.name.as_str()).collect();
        let cells = board.tests.iter().map(|row| row.results[self.pair].clone()).collect();
        cx.open(Grid::new(board.run.clone(), self.pair, &names, cells));
    }

    fn step(&mut self, is_forward: bool, cx: &mut Cx<Self>) {
        if self.neighbour(is_forward).is_none() {
            (self.is_following, self.builds.is_shown) = (false, false);
            self.go_to_first_trouble();
        }
        if self.board.as_ref().is_some_and(|board| board.failing().next().is_none()) {
            cx.notify("Every difference is intended or known");
        }
        self.follow(cx);
    }

    fn set_paused(&mut self, is_paused: bool) {
        let Some(active) = &mut self.active else { return };
        active.control.iter().for_each(|control| if is_paused { control.pause() } else { control.resume() });
        active.is_paused = is_paused;
        // The rate is that since the last pause.
        active.pace = active.pace.zip(self.board.as_ref()).map(|(_, board)| (Instant::now(), board.tally.total()));
    }

    fn stop(&mut self, cx: &mut Cx<Self>) {
        self.stop_watching(cx);
        match self.active.as_mut().and_then(|active| Some((active.control.as_ref()?, &mut active.is_stopping))) {
            Some((control, is_stopping)) => {
                *is_stopping = true;
                control.stop();
            }
            None => self.abandon(cx),
        }
    }

    fn rerun(&mut self, cx: &mut Cx<Self>) {
        let Some((board, selection)) = self.board.as_ref().zip(self.selection_shown()) else { return };
        let troubled = board.tests.iter().filter(|row| row.troubled().next().is_some());
        let mut tests: Vec<_> = troubled.map(|row| unlabelled(&row.name).0.to_owned()).unique().collect();
        if tests.is_empty() {
            // Only a finding differed, and any test looks into those.
            tests.extend(board.tests.first().map(|row| unlabelled(&row.name).0.to_owned()));
        }
        let suite = format!("what differed in run {}", board.run.id);
        let options = self.launch.as_ref().map(|launch| launch.options.clone()).unwrap_or_default();
        self.launch(
            Launch { selection: Selection { suite, tests: Some(tests), ..selection }, options, ..Launch::default() },
            cx,
        );
    }

    pub fn pick_run(&mut self, cx: &mut Cx<Self>) {
        if self.active.is_some() {
            return cx.fail(Problem::new("a run is under way"));
        }
        let results = Arc::clone(&cx.results);
        let verdicts = Arc::clone(&cx.catalog.verdicts);
        let list = move || results.existing()?.map_or(Ok(Vec::new()), |store| past_runs(&store, &verdicts));
        cx.spawn(list, |_, runs: Result<_>, cx| match runs {
            Ok(runs) if runs.is_empty() => cx.notify("There is no run yet"),
            Ok(runs) => {
                let (ids, choices): (Vec<_>, _) = runs.into_iter().unzip();
                cx.pick(Picker::new("Past runs", choices), move |tab, index, cx| {
                    tab.stop_watching(cx);
                    tab.show_run(Some(ids[index]), cx);
                });
            }
            Err(trouble) => cx.fail(trouble),
        });
    }
}

fn past_runs(store: &Store, verdicts: &Verdicts) -> Result<Vec<(RunId, Choice)>> {
    let mut choices = Vec::new();
    for (index, run) in store.runs()?.into_iter().enumerate() {
        let results = if index < COUNTED_RUNS { store.stored_results(run.id)? } else { Vec::new() };
        let counts = counts_of(&results, verdicts);
        let started = jiff::tz::TimeZone::system().to_datetime(run.started).strftime("%m-%d %H:%M");
        let state = if run.finished.is_some() { "" } else { "unfinished " };
        let label = format!("{}  {}  {}", run.id, run.plan.title(), run.plan.arrow());
        choices.push((run.id, Choice::new(&label).detail(&format!("{state}{counts} {started}"))));
    }
    Ok(choices)
}

/// `✓130 ~2 ✗5 ▼2 79 excused `. Findings are not counted, but one with no verdict keeps a run from being decided.
fn counts_of(results: &[TestResult], verdicts: &Verdicts) -> String {
    let tests = || results.iter().filter(|result| !result.is_finding());
    let differs = |result: &&TestResult| result.outcome == Outcome::Differs;
    let tally: Tally = tests().map(|result| result.outcome).collect();
    let standing: Standing = tests().filter(differs).map(|result| verdict_of(result, verdicts)).collect();
    let mut text = String::new();
    for outcome in Outcome::ALL {
        let count = if outcome == Outcome::Differs { standing.new } else { tally.of(outcome) };
        if count > 0 {
            text += &format!("{}{count} ", outcome.glyph());
        }
    }
    if standing.regression > 0 {
        text += &format!("{}{} ", Verdict::Regression.glyph(), standing.regression);
    }
    if standing.known + standing.intended > 0 {
        text += &format!("{} excused ", standing.known + standing.intended);
    }
    let mut findings = results.iter().filter(|result| result.is_finding()).filter(differs);
    if standing.is_judged() && standing.new == 0 && findings.all(|finding| verdict_of(finding, verdicts).is_some()) {
        text.insert_str(0, "decided ");
    }
    text
}
