//! The dispatcher owns a run: it hands out tests from one queue, stores results, and orders the events.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::conflicts::Turns;
use super::findings::Findings;
use super::last_version::LastVersion;
use super::pass::{Judged, Pass};
use super::remote::Remote;
use super::second_look::{Revision, SecondLooks};
use super::select::Schedule;
use super::supervisor::supervise;
use super::{End, Engine, Event, Options, Request};
use crate::model::{Context, Result};
use crate::session::Live;
use crate::store::{RunId, Store};
use crate::subject::uncommitted_notice;
use crate::workspace::Workspace;

/// What a task of the run comes back with.
enum Done {
    Test(Vec<Judged>),
    SecondLook(Box<Revision>),
}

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
    pub fn start(workspace: Arc<Workspace>, store: Arc<Store>, request: Request, mut options: Options) -> Self {
        options.repeat = options.repeat.or(request.resumes.as_ref().and_then(|run| run.plan.repeat));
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
        None => store.run(Some(request.begin(&store, engine.options.repeat)?))?,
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
    let mut second_looks = SecondLooks::new(&passes, tests);
    second_looks.note_kept(&kept);
    tell(Event::Ready { kept });

    let left = positions.into_iter().filter(|position| !finished.contains(position));
    let mut queue =
        Turns::new(left.map(|position| (position, engine.conflicts.claims(&tests[position % tests.len()]))));
    let mut due = Vec::new();
    let mut running = JoinSet::new();
    let mut news = engine.remote.as_ref().map(Remote::news);
    let mut notices = Notices::default();
    let end = loop {
        notices.tell_new(&engine, tell);
        let order = *orders.borrow_and_update();
        while order == Order::Go && running.len() < engine.jobs() {
            let Some(position) = queue.start() else { break };
            let (pass, index) = (&passes[position / tests.len()], position % tests.len());
            let watched = pass.subjects.iter().filter(|_| pass.engine.options.watched);
            let lives: Vec<_> = watched.map(|_| Live::default()).collect();
            if (0..pass.subjects.len()).any(|version| pass.is_needed(version, index)) {
                tell(Event::Started { position, lives: lives.clone() });
            }
            let test = Arc::clone(pass).run_at((position, index), tests[index].clone(), lives);
            running.spawn(async { Done::Test(test.await) });
        }
        if running.is_empty() && queue.is_empty() && due.is_empty() {
            due = second_looks.take_due();
            if due.is_empty() {
                break store.finish_run(run).map(|()| End::Finished);
            }
            tell(Event::LookingAgain { tests: due.len() });
            if let Err(trouble) = store.flush() {
                break Err(trouble);
            }
        }
        while order == Order::Go && running.len() < engine.jobs() {
            let Some(look) = due.pop() else { break };
            running.spawn(async { Done::SecondLook(Box::new(look.take().await)) });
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
            () = engine.view_hint.arises() => {}
            Some(done) = running.join_next() => {
                let kept = done.context("a test was lost").and_then(|done| match done {
                    Done::Test(all) => all.into_iter().try_for_each(|judged| {
                        let result = second_looks.note(judged);
                        queue.finish(result.position);
                        store.put_result(run, result.clone()).map(|()| tell(Event::Finished(result)))
                    }),
                    Done::SecondLook(revision) => {
                        let Revision { before, judged } = *revision;
                        let result = second_looks.note(judged);
                        store.put_result(run, result.clone()).map(|()| tell(Event::Revised { before, result }))
                    }
                });
                if let Err(trouble) = kept {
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
) -> Result<(Vec<Arc<Pass>>, Vec<usize>)> {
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
        passes.push(Arc::new(Pass {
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
    has_hinted_at_view: bool,
    count_of_workers: usize,
}

impl Notices {
    fn tell_new(&mut self, engine: &Engine, tell: impl Fn(Event)) {
        if let Some(unknown) = engine.files.first_unknown().filter(|_| !self.has_told_unknown) {
            self.has_told_unknown = true;
            tell(Event::Notice(format!("{unknown}. Nothing that rests on unknown files is cached or skipped.")));
        }
        if let Some(hint) = engine.view_hint.text().filter(|_| !self.has_hinted_at_view) {
            self.has_hinted_at_view = true;
            tell(Event::Notice(hint.to_owned()));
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
