//! Starting a run, and hearing its events.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::board::{Board, Key, needs_a_look};
use super::builds::Builds;
use super::{Launch, RunTab};
use crate::model::text::counted;
use crate::model::{Result, unlabelled};
use crate::run::{Basis, Control, End, Event, Options, Request, Run, Selection};
use crate::store::{RunId, Store};
use crate::tui::configurations::Grid;
use crate::tui::diff::{Case, Diff};
use crate::tui::overlay::Confirm;
use crate::tui::triage::TriageTab;
use crate::tui::{Cx, Mailbox};
use crate::workspace::Workspace;

/// Events are gathered for this long, so that a quick run costs few frames.
const GATHER: Duration = Duration::from_millis(40);
/// While tests are under way, their windows are looked at this often.
const TICK: Duration = Duration::from_millis(80);

/// A run that has been asked for and has not ended.
pub(super) struct Active {
    /// `None` while the versions are being looked up.
    pub control: Option<Control>,
    /// The run that it is, once it is planned.
    pub id: Option<RunId>,
    /// How far the sessions have come from which a selection is made, in words.
    pub learning: Option<String>,
    /// How many tests get more sessions, once all have a result.
    pub second_looks: Option<usize>,
    pub is_paused: bool,
    pub is_stopping: bool,
    /// When tests last began to start, and how many results there were then.
    pub pace: Option<(Instant, usize)>,
    basis: Option<Basis>,
}

impl Active {
    fn new() -> Self {
        Self {
            control: None,
            id: None,
            learning: None,
            second_looks: None,
            is_paused: false,
            is_stopping: false,
            pace: None,
            basis: None,
        }
    }
}

type Prepared = (Arc<Workspace>, Arc<Store>, Request);

impl RunTab {
    /// Starts a run. If one is under way, the tester is asked first.
    pub fn launch(&mut self, mut launch: Launch, cx: &mut Cx<Self>) {
        let selection = launch.selection.clone();
        let rebuilds = std::mem::take(&mut launch.rebuilds);
        self.begin(launch, cx, move |workspace, _| {
            let request = selection.request(workspace)?;
            if rebuilds {
                request.discard_builds(workspace)?;
            }
            Ok(request)
        });
    }

    /// Runs these tests and grains at once, on the header's pair or on just its new version. They may be all of a suite.
    pub fn try_tests(
        &mut self,
        (suite, mut tests): (Option<String>, Vec<String>),
        is_on_pair: bool,
        cx: &mut Cx<Self>,
    ) {
        // Suites may share tests.
        let mut seen = HashSet::new();
        tests.retain(|name| seen.insert(name.clone()));
        let mut launch = Launch::proposed(cx);
        let versions = &mut launch.selection.versions;
        versions.drain(..if is_on_pair { 0 } else { versions.len().saturating_sub(1) });
        (launch.selection.suite, launch.selection.tests) = match (suite, &tests[..]) {
            (Some(suite), _) => (suite, None),
            (None, [only]) => (only.clone(), Some(tests)),
            (None, _) => (counted(tests.len(), "test"), Some(tests)),
        };
        self.launch(launch, cx);
    }

    pub(super) fn resume_stored(&mut self, cx: &mut Cx<Self>) {
        let Some((board, selection)) = self.board.as_ref().zip(self.selection_shown()) else { return };
        let id = board.run.id;
        self.begin(Launch { selection, options: cx.options(), ..Launch::default() }, cx, move |workspace, store| {
            Request::resume(workspace, store, Some(id))
        });
    }

    /// The tests and the versions of the run that is shown.
    pub(super) fn selection_shown(&self) -> Option<Selection> {
        let (board, last) = (self.board.as_ref()?, self.launch.as_ref());
        let (plan, names) =
            (&board.run.plan, board.tests.iter().map(|row| unlabelled(&row.name).0.to_owned()).unique());
        let versions = plan.versions.iter().map(|version| version.name.clone()).collect();
        let own = last.filter(|_| self.own_run == Some(board.run.id)).map(|launch| launch.selection.clone());
        Some(own.unwrap_or_else(|| Selection {
            suite: plan.suite.clone(),
            tests: Some(names.collect()),
            versions,
            configurations: plan.configurations.clone(),
            ..Selection::default()
        }))
    }

    /// `request` runs off the drawing thread.
    pub fn begin(
        &mut self,
        launch: Launch,
        cx: &mut Cx<Self>,
        request: impl FnOnce(&Workspace, &Store) -> Result<Request> + Send + 'static,
    ) {
        if self.active.is_some() {
            let details = vec![format!("Then {} starts. What has finished is kept.", launch.title())];
            return cx.confirm(Confirm::new("Stop the run that is under way?", details), |tab, (), cx| {
                tab.abandon(cx);
                tab.begin(launch, cx, request);
            });
        }
        self.stop_watching(cx);
        (self.active, self.launch, self.own_run) = (Some(Active::new()), Some(launch), None);
        let (workspace, results, is_loaded) = (Arc::clone(cx.workspace()), Arc::clone(&cx.results), cx.is_loaded);
        let prepare = move |_: &_| {
            let workspace = if is_loaded { workspace } else { Arc::new(Workspace::load(&workspace.root)?) };
            let store = results.open()?;
            let request = request(&workspace, &store)?;
            Ok((Basis::of(&workspace, &request), (workspace, store, request)))
        };
        cx.latest("run", prepare, |tab, prepared: Result<_>, cx| match prepared {
            Ok((basis, prepared)) => tab.start(Some(basis), prepared, cx),
            Err(trouble) => {
                tab.active = None;
                tab.launch.iter_mut().for_each(|launch| launch.is_watching = false);
                cx.fail(trouble);
            }
        });
    }

    /// Stops the run, and hears no more of it.
    pub(super) fn abandon(&mut self, cx: &mut Cx<Self>) {
        cx.cancel("run");
        self.active = None;
        self.board.iter_mut().for_each(|board| board.running.clear());
    }

    pub(super) fn start(&mut self, basis: Option<Basis>, (workspace, store, request): Prepared, cx: &mut Cx<Self>) {
        let options =
            Options { watched: true, ..self.launch.as_ref().map(|it| it.options.clone()).unwrap_or_default() };
        let run = Run::start(workspace, store, request, options);
        self.active = Some(Active { control: Some(run.control.clone()), basis, ..Active::new() });
        cx.task(Some("run"), |mailbox| relay(run, mailbox));
    }

    fn hear(&mut self, events: Vec<Event>, cx: &mut Cx<Self>) {
        let mut cursor = self.key();
        let mut has_ended = None;
        for event in events {
            let Some(active) = &mut self.active else { return };
            match (event, &mut self.board) {
                (Event::Planned { run, tests }, _) => {
                    (active.id, self.own_run) = (Some(run.id), Some(run.id));
                    cx.cancel("board");
                    self.workers.clear();
                    let builds = Builds::of(&run.plan);
                    self.adopt(Board::new(run, tests, Vec::new(), Arc::clone(&cx.catalog.verdicts)), cx);
                    (self.builds, self.is_following, cursor) = (builds, true, self.key());
                }
                (Event::Building { version, output }, _) => self.builds.append(version, &output),
                (Event::Unusable { version, trouble }, _) => self.builds.fail(version, trouble),
                (Event::Notice(notice), _) => cx.notify(notice),
                (Event::Covering { done, total, .. }, _) => {
                    active.learning = Some(format!("coverage {done}/{total}"));
                }
                (Event::Learning { done, total, .. }, _) => {
                    active.learning = Some(format!("learning files {done}/{total}"));
                }
                (Event::LookingAgain { tests }, _) => {
                    active.second_looks = Some(tests);
                }
                (Event::Selected(decisions), _) => super::why::announce(&decisions, cx),
                (Event::Ready { kept }, Some(board)) => {
                    for result in kept {
                        board.put(Arc::new(result));
                    }
                    active.pace = Some((Instant::now(), board.tally.total()));
                    self.list_rows(cursor);
                    self.builds.finish();
                }
                (Event::Started { position, lives }, Some(board)) => {
                    board.running.insert(position, lives);
                    self.list_row(Key::Test(position));
                }
                (Event::Finished(result) | Event::Revised { result, .. }, Some(board)) => {
                    let result = Arc::new(result);
                    if cx.has_overlay && needs_a_look(&result) {
                        let (run, case) = (board.run.id, Case::new(&board.run.plan, &result));
                        cx.tell(move |diff: &mut Diff, _: &mut Cx<_>| diff.append(run, case));
                    }
                    if cx.has_overlay && !board.run.plan.configurations.is_empty() {
                        let (run, result) = (board.run.id, Arc::clone(&result));
                        cx.tell(move |grid: &mut Grid, cx: &mut Cx<_>| grid.put(run, result, cx));
                    }
                    board.put(result).into_iter().for_each(|key| self.list_row(key));
                }
                (Event::Workers(workers), _) => self.workers = workers,
                (Event::Ended(end), _) => has_ended = Some(end),
                (_, None) => {}
            }
        }
        self.place_cursor(cursor);
        if let Some(end) = has_ended {
            self.end(end, cx);
        }
        self.tick(cx);
    }

    fn tick(&mut self, cx: &mut Cx<Self>) {
        self.follow(cx);
        if self.board.as_ref().is_some_and(|board| !board.running.is_empty()) {
            cx.abortable(Some("tick"), |_| tokio::time::sleep(TICK), |tab, (), cx| tab.tick(cx));
        }
    }

    fn end(&mut self, end: Result<End>, cx: &mut Cx<Self>) {
        let Some(Active { id, basis, pace, .. }) = self.active.take() else { return };
        self.took = pace.filter(|_| end == Ok(End::Finished)).map(|(since, _)| since.elapsed());
        self.board.iter_mut().for_each(|board| board.running.clear());
        self.list_rows(self.key());
        self.builds.finish();
        self.basis = id.zip(basis).or(self.basis.take());
        if self.is_following {
            // What a test shows says more than a banner does.
            let _ = self.go_to_trouble_from(Key::Test(0)) || self.go_to_first_trouble();
        }
        // The rules may have changed while it ran.
        self.judge_again(cx);
        cx.tell(TriageTab::refresh);
        let idle = self.board.as_ref().filter(|board| !board.has_compared_nothing()).map_or(0, Board::idle_count);
        if idle > 0 {
            cx.notify(format!("Skipped {} in which the subject never ran", counted(idle, "test")));
        }
        if let Err(trouble) = end {
            cx.fail(trouble);
        }
        self.watch(cx);
    }
}

/// Passes a run's events on. If the tab loses interest, stops the run, and waits until nothing of it is alive.
async fn relay(mut run: Run, mailbox: Mailbox<RunTab>) {
    let mut events = Vec::new();
    while let Some(1..) = mailbox.stale().run_until_cancelled(run.events.recv_many(&mut events, usize::MAX)).await {
        let events = std::mem::take(&mut events);
        mailbox.send(|tab: &mut RunTab, cx: &mut Cx<_>| tab.hear(events, cx)).await;
        tokio::time::sleep(GATHER).await;
    }
    run.control.stop();
    while run.events.recv().await.is_some() {}
}
