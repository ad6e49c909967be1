//! Start states: the fixture, after the prepare commands and the prepare test.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Subject;
use crate::compare::{Contents, holds_time_of};
use crate::inputs::{Files, Lookups};
use crate::model::{
    Ending, Entry, Globs, Hash, Period, Problem, Result, StartState, Unknown, ViewOf, ViewedLive, unlike,
};
use crate::session::{
    Pace, Pool, Sandbox, SessionPlan, Setup, Start, StoredFiles, Surroundings, Watched, Watching, add_file, add_home,
    check_startable, observe, read_fixture, state_after, watched,
};
use crate::store::{CacheEntry, Store};

impl Subject {
    fn has_prepare(&self) -> bool {
        let recipe = &self.setup.recipe;
        !recipe.prepare.commands.is_empty() || self.prepare_test.is_some() || !recipe.live_views.is_empty()
    }

    /// Makes the start state that every test starts from, or takes it from the cache if that has one that was
    /// prepared no earlier than `not_before`, in milliseconds since 1970.
    pub async fn first_start(&self, pool: &Pool, files: &Files, not_before: Option<i64>) -> Result<Start> {
        let make = async || {
            self.setup.check_frozen_clock()?;
            let key = Hash::of_value(&(self.built_key()?, "start state"));
            if let Some(cached) = not_before.and_then(|not_before| cached_start(files, &key, not_before)) {
                return Ok(cached);
            }
            let start = self.prepare_watched(pool, files).await?;
            if let Some(manifest) = start.manifest {
                files.store().put_cache_entry(key, CacheEntry { id: start.id, manifest })?;
            }
            Ok(start)
        };
        self.start_cell(0).get_or_init(make).await.clone()
    }

    /// The start state for a round of confirming, which all tests share. What prepare writes can be noisy, so each
    /// round has one made afresh, until enough have come out alike. Once there are many, rounds take them in turn.
    pub async fn start(&self, round: usize, pool: &Pool, files: &Files) -> Result<Start> {
        if round == 0 || !self.has_prepare() || self.prepares_steadily() {
            return self.first_start(pool, files, Some(0)).await;
        }
        let prepare = async || Ok(self.prepare(pool, files.store(), Watching::Off).await?.value);
        let cell = self.start_cell(1 + (round - 1) % self.most_starts());
        cell.get_or_init(prepare).await.clone()
    }

    /// As many as show all noise that has a chance of 1 in 20, unless preparing them would take more than minutes.
    fn most_starts(&self) -> usize {
        const BUDGET_MS: i64 = 300_000;
        let first = self.start_cell(0);
        let period = first.get().and_then(|start| start.as_ref().ok()?.state.prepared);
        let each_ms = period.map_or(1, |period| (period.end - period.start).max(1));
        (BUDGET_MS / each_ms).clamp(10, 320) as usize
    }

    /// Whether a session that began at once could write the very time that `start` has from its prepare step.
    pub fn has_recent_time(&self, start: &Start, store: &Store) -> bool {
        const LARGEST_FILE: u64 = 1 << 20;
        const MOST_FILES: usize = 200;
        let Some(period) = start.state.prepared.filter(|_| !time_until_next_second(start).is_zero()) else {
            return false;
        };
        let in_data = start.state.tree.iter().filter(|(path, _)| !self.setup.viewed_live.covers(path));
        let entries = in_data.map(|(_, entry)| entry).chain(start.state.home.values().flatten());
        let small = entries.filter(|entry| matches!(entry, Entry::File { size, .. } if *size <= LARGEST_FILE));
        let hashes = small.take(MOST_FILES).filter_map(Entry::content).chain(start.state.live_views.values().copied());
        hashes.filter_map(|hash| store.blob(&hash).ok()).any(|bytes| holds_time_of(&bytes, period))
    }

    fn start_cell(&self, round: usize) -> Arc<tokio::sync::OnceCell<Result<Start>>> {
        let mut starts = self.starts.lock();
        let length = starts.len().max(round + 1);
        starts.resize_with(length, Arc::default);
        Arc::clone(&starts[round])
    }

    fn prepares_steadily(&self) -> bool {
        const QUICK_MS: i64 = 1000;
        let starts = self.starts.lock();
        let made: Vec<_> =
            starts.iter().filter_map(|cell| cell.get()?.as_ref().ok()).map(|start| &start.state).collect();
        let is_slow =
            made.iter().all(|state| state.prepared.is_some_and(|period| period.end - period.start > QUICK_MS));
        let are_alike = || made.iter().all(|state| self.are_alike(state, made[0]));
        made.len() >= if is_slow { 3 } else { 8 } && are_alike()
    }

    /// Whether two start states agree in all that is compared.
    fn are_alike(&self, one: &StartState, other: &StartState) -> bool {
        one.home == other.home
            && one.live_views == other.live_views
            && unlike(&one.tree, &other.tree).all(|path| self.setup.viewed_live.covers(path))
    }

    /// Makes a start state, with its manifest if that can be known.
    async fn prepare_watched(&self, pool: &Pool, files: &Files) -> Result<Start> {
        let store = files.store();
        // Before it is read, so that an edit meanwhile counts as a change.
        let fixture = self.setup.recipe.prepare.fixture.as_deref().map_or(Ok(Vec::new()), |it| files.below(it));
        let Watched { value: start, lookups } =
            watched(|watching| self.prepare(pool, store, watching), |_| false).await?;
        let inputs: Result<_, Unknown> = fixture.and_then(|fixture| Ok([fixture, files.inputs(lookups)?].concat()));
        let manifest = files.manifest(inputs, || format!("the start state of `{}`", self.name()))?;
        Ok(Start { manifest, ..start })
    }

    async fn prepare(&self, pool: &Pool, store: &Store, watching: Watching) -> Result<Watched<Start>> {
        let mut tree = read_fixture(self.setup.recipe.prepare.fixture.as_deref(), self.stored_files(store))?;
        if let Some(file) = self.setup.recipe.file.as_ref().filter(|file| !file.is_in_home) {
            add_file(&mut tree, file, self.stored_files(store))?;
        }
        let mut start = Start::keep(StartState { tree, ..StartState::default() }, store)?;
        if !self.has_prepare() {
            return check_startable(&start.state).map(|()| Watched { value: start, lookups: Lookups::default() });
        }
        let mut sandbox = pool.lease(&self.setup, None, Pace::Crowded, watching).await?;
        start = self.after_commands(start, &mut sandbox, store).await?;
        start = self.after_test(start, &mut sandbox, store).await?;
        check_startable(&start.state)?;
        start = self.with_live_views(start, &mut sandbox, store).await?;
        let prepared = sandbox.with_lookups(start).await?;
        sandbox.give_back();
        Ok(prepared)
    }

    async fn after_commands(&self, start: Start, sandbox: &mut Sandbox, store: &Store) -> Result<Start> {
        let (prepare, begun) = (&self.setup.recipe.prepare, Timestamp::now());
        if prepare.commands.is_empty() {
            return Ok(start);
        }
        let places = sandbox.reset(&self.setup, &start, store)?;
        let surroundings = Surroundings { setup: &self.setup, places: &places, user: &self.default_user };
        for line in &prepare.commands {
            let printed = sandbox.run_line(surroundings, line, "", prepare.timeout).await?;
            printed.map_err(|failure| self.failed_prepare(&failure))?;
        }
        sandbox.sweep().await?;
        let past_limit = |limit| self.failed_prepare(&format!("it passed the limit of {limit}"));
        let changes = sandbox.all_data_changes(store)?.map_err(past_limit)?;
        let home = sandbox.home_changes(&self.preparing_setup(), store)?.map_err(past_limit)?;
        let files = self.stored_files(store);
        let mut state = state_after(&start.state, &changes, &places, self.setup.period_since(begun), files)?;
        add_home(&mut state, home, &places, files)?;
        let coverage = sandbox.coverage(surroundings, store, &changes).await?;
        Start::keep(StartState { coverage, ..state }, store)
    }

    async fn after_test(&self, start: Start, sandbox: &mut Sandbox, store: &Store) -> Result<Start> {
        let Some(test) = &self.prepare_test else { return Ok(start) };
        let setup = self.preparing_setup();
        let user = self.first_user(test);
        let plan = SessionPlan { setup: &setup, start: &start, store, user, steps: &test.steps, live: None };
        let left = observe(sandbox, plan).await?;
        let ending = (left.ending != Ending::Finished).then(|| left.ending.explained());
        if let Some(why) = ending.or_else(|| left.gap()) {
            return Err(self.failed_prepare(&format!("{} {why}", test.name)).into());
        }
        let files = self.stored_files(store);
        let mut state = state_after(&start.state, &left.changes, &left.places, left.period, files)?;
        add_home(&mut state, left.home, &left.places, files)?;
        if let Some(coverage) = &left.coverage {
            state.coverage.get_or_insert_default().add(coverage);
        }
        Start::keep(state, store)
    }

    /// Adds what the live views show of the start state, so that what two versions already differ in is told once.
    async fn with_live_views(&self, start: Start, sandbox: &mut Sandbox, store: &Store) -> Result<Start> {
        if self.setup.recipe.live_views.is_empty() {
            return Ok(start);
        }
        let user = &self.default_user;
        let plan = SessionPlan { setup: &self.setup, start: &start, store, user, steps: &[], live: None };
        let left = observe(sandbox, plan).await?;
        let mut state = StartState::clone(&start.state);
        for (of, view) in left.views {
            if let (ViewOf::Directory(name), Some(text), true) = (of, view.text, view.is_live) {
                state.live_views.insert(name, text);
            }
        }
        // The texts may hold this session's port, or its time.
        state.places.push(left.places);
        state.prepared = Some(Period { start: state.prepared.unwrap_or(left.period).start, ..left.period });
        Start::keep(state, store)
    }

    pub(super) fn stored_files<'a>(&'a self, store: &'a Store) -> StoredFiles<'a> {
        StoredFiles { store, secrets: &self.setup.secrets }
    }

    /// What is ignored is not compared, but the subject may still need it. It needs no histories or caches.
    fn preparing_setup(&self) -> Setup {
        let mut setup = self.setup.clone();
        setup.ignore = Globs::default();
        setup.viewed_live = ViewedLive::default();
        setup.recipe.live_views.clear();
        setup.compared.home = true;
        setup
    }

    fn failed_prepare(&self, why: &str) -> Problem {
        Problem::new(format!("preparing the start state of `{}` failed: {why}", self.name()))
    }
}

/// A damaged cache entry counts as a miss.
fn cached_start(files: &Files, key: &Hash, not_before: i64) -> Option<Start> {
    let store = files.store();
    let CacheEntry { id, manifest } = files.cache_entry(key)?;
    let state =
        store.start_state(&id).ok().filter(|state| state.prepared.is_none_or(|period| period.start >= not_before))?;
    let is_whole = state.blobs().all(|content| store.read_blob(&content).is_ok());
    is_whole.then_some(Start { id, state, manifest: Some(manifest) })
}

/// How long it is until a session's times, to the second, can be told from those of the prepare step of `start`.
pub fn time_until_next_second(start: &Start) -> Duration {
    start.state.prepared.map_or(Duration::ZERO, time_until_second_after)
}

/// How long it is until the clock, to the second, shows no time of `period`.
pub fn time_until_second_after(period: Period) -> Duration {
    /// Clock masks allow a session's times to lie a little before its start.
    const MARGIN_MS: i64 = 25;
    let next_second = (period.end / 1000 + 1) * 1000 + MARGIN_MS;
    let left = (next_second - Timestamp::now().as_millisecond()).clamp(0, 1000 + MARGIN_MS);
    Duration::from_millis(left.unsigned_abs())
}
