//! The dispatcher owns a run: it hands out tests from one queue, stores results, and orders the events.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::configurations::name_in;
use super::conflicts::Turns;
use super::earlier::result_key;
use super::findings::Findings;
use super::last_version::LastVersion;
use super::remote::Remote;
use super::select::Schedule;
use super::supervisor::supervise;
use super::{End, Engine, Event, Options, Request, Reuse, Sample, Trial};
use crate::compare::{self, Focus};
use crate::coverage::Decisions;
use crate::model::{Context, Ending, Hash, Manifest, Outcome, Problem, Result, Test, Trouble, text};
use crate::session::Live;
use crate::store::{ResultInputs, RunId, SampleIds, Store, TestResult};
use crate::subject::{Subject, uncommitted_notice};
use crate::workspace::Workspace;

/// After this many failed starts of one user on a version that never started, its other tests are not tried.
const HOPELESS_STARTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Order {
    Go,
    Pause,
    Stop,
}

/// Steers a run from anywhere. The run stops when the last clone is dropped.
#[derive(Clone, Debug)]
pub struct Control(watch::Sender<Order>);

impl Control {
    /// Starts no more tests. Those under way finish.
    pub fn pause(&self) {
        self.give(Order::Pause);
    }

    pub fn resume(&self) {
        self.give(Order::Go);
    }

    /// Kills what is under way, and keeps what has finished.
    pub fn stop(&self) {
        self.give(Order::Stop);
    }

    fn give(&self, order: Order) {
        self.0.send_modify(|given| *given = if *given == Order::Stop { Order::Stop } else { order });
    }
}

pub struct Run {
    pub events: mpsc::UnboundedReceiver<Event>,
    pub control: Control,
}

impl Run {
    /// Starts the run. Its events come by way of the current runtime.
    pub fn start(workspace: Arc<Workspace>, store: Arc<Store>, request: Request, options: Options) -> Self {
        let (sender, events) = mpsc::unbounded_channel();
        let (control, orders) = watch::channel(Order::Go);
        let mut heard = orders.clone();
        let stop = async move { drop(heard.wait_for(|order| *order == Order::Stop).await) };
        let saved = Arc::clone(&store);
        let work =
            |sender| async move { dispatch(Engine::new(workspace, store, options)?, request, &sender, orders).await };
        tokio::spawn(supervise(work, stop, saved, sender));
        Self { events, control: Control(control) }
    }
}

async fn dispatch(
    engine: Engine,
    request: Request,
    events: &mpsc::UnboundedSender<Event>,
    mut orders: watch::Receiver<Order>,
) -> Result<End> {
    // A listener that has gone does not end the run.
    let tell = |event| drop(events.send(event));
    let store = Arc::clone(&engine.store);
    request.strategy.check(&engine.workspace, &request.subjects)?;
    engine.connected().await?;
    let record = match &request.resumes {
        Some(record) => record.clone(),
        None => store.run(Some(request.begin(&store)?))?,
    };
    let run = record.id;
    tell(Event::Planned { run: record, tests: request.names() });
    let versions: Vec<_> = request.subjects.iter().map(|subject| &subject.located).collect();
    if let Some(notice) = uncommitted_notice(&engine.workspace, &versions) {
        tell(Event::Notice(notice));
    }
    let (engine, tests) = (Arc::new(engine), &request.tests);
    let (passes, positions) = tokio::select! {
        ready = get_ready(&engine, (run, &request), tell) => ready?,
        _ = orders.wait_for(|order| *order == Order::Stop) => return Ok(End::Stopped),
    };
    let kept = request.kept_results(&engine)?;
    let finished: HashSet<_> = kept.iter().filter(|it| !it.is_finding()).map(|result| result.position).collect();
    tell(Event::Ready { kept });

    let left = positions.into_iter().filter(|position| !finished.contains(position));
    let mut queue =
        Turns::new(left.map(|position| (position, engine.conflicts.claims(&tests[position % tests.len()]))));
    let mut running = JoinSet::new();
    let mut news = engine.remote.as_ref().map(Remote::news);
    let mut notices = Notices::default();
    let end = loop {
        notices.tell_new(&engine, tell);
        let order = *orders.borrow_and_update();
        while order == Order::Go && running.len() < engine.jobs() {
            let Some(position) = queue.start() else { break };
            let (shared, index) = (&passes[position / tests.len()], position % tests.len());
            let watched = shared.subjects.iter().filter(|_| shared.engine.options.watched);
            let lives: Vec<_> = watched.map(|_| Live::default()).collect();
            if (0..shared.subjects.len()).any(|version| shared.is_needed(version, index)) {
                tell(Event::Started { position, lives: lives.clone() });
            }
            running.spawn(Arc::clone(shared).run_at((position, index), tests[index].clone(), lives));
        }
        if running.is_empty() && queue.is_empty() {
            break store.finish_run(run).map(|()| End::Finished);
        }
        tokio::select! {
            biased;
            _ = std::future::ready(()), if order == Order::Stop => break Ok(End::Stopped),
            changed = orders.changed() => if changed.is_err() { break Ok(End::Stopped) },
            // Before any result, so that tests which were cut off are left for a resumed run.
            Some(news) = async { Some(news.as_mut()?.next().await) } => match news {
                Ok(workers) => tell(Event::Workers(workers)),
                Err(trouble) => break Err(trouble),
            },
            Some(results) = running.join_next() => {
                results.iter().flatten().for_each(|result| queue.finish(result.position));
                let keep = |result: TestResult| store.put_result(run, result.clone()).map(|()| tell(Event::Finished(result)));
                if let Err(trouble) = results.context("a test was lost").and_then(|results| results.into_iter().try_for_each(keep)) {
                    break Err(trouble);
                }
            }
        }
    };
    running.shutdown().await;
    if let Some(news) = news {
        tell(Event::Workers(news.last()));
    }
    end
}

/// Builds the versions, and plans a pass through the tests for each configuration, or the one pass with none. Gives
/// the passes, and the positions in the order to run them.
async fn get_ready(
    engine: &Arc<Engine>,
    (run, request): (RunId, &Request),
    tell: impl Fn(Event) + Copy + Sync,
) -> Result<(Vec<Arc<Shared>>, Vec<usize>)> {
    let building = |version, output: &[u8]| tell(Event::Building { version, output: output.to_vec() });
    let built = engine.make_ready(&request.subjects, building).await;
    for (version, ready) in built.iter().enumerate() {
        ready.clone().unwrap_or_else(|trouble| tell(Event::Unusable { version, trouble }));
    }
    let last_version = Arc::new(LastVersion::of(engine, request));
    let (mut passes, mut positions) = (Vec::new(), Vec::new());
    for (configuration, subjects) in request.passes() {
        let readiness = if configuration.is_some() && built.iter().all(Result::is_ok) {
            engine.make_ready(subjects, building).await
        } else {
            built.clone()
        };
        let Schedule { order, selection, learned } =
            engine.schedule((&request.strategy, &request.tests), (subjects, &readiness), tell).await?;
        positions.extend(order.into_iter().map(|index| passes.len() * request.tests.len() + index));
        passes.push(Arc::new(Shared {
            engine: Arc::clone(engine),
            configuration,
            subjects: subjects.to_vec(),
            readiness,
            rules: engine.workspace.config.rules.fingerprint(),
            selection,
            learned,
            last_version: Arc::clone(&last_version),
            findings: Findings::default(),
            starts: Mutex::default(),
        }));
    }
    let mut selections = passes.iter().filter_map(|pass| pass.selection.as_deref());
    if let Some(mut whole) = selections.next().cloned() {
        selections.for_each(|more| whole.iter_mut().zip(more).for_each(|(pair, more)| pair.append(more)));
        engine.store.put_decisions(run, &whole)?;
        tell(Event::Selected(Arc::new(whole)));
    }
    Ok((passes, positions))
}

/// What has been said once.
#[derive(Default)]
struct Notices {
    has_told_unknown: bool,
    count_of_workers: usize,
}

impl Notices {
    fn tell_new(&mut self, engine: &Engine, tell: impl Fn(Event)) {
        if let Some(unknown) = engine.files.first_unknown().filter(|_| !self.has_told_unknown) {
            self.has_told_unknown = true;
            tell(Event::Notice(format!("{unknown}. Nothing that rests on unknown files is cached or skipped.")));
        }
        for notice in engine.pool.take_notices() {
            tell(Event::Notice(notice));
        }
        let Some(remote) = &engine.remote else { return };
        for notice in remote.notices_after(self.count_of_workers) {
            self.count_of_workers += 1;
            tell(Event::Notice(notice));
        }
    }
}

/// The starts that have timed out so far, or `None` once one has succeeded.
type FailedStarts = Option<Vec<Trouble>>;

/// What the tests of one run have in common, in one configuration.
struct Shared {
    engine: Arc<Engine>,
    /// Its id, if there is one.
    configuration: Option<String>,
    subjects: Vec<Arc<Subject>>,
    readiness: Vec<Result<()>>,
    rules: Hash,
    selection: Option<Arc<Decisions>>,
    /// By pair and test, the manifest of the old session from which the selection was made.
    learned: Vec<Vec<Option<Manifest>>>,
    last_version: Arc<LastVersion>,
    findings: Findings,
    /// By version and user.
    starts: Mutex<HashMap<(usize, String), FailedStarts>>,
}

impl Shared {
    /// Why the test is skipped on this pair, if it is.
    fn skipped(&self, pair: usize, position: usize) -> Option<String> {
        let selection = self.selection.as_ref()?.get(pair)?;
        (!selection.is_selected(position)).then(|| selection.why(position))
    }

    /// Whether the test is run on a pair that has this version.
    fn is_needed(&self, version: usize, position: usize) -> bool {
        let mut pairs = version.saturating_sub(1)..=version.min(self.subjects.len().saturating_sub(2));
        pairs.any(|pair| self.skipped(pair, position).is_none())
    }

    /// The results of the test at `index` in the suite, under their names and their position in the whole run.
    async fn run_at(
        self: Arc<Self>,
        (position, index): (usize, usize),
        test: Test,
        lives: Vec<Live>,
    ) -> Vec<TestResult> {
        let results = Arc::clone(&self).run_test(index, test, lives).await.into_iter();
        results
            .map(|it| TestResult { position, name: name_in(&it.name, self.configuration.as_deref()), ..it })
            .collect()
    }

    /// Runs a test on each version once, and compares each pair.
    async fn run_test(self: Arc<Self>, position: usize, test: Test, lives: Vec<Live>) -> Vec<TestResult> {
        let mut samples = Vec::new();
        for version in 0..self.subjects.len() {
            samples.push(if self.is_needed(version, position) {
                self.first_sample(version, &test, lives.get(version)).await
            } else {
                Err(Problem::new("the test was skipped").into())
            });
        }
        let mut results = self.results(position, &test, &samples).await;
        let inputs = self.inputs(position, &test, &samples).await;
        for result in results.iter_mut().filter(|result| !result.is_finding()) {
            result.samples.inputs.clone_from(&inputs);
        }
        results
    }

    /// What the results of a test rest on, if all of that is known.
    async fn inputs(&self, position: usize, test: &Test, samples: &[Result<Sample>]) -> Option<ResultInputs> {
        let mut manifests = Vec::new();
        for (version, subject) in self.subjects.iter().enumerate() {
            self.readiness[version].as_ref().ok()?;
            manifests.push(self.engine.start_manifest(subject).await.ok()??);
            if self.is_needed(version, position) {
                manifests.push(samples[version].as_ref().ok()?.manifest?);
            } else if let Some(learned) = self.learned.get(version) {
                manifests.extend(learned.get(position).copied().flatten());
            }
        }
        Some(ResultInputs { key: result_key(&self.subjects, test), manifests })
    }

    async fn results(&self, position: usize, test: &Test, samples: &[Result<Sample>]) -> Vec<TestResult> {
        let blank = |pair| TestResult {
            pair,
            position,
            name: test.name.clone(),
            outcome: Outcome::Error,
            summary: String::new(),
            signatures: Vec::new(),
            rules: self.rules,
            comparer: compare::REVISION,
            samples: SampleIds::new(Focus::Test, Vec::new(), Vec::new()),
            elapsed: samples.iter().rev().flatten().next().map_or(Duration::ZERO, |sample| sample.observation.elapsed),
        };
        let failed = |pair, trouble: &Trouble| {
            let cause = trouble.0.first().and_then(|problem| problem.cause.lines().next()).unwrap_or_default();
            TestResult { summary: text::visible(cause), ..blank(pair) }
        };
        if let [only] = samples {
            return vec![only.as_ref().map_or_else(|trouble| failed(0, trouble), |sample| alone(blank(0), sample))];
        }
        let mut results = Vec::new();
        for (pair, firsts) in samples.windows(2).enumerate() {
            if let Some(summary) = self.skipped(pair, position) {
                results.push(TestResult { outcome: Outcome::Skipped, summary, ..blank(pair) });
                continue;
            }
            match self.compare_pair(pair, test, firsts).await {
                Ok(trials) => {
                    results.extend(trials.into_iter().map(|(name, Trial { ids, comparison, samples })| TestResult {
                        name,
                        outcome: comparison.outcome,
                        summary: comparison.summary(),
                        signatures: comparison.signatures(&samples),
                        samples: ids,
                        ..blank(pair)
                    }));
                }
                Err(trouble) => results.push(failed(pair, &trouble)),
            }
        }
        results
    }

    async fn first_sample(&self, version: usize, test: &Test, live: Option<&Live>) -> Result<Sample> {
        self.readiness[version].clone()?;
        let key = (version, self.subjects[version].first_user(test).name.clone());
        if let Some(Some(failures)) = self.starts.lock().get(&key)
            && failures.len() >= HOPELESS_STARTS
        {
            return Err(failures[0].clone());
        }
        // The last version is the one under test, and always runs.
        let is_last = version + 1 == self.subjects.len();
        let reuse = if is_last { self.last_version.reuse() } else { Reuse::Cached };
        let sample = self.engine.observe(&self.subjects[version], test, reuse, live).await?;
        if is_last {
            self.last_version.note(sample.observation.elapsed);
        }
        let mut starts = self.starts.lock();
        match (&sample.observation.ending, starts.entry(key).or_insert(Some(Vec::new()))) {
            // Only a start that times out is worth not waiting for again.
            (ending @ Ending::FailedToStart { timed_out: true, .. }, Some(failures)) => {
                failures.push(Problem::new(ending.explained()).into());
            }
            (Ending::FailedToStart { .. }, _) => {}
            (_, failures) => *failures = None,
        }
        Ok(sample)
    }

    /// Any findings, and then the test itself, by name.
    async fn compare_pair(&self, pair: usize, test: &Test, firsts: &[Result<Sample>]) -> Result<Vec<(String, Trial)>> {
        let (old, new) = (firsts[0].clone()?, firsts[1].clone()?);
        let subjects = [&*self.subjects[pair], &self.subjects[pair + 1]];
        let user = subjects[0].first_user(test);
        let mut trials = self.findings.look_into(&self.engine, (pair, subjects), user, [&old, &new]).await?;
        trials.push((test.name.clone(), self.engine.confirm(subjects, test, [old, new]).await?));
        Ok(trials)
    }
}

/// The result of a test on a single version: there is nothing to compare, but it may not have been completed.
fn alone(blank: TestResult, sample: &Sample) -> TestResult {
    let observation = &sample.observation;
    let (outcome, summary) = match (observation.gap(), observation.idleness()) {
        (Some(gap), _) => (Outcome::Error, gap),
        (None, Some(idleness)) => (Outcome::Skipped, idleness),
        (None, None) => (Outcome::Same, observation.notes.first().cloned().unwrap_or_default()),
    };
    let samples = SampleIds { old: vec![sample.id], ..blank.samples.clone() };
    TestResult { outcome, summary: text::one_line(&summary), samples, ..blank }
}
