//! The one primitive: run these steps on this version, and give me the observation.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Options;
use super::confirm::Pools;
use super::conflicts::{Claims, Conflicts};
use super::remote::{Attempt, Remote};
use super::view_hint::ViewHint;
use crate::inputs::Files;
use crate::model::{Ending, Hash, InputFile, Manifest, Observation, Result, Step, Test, Trouble, Unknown, User};
use crate::session::{Live, Pace, Pool, SessionPlan, Watched, Watching, observe_with_lookups, watched};
use crate::store::{CacheEntry, InUse, Store};
use crate::subject::{BuildOutput, Subject, test_key, time_until_next_second};
use crate::workspace::Workspace;

/// Watching is given up for a version once it has failed for this many sessions, and worked for none.
const HOPELESS_WATCHES: usize = 16;

/// Sandboxes, cache and parallelism, for runs and for everything else that needs sessions.
pub struct Engine {
    pub workspace: Arc<Workspace>,
    pub store: Arc<Store>,
    pub files: Arc<Files>,
    pub pool: Pool,
    pub options: Options,
    pub(super) pools: Pools,
    pub(super) conflicts: Conflicts,
    pub(super) view_hint: ViewHint,
    /// By version, for how many sessions watching has failed. `None` once it has worked for one.
    failed_watches: Mutex<HashMap<Hash, Option<usize>>>,
    /// With none, sessions run in `pool`. Builds, prepare and views always run here.
    pub(super) remote: Option<Remote>,
    _in_use: InUse,
}

/// What the cache has to do with an observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    /// It may come from there.
    Cached,
    /// It is made now, and goes there.
    Fresh,
    /// It is of no use later, so its session is not watched.
    Never,
}

/// An observation that is in the store.
#[derive(Clone, Debug)]
pub struct Sample {
    pub id: Hash,
    pub observation: Arc<Observation>,
    pub is_cached: bool,
    /// What its session looked up, if that was watched and is known.
    pub manifest: Option<Manifest>,
}

/// One session to run.
#[derive(Clone, Copy)]
pub(super) struct SessionRequest<'a> {
    pub subject: &'a Subject,
    pub user: &'a User,
    pub steps: &'a [Step],
    pub claims: &'a Claims,
    /// Of confirming, which decides the start state.
    pub round: usize,
    pub watching: Watching,
    pub live: Option<&'a Live>,
}

/// What a session left, and what it depended on.
pub(super) struct Observed {
    pub observation: Observation,
    pub inputs: Result<Vec<InputFile>, Unknown>,
}

impl Engine {
    /// Fails if the workspace's configuration has problems.
    pub fn new(workspace: Arc<Workspace>, store: Arc<Store>, options: Options) -> Result<Self> {
        Trouble::unless_empty(workspace.config_problems.clone())?;
        let (resources, problems) = workspace.resources();
        Trouble::unless_empty(problems)?;
        let pool = Pool::new(options.jobs.unwrap_or_else(Pool::default_jobs));
        let files = Arc::new(Files::new(Arc::clone(&store)));
        let remote = |server| Remote::start(server, Arc::clone(&workspace), Arc::clone(&store), Arc::clone(&files));
        Ok(Self {
            _in_use: store.begin_use()?,
            remote: options.nats.clone().map(remote).transpose()?,
            workspace,
            store,
            files,
            pool,
            options,
            pools: Pools::default(),
            conflicts: Conflicts::new(resources),
            view_hint: ViewHint::default(),
            failed_watches: Mutex::default(),
        })
    }

    /// How many tests are worth having under way. With workers, half of them wait in the queue, so that none idles.
    pub fn jobs(&self) -> usize {
        match &self.remote {
            Some(remote) => self.options.jobs.unwrap_or_else(|| (2 * remote.seats()).max(1)),
            None => self.pool.jobs(),
        }
    }

    /// Fails within seconds if the sessions are for workers, and there are none to be reached.
    pub async fn connected(&self) -> Result<()> {
        match &self.remote {
            Some(remote) => remote.connected().await,
            None => Ok(()),
        }
    }

    /// Builds the subjects side by side, then makes their start states, and tells of each whether it can be run.
    /// `output` is given the index of the subject that is being built.
    pub async fn make_ready(&self, subjects: &[Arc<Subject>], output: impl Fn(usize, &[u8]) + Sync) -> Vec<Result<()>> {
        if let Err(trouble) = self.connected().await {
            return vec![Err(trouble); subjects.len()];
        }
        let output = &output;
        let builds = subjects.iter().enumerate().map(|(index, subject)| async move {
            let output: BuildOutput = &move |text| output(index, text);
            subject.located.build(&self.workspace, &self.files, output).await
        });
        let mut ready = futures_util::future::join_all(builds).await;
        // Older versions are prepared first. Then a value that changes slowly, such as the hour, is seen to change in
        // the old version whenever it differs in the new.
        let mut not_before = (!self.options.fresh).then_some(0);
        let mut with_recent_time = None;
        for (subject, ready) in subjects.iter().zip(&mut ready).filter(|(_, ready)| ready.is_ok()) {
            match subject.first_start(&self.pool, &self.files, not_before).await {
                Ok(start) => {
                    not_before = not_before.map(|time| start.state.prepared.map_or(time, |period| period.start));
                    if subject.has_recent_time(&start, &self.store) {
                        with_recent_time = Some(start);
                    }
                }
                Err(trouble) => *ready = Err(trouble),
            }
        }
        // Or a time that a version fails to renew would pass for the session's own.
        if let Some(start) = with_recent_time {
            tokio::time::sleep(time_until_next_second(&start)).await;
        }
        ready
    }

    /// What `test` leaves on `subject`, which must be ready.
    pub async fn observe(&self, subject: &Subject, test: &Test, reuse: Reuse, live: Option<&Live>) -> Result<Sample> {
        if reuse == Reuse::Cached
            && let Some(sample) = self.cached(subject, test).await?
        {
            if let Some(live) = live {
                live.show_cached(&sample.observation);
            }
            return Ok(sample);
        }
        let watching = if reuse == Reuse::Never || self.is_unwatchable(subject) { Watching::Off } else { Watching::On };
        let user = subject.first_user(test);
        let claims = &self.conflicts.claims(test);
        let request = SessionRequest { subject, user, steps: &test.steps, claims, round: 0, watching, live };
        let Observed { mut observation, inputs } = self.session(request).await?;
        if let (true, Ok(inputs)) = (observation.has_failure(), &inputs) {
            observation.untracked_need = subject.located.untracked_need(&self.workspace, inputs);
        }
        let mut sample = self.keep(observation)?;
        if watching == Watching::Off {
            return Ok(sample);
        }
        self.note_watch(subject, inputs.is_ok());
        sample.manifest = self.files.manifest(inputs, || format!("{} on `{}`", test.name, subject.name()))?;
        // How a session that was cut short ended may have been the machine's doing.
        let is_repeatable =
            !matches!(sample.observation.ending, Ending::TimedOut { .. } | Ending::FailedToStart { .. });
        if let (true, Some(manifest), Some(key)) =
            (is_repeatable, sample.manifest, self.cache_key(subject, test).await?)
        {
            self.store.put_cache_entry(key, CacheEntry { id: sample.id, manifest })?;
        }
        Ok(sample)
    }

    fn note_watch(&self, subject: &Subject, has_worked: bool) {
        let mut failed_watches = self.failed_watches.lock();
        let count = failed_watches.entry(subject.key).or_insert(Some(0));
        *count = count.filter(|_| !has_worked).map(|count| count + 1);
    }

    pub(super) fn is_unwatchable(&self, subject: &Subject) -> bool {
        self.failed_watches.lock().get(&subject.key).is_some_and(|count| *count >= Some(HOPELESS_WATCHES))
    }

    /// Of the start state that every test starts from, if it is known.
    pub async fn start_manifest(&self, subject: &Subject) -> Result<Option<Manifest>> {
        Ok(subject.start(0, &self.pool, &self.files).await?.manifest)
    }

    /// `None` if nothing may be cached, since it is not known what the start state depends on.
    async fn cache_key(&self, subject: &Subject, test: &Test) -> Result<Option<Hash>> {
        // A worker has another kernel and host name, so what it saw must not stand in for a session here.
        let version = subject.built_key()?;
        let key = |start| Hash::of_value(&(version, test_key(test), start, self.remote.is_some()));
        Ok(self.start_manifest(subject).await?.map(key))
    }

    /// Of the last session of `test` that went to the cache and has been flushed, whether or not that still holds.
    pub async fn manifest_on_record(&self, subject: &Subject, test: &Test) -> Result<Option<Manifest>> {
        let key = self.cache_key(subject, test).await?;
        Ok(key.and_then(|key| self.store.cache_entry(&key)).map(|entry| entry.manifest))
    }

    /// What the cache has for `test`, if its inputs are as they were. A damaged entry counts as a miss.
    pub(super) async fn cached(&self, subject: &Subject, test: &Test) -> Result<Option<Sample>> {
        let key = self.cache_key(subject, test).await?.filter(|_| !self.options.fresh);
        let Some(CacheEntry { id, manifest }) = key.and_then(|key| self.files.cache_entry(&key)) else {
            return Ok(None);
        };
        let sample = |it| Sample { id, observation: Arc::new(it), is_cached: true, manifest: Some(manifest) };
        Ok(self.store.observation(&id).ok().map(sample))
    }

    pub(super) fn keep(&self, observation: Observation) -> Result<Sample> {
        Ok(Sample {
            id: self.store.put_observation(&observation)?,
            observation: Arc::new(observation),
            is_cached: false,
            manifest: None,
        })
    }

    /// A fresh session. A timeout that load could explain is believed only if it happens again in quiet.
    pub(super) async fn session(&self, request: SessionRequest<'_>) -> Result<Observed> {
        let SessionRequest { subject, user, steps, claims, round, watching, live } = request;
        let start = &subject.start(round, &self.pool, &self.files).await?;
        let _held = self.conflicts.hold(claims).await;
        let has_conflicts = !claims.is_empty();
        let setup = &subject.setup;
        let attempt =
            |pace| self.attempt(Attempt { setup, start, steps: (user, steps), pace, watching, live, has_conflicts });
        let pace = match attempt(Pace::Crowded).await {
            Ok(first) if first.observation.ending.may_be_load() => Pace::Quiet,
            Ok(first) => return Ok(first),
            // A subject can wreck its sandbox or kill its keeper, and the next try gets new ones.
            Err(_) => Pace::Crowded,
        };
        let second = attempt(pace).await?;
        if pace == Pace::Quiet && !second.observation.ending.is_timeout() && self.remote.is_none() {
            self.pool.back_off().await;
        }
        Ok(second)
    }

    async fn attempt(&self, attempt: Attempt<'_>) -> Result<Observed> {
        match &self.remote {
            Some(remote) => remote.attempt(attempt, || self.attempt_here(Attempt { live: None, ..attempt })).await,
            None => self.attempt_here(attempt).await,
        }
    }

    async fn attempt_here(&self, attempt: Attempt<'_>) -> Result<Observed> {
        let Attempt { setup, start, steps: (user, steps), pace, watching, live, .. } = attempt;
        let plan = SessionPlan { setup, start, store: &self.store, user, steps, live };
        let once = |watching| async move {
            let mut sandbox = self.pool.lease(setup, Some(start), pace, watching).await?;
            // Boxed, so that the many sessions that wait for a turn stay small.
            let watched = Box::pin(observe_with_lookups(&mut sandbox, plan)).await?;
            sandbox.give_back();
            Result::<_>::Ok(watched)
        };
        let Watched { value: observation, lookups } = match watching {
            Watching::On => watched(once, |observation| observation.ending.is_timeout()).await?,
            Watching::Off => once(Watching::Off).await?,
        };
        Ok(Observed { observation, inputs: self.files.inputs(lookups) })
    }
}
