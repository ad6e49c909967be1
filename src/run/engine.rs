//! The one primitive: run these steps on this version, and give me the observation.

use std::sync::Arc;

use super::Options;
use super::confirm::SteadyChanges;
use super::conflicts::{Claims, Conflicts};
use super::remote::{Attempt, Remote};
use crate::model::{Ending, Hash, Observation, Result, Step, Test, Trouble, User};
use crate::session::{Live, Pace, Pool, SessionPlan, observe};
use crate::store::{InUse, Store};
use crate::subject::{BuildOutput, Subject};
use crate::workspace::Workspace;

/// Sandboxes, cache and parallelism, for runs and for everything else that needs sessions.
pub struct Engine {
    pub workspace: Arc<Workspace>,
    pub store: Arc<Store>,
    pub pool: Pool,
    pub options: Options,
    pub(super) steady_changes: SteadyChanges,
    pub(super) conflicts: Conflicts,
    /// With none, sessions run in `pool`. Builds, prepare and views always run here.
    pub(super) remote: Option<Remote>,
    _in_use: InUse,
}

/// Whether an observation may come from the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    Cached,
    Fresh,
}

/// An observation that is in the store.
#[derive(Clone, Debug)]
pub struct Sample {
    pub id: Hash,
    pub observation: Arc<Observation>,
    pub is_cached: bool,
}

impl Engine {
    /// Fails if the workspace's configuration has problems.
    pub fn new(workspace: Arc<Workspace>, store: Arc<Store>, options: Options) -> Result<Self> {
        Trouble::unless_empty(workspace.config_problems.clone())?;
        let (resources, problems) = workspace.resources();
        Trouble::unless_empty(problems)?;
        let pool = Pool::new(workspace.config.sandbox.clone(), options.jobs.unwrap_or_else(Pool::default_jobs));
        let remote = |server| Remote::start(server, Arc::clone(&workspace), Arc::clone(&store));
        Ok(Self {
            _in_use: store.begin_use()?,
            remote: options.nats.clone().map(remote).transpose()?,
            workspace,
            store,
            pool,
            options,
            steady_changes: SteadyChanges::default(),
            conflicts: Conflicts::new(resources),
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
            subject.located.build(&self.workspace, output).await
        });
        let mut ready = futures_util::future::join_all(builds).await;
        // Older versions are prepared first. Then a value that changes slowly, such as the hour, is seen to change in
        // the old version whenever it differs in the new.
        let mut not_before = (!self.options.fresh).then_some(0);
        for (subject, ready) in subjects.iter().zip(&mut ready).filter(|(_, ready)| ready.is_ok()) {
            match subject.first_start(&self.pool, &self.store, not_before).await {
                Ok(start) => {
                    not_before = not_before.map(|time| start.state.prepared.map_or(time, |period| period.start));
                }
                Err(trouble) => *ready = Err(trouble),
            }
        }
        ready
    }

    /// What `test` leaves on `subject`, which must be ready.
    pub async fn observe(&self, subject: &Subject, test: &Test, reuse: Reuse, live: Option<&Live>) -> Result<Sample> {
        // A worker has only the files that commands name, so what it saw must not stand in for a session here.
        let key = subject.cache_key(test).map(|key| Hash::of_value(&(key, self.remote.is_some())));
        if let Some(sample) =
            key.filter(|_| reuse == Reuse::Cached && !self.options.fresh).and_then(|key| self.cached(&key))
        {
            if let Some(live) = live {
                live.show_cached(&sample.observation);
            }
            return Ok(sample);
        }
        let user = subject.first_user(test);
        let claims = self.conflicts.claims(test);
        let sample = self.keep(self.session(subject, (user, &test.steps), &claims, 0, live).await?)?;
        // How a session that was cut short ended may have been the machine's doing.
        let is_repeatable =
            !matches!(sample.observation.ending, Ending::TimedOut { .. } | Ending::FailedToStart { .. });
        key.filter(|_| is_repeatable).map_or(Ok(()), |key| self.store.remember(key, sample.id))?;
        Ok(sample)
    }

    /// A damaged cache entry counts as a miss.
    fn cached(&self, key: &Hash) -> Option<Sample> {
        let id = self.store.cached(key).ok()??;
        Some(Sample { id, observation: Arc::new(self.store.observation(&id).ok()?), is_cached: true })
    }

    pub(super) fn keep(&self, observation: Observation) -> Result<Sample> {
        Ok(Sample {
            id: self.store.put_observation(&observation)?,
            observation: Arc::new(observation),
            is_cached: false,
        })
    }

    /// A fresh session from the start state of `round`. A timeout that load could explain is believed only if it
    /// happens again in quiet.
    pub(super) async fn session(
        &self,
        subject: &Subject,
        steps: (&User, &[Step]),
        claims: &Claims,
        round: usize,
        live: Option<&Live>,
    ) -> Result<Observation> {
        let start = subject.start(round, &self.pool, &self.store).await?;
        let _held = self.conflicts.hold(claims).await;
        let (setup, start, has_conflicts) = (&subject.setup, &start, !claims.is_empty());
        let attempt = |pace| self.attempt(Attempt { setup, start, steps, pace, live, has_conflicts });
        let pace = match attempt(Pace::Crowded).await {
            Ok(first) if first.ending.may_be_load() => Pace::Quiet,
            Ok(first) => return Ok(first),
            // A subject can wreck its sandbox or kill its keeper, and the next try gets new ones.
            Err(_) => Pace::Crowded,
        };
        let second = attempt(pace).await?;
        if pace == Pace::Quiet && !second.ending.is_timeout() && self.remote.is_none() {
            self.pool.back_off().await;
        }
        Ok(second)
    }

    async fn attempt(&self, attempt: Attempt<'_>) -> Result<Observation> {
        match &self.remote {
            Some(remote) => remote.attempt(attempt, || self.attempt_here(Attempt { live: None, ..attempt })).await,
            None => self.attempt_here(attempt).await,
        }
    }

    async fn attempt_here(&self, Attempt { setup, start, steps, pace, live, .. }: Attempt<'_>) -> Result<Observation> {
        let mut sandbox = self.pool.lease(Some(start), pace).await?;
        let (user, steps) = steps;
        let plan = SessionPlan { setup, start, store: &self.store, user, steps, live };
        // Boxed, so that the many sessions that wait for a turn stay small.
        let observation = Box::pin(observe(&mut sandbox, plan)).await?;
        sandbox.give_back();
        Ok(observation)
    }
}
