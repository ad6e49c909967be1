//! Comparing one test on a pair, and running it again until a difference is confirmed or shown to be noise.
//!
//! The order of sessions matters. The first is on the old version, and each later round runs the new version and then
//! the old. So every new session lies between two old ones, and a value that changes slowly, such as the minute,
//! cannot differ in a new session without differing among the old.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use bstr::BString;
use futures_util::future::try_join_all;
use itertools::Itertools;
use parking_lot::Mutex;

use super::conflicts::Claims;
use super::engine::SessionRequest;
use super::{Engine, Reuse, Sample};
use crate::compare::{Comparison, Contents, Doubt, Focus, Part, Samples};
use crate::model::{Ending, Hash, Observation, Outcome, Pair, Result, Side, Step, Test, User, unlike};
use crate::session::Watching;
use crate::store::SampleIds;
use crate::subject::Subject;

/// Once the sessions of one test have taken this long together, only a few more are taken.
const BUDGET: Duration = Duration::from_secs(60);
const PAIRS_PAST_BUDGET: usize = 16;
const PAIRS_AFTER_STALE: usize = 4;

/// A test on a pair: its sessions, which are in the store, and what they show.
#[derive(Clone, Debug)]
pub struct Trial {
    pub samples: Samples,
    pub ids: SampleIds,
    pub comparison: Comparison,
}

/// How often each kind of change has proved steady, so that hundreds of tests with one cause need few reruns each.
#[derive(Default)]
pub(super) struct SteadyChanges(Mutex<HashMap<Option<Hash>, usize>>);

impl SteadyChanges {
    /// Large changes all count as one kind: chance seldom makes them.
    fn kind(is_small: bool, signature: Hash) -> Option<Hash> {
        is_small.then_some(signature)
    }

    /// How many sessions of each version must agree. A fair coin passes for steady once in 4^(n-1) tries.
    fn pairs_wanted(&self, kind: Option<Hash>) -> usize {
        match (kind, self.0.lock().get(&kind).copied().unwrap_or(0)) {
            (Some(_), 0..2) => 8,
            (Some(_), _) => 2,
            (None, 0..16) => 5,
            (None, _) => 3,
        }
    }
}

/// What is being compared, and the samples so far.
struct Inquiry<'a> {
    engine: &'a Engine,
    subjects: Pair<&'a Subject>,
    focus: Focus,
    user: &'a User,
    steps: &'a [Step],
    claims: Claims,
    old: Vec<Sample>,
    new: Vec<Sample>,
}

impl Engine {
    /// Runs `test` on a pair of ready subjects, through the cache for both, and confirms any difference.
    pub async fn try_pair(&self, old: &Subject, new: &Subject, test: &Test) -> Result<Trial> {
        let first = self.observe(old, test, Reuse::Cached, None).await?;
        let second = self.observe(new, test, Reuse::Cached, None).await?;
        self.confirm([old, new], test, [first, second]).await
    }

    /// Compares the first samples of `test` on a pair, with no reruns. What differs here may yet be noise.
    pub async fn glance(&self, subjects: [&Subject; 2], test: &Test, firsts: [Sample; 2]) -> Result<Trial> {
        let mut inquiry = self.inquiry(subjects, test, firsts);
        let comparison = inquiry.compare().await?;
        Ok(inquiry.into_trial(comparison))
    }

    /// Compares the first samples of `test` on a pair. Only a difference costs any more sessions.
    pub async fn confirm(&self, subjects: [&Subject; 2], test: &Test, firsts: [Sample; 2]) -> Result<Trial> {
        let mut inquiry = self.inquiry(subjects, test, firsts);
        let mut comparison = inquiry.compare().await;
        let mut stale = None;
        // The cache may be out of date in a way that its key cannot know, such as today's date, or it may be damaged.
        if !comparison.as_ref().is_ok_and(|it| it.outcome != Outcome::Differs)
            && (inquiry.old[0].is_cached || inquiry.new[0].is_cached)
        {
            stale = Some(inquiry.old[0].clone()).filter(|old| old.is_cached && comparison.is_ok());
            for (subject, sample) in subjects.into_iter().zip([&mut inquiry.old[0], &mut inquiry.new[0]]) {
                if sample.is_cached {
                    *sample = self.observe(subject, test, Reuse::Fresh, None).await?;
                }
            }
            comparison = inquiry.compare().await;
        }
        // A fresh old session that agrees with the new one, where the cached one did not, may have done so by luck.
        let least = if stale.is_some() { PAIRS_AFTER_STALE } else { 1 };
        let (firsts, at_first) = (inquiry.ids(), comparison?);
        let mut comparison = inquiry.settle(at_first.clone(), least).await?;
        if let Some(stale) = stale.filter(|_| comparison.outcome == Outcome::Differs) {
            comparison = inquiry.excused_by(stale)?.unwrap_or(comparison);
        }
        let mut trial = inquiry.into_trial(comparison);
        trial.ids.reruns_agree = trial.ids.firsts() == firsts && trial.comparison == at_first;
        Ok(trial)
    }

    fn inquiry<'a>(&'a self, subjects: [&'a Subject; 2], test: &'a Test, [old, new]: [Sample; 2]) -> Inquiry<'a> {
        Inquiry {
            engine: self,
            subjects: subjects.into(),
            focus: Focus::Test,
            user: subjects[0].first_user(test),
            steps: &test.steps,
            claims: self.conflicts.claims(test),
            old: vec![old],
            new: vec![new],
        }
    }

    /// Compares the banners or the start states of two samples, and confirms any difference with sessions of `user`.
    pub(super) async fn confirm_finding(
        &self,
        subjects: [&Subject; 2],
        focus: Focus,
        user: &User,
        firsts: [&Sample; 2],
    ) -> Result<Trial> {
        let mut inquiry = Inquiry {
            engine: self,
            subjects: subjects.into(),
            focus,
            user,
            steps: &[],
            claims: Claims::default(),
            old: Vec::new(),
            new: Vec::new(),
        };
        inquiry.old.push(inquiry.keep(Observation::clone(&firsts[0].observation))?);
        inquiry.new.push(inquiry.keep(Observation::clone(&firsts[1].observation))?);
        let mut comparison = inquiry.compare().await?;
        if comparison.outcome == Outcome::Differs && firsts.iter().any(|first| first.is_cached) {
            inquiry.old = Vec::from_iter(inquiry.sample(Side::Old, 0).await?);
            inquiry.new = Vec::from_iter(inquiry.sample(Side::New, 0).await?);
            if inquiry.old.is_empty() || inquiry.new.is_empty() {
                (inquiry.old, inquiry.new) = (vec![firsts[0].clone()], vec![firsts[1].clone()]);
            }
            comparison = inquiry.compare().await?;
        }
        let comparison = inquiry.settle(comparison, 1).await?;
        Ok(inquiry.into_trial(comparison))
    }
}

impl Inquiry<'_> {
    fn samples(&self) -> Samples {
        let observations = |samples: &[Sample]| samples.iter().map(|sample| sample.observation.clone()).collect();
        Samples { focus: self.focus, old: observations(&self.old), new: observations(&self.new) }
    }

    fn ids(&self) -> SampleIds {
        let ids = |samples: &[Sample]| samples.iter().map(|sample| sample.id).collect();
        SampleIds::new(self.focus, ids(&self.old), ids(&self.new))
    }

    fn into_trial(self, comparison: Comparison) -> Trial {
        Trial { samples: self.samples(), ids: self.ids(), comparison }
    }

    fn judge(&self, samples: &Samples) -> Result<Comparison> {
        self.engine.store.comparer(&self.engine.workspace.config.rules).compare(samples)
    }

    /// Compares the samples so far. The workspace's views are run only if the bytes are not simply the same.
    async fn compare(&mut self) -> Result<Comparison> {
        // Once a sample has views the others will need them too, and judging their bytes first would be wasted.
        if self.old.iter().chain(&self.new).any(|sample| !sample.observation.views.is_empty()) {
            self.add_views().await?;
            return self.judge(&self.samples());
        }
        let comparison = self.judge(&self.samples())?;
        let has_views = self.subjects.iter().any(|subject| !subject.setup.recipe.views.is_empty());
        let mut sections = comparison.differences.iter().chain(comparison.noise.iter().map(|it| &it.evidence));
        let needs_views = has_views && sections.any(|it| !it.part.is_output());
        if needs_views && self.add_views().await? { self.judge(&self.samples()) } else { Ok(comparison) }
    }

    /// False if no sample lacked any.
    async fn add_views(&mut self) -> Result<bool> {
        let (engine, paths) = (self.engine, self.unequal_files()?);
        let sides = [(self.subjects.old, &mut self.old), (self.subjects.new, &mut self.new)].into_iter();
        let viewing = sides.flat_map(|(subject, samples)| samples.iter_mut().map(move |sample| (subject, sample)));
        let paths = &paths;
        let viewed = try_join_all(viewing.map(|(subject, sample)| async move {
            let Some(viewed) = subject.with_views(&sample.observation, paths, &engine.pool, &engine.store).await?
            else {
                return Ok(false);
            };
            *sample = Sample { is_cached: sample.is_cached, manifest: sample.manifest, ..engine.keep(viewed)? };
            Result::<bool>::Ok(true)
        }));
        Ok(viewed.await?.contains(&true))
    }

    /// The files that are compared and whose bytes are not the same in all samples, and the ignored ones that a view
    /// shows in any.
    fn unequal_files(&self) -> Result<BTreeSet<BString>> {
        let all = self.old.iter().chain(&self.new).map(|sample| &sample.observation);
        let all =
            all.map(|it| Ok((self.engine.store.start_state(&it.start)?, &it.changes))).collect::<Result<Vec<_>>>()?;
        let mut paths: BTreeSet<&BString> = all.iter().flat_map(|(_, changes)| changes.keys()).collect();
        paths.extend(
            all.iter()
                .filter(|_| self.focus == Focus::StartState)
                .flat_map(|(start, _)| unlike(&all[0].0.tree, &start.tree)),
        );
        let is_unequal = |path: &&BString| {
            let contents =
                all.iter().map(|(start, changes)| start.entry_after(changes, path).and_then(|entry| entry.content()));
            contents.collect::<BTreeSet<_>>().len() > 1 && !self.engine.workspace.config.rules.ignore.matches(path)
        };
        let views = self.old.iter().chain(&self.new).flat_map(|sample| sample.observation.views.values());
        let shown = views.filter(|view| view.shows_ignored).flat_map(|view| &view.files);
        Ok(paths.into_iter().filter(is_unequal).chain(shown).cloned().collect())
    }

    /// Takes more samples for as long as they could change the outcome. Samples that agree must make `least` pairs.
    async fn settle(&mut self, mut comparison: Comparison, least: usize) -> Result<Comparison> {
        let least = if comparison.outcome == Outcome::Same { least } else { 1 };
        if comparison.outcome != Outcome::Differs && least == 1 {
            return Ok(comparison);
        }
        let mut round = 1;
        let endings = || self.old.iter().chain(&self.new).map(|sample| &sample.observation.ending);
        let ends_differently = comparison.differences.iter().any(|section| section.part == Part::Ending);
        // A timeout that has been seen twice is believed, since each further one would cost its whole length.
        if ends_differently && endings().any(Ending::is_timeout) {
            if endings().any(Ending::may_be_load) {
                return Ok(comparison);
            }
            let new = self.sample(Side::New, round).await?;
            let old = self.sample(Side::Old, round).await?;
            self.new.extend(new);
            self.old.extend(old);
            comparison = self.compare().await?;
            round += 1;
            let ends_alike =
                |samples: &[Sample]| samples.iter().map(|it| it.observation.ending.to_string()).all_equal();
            if ends_alike(&self.old) && ends_alike(&self.new) {
                return Ok(comparison);
            }
        }
        loop {
            let (pairs, olds) = self.wanted(comparison.doubt);
            let pairs = pairs.max(least);
            let rounds = pairs.saturating_sub(self.new.len()).max(olds.saturating_sub(self.old.len()));
            let rounds = rounds.min(self.engine.jobs().max(Doubt::NOISY_PAIRS));
            let with_new = round + pairs.saturating_sub(self.new.len());
            let this = &*self;
            let taken = try_join_all((round..round + rounds).map(|round| async move {
                let new = if round < with_new { this.sample(Side::New, round).await? } else { None };
                Result::<_>::Ok((this.sample(Side::Old, round).await?, new))
            }));
            let (old, new): (Vec<_>, Vec<_>) = taken.await?.into_iter().unzip();
            let is_stuck = old.iter().all(Option::is_none) || (round < with_new && new.iter().all(Option::is_none));
            if rounds > 0 {
                self.old.extend(old.into_iter().flatten());
                self.new.extend(new.into_iter().flatten());
                comparison = self.compare().await?;
            }
            if is_stuck {
                break;
            }
            round += rounds;
        }
        if let Doubt::Steady { is_small, signature } = comparison.doubt {
            *self.engine.steady_changes.0.lock().entry(SteadyChanges::kind(is_small, signature)).or_default() += 1;
        }
        Ok(comparison)
    }

    /// How many samples of both versions are wanted, and how many of the old one.
    fn wanted(&self, doubt: Doubt) -> (usize, usize) {
        let spent: Duration = self.old.iter().chain(&self.new).map(|sample| sample.observation.elapsed).sum();
        match doubt {
            Doubt::Settled => (0, 0),
            Doubt::Steady { is_small, signature } => {
                let pairs = self.engine.steady_changes.pairs_wanted(SteadyChanges::kind(is_small, signature));
                let pairs = if spent > BUDGET { pairs.min(3) } else { pairs };
                (pairs, pairs)
            }
            Doubt::Open { pairs, olds } if spent > BUDGET => {
                (pairs.min(PAIRS_PAST_BUDGET), olds.min(PAIRS_PAST_BUDGET))
            }
            Doubt::Open { pairs, olds } => (pairs, olds),
        }
    }

    /// A fresh session of one version, unless it failed to start.
    async fn sample(&self, side: Side, round: usize) -> Result<Option<Sample>> {
        let request = SessionRequest {
            subject: self.subjects[side],
            user: self.user,
            steps: self.steps,
            claims: &self.claims,
            round,
            watching: Watching::Off,
            live: None,
        };
        let observation = self.engine.session(request).await?.observation;
        let has_started = !matches!(observation.ending, Ending::FailedToStart { .. });
        has_started.then(|| self.keep(observation)).transpose()
    }

    /// Stores as much of `observation` as the inquiry is about.
    fn keep(&self, observation: Observation) -> Result<Sample> {
        self.engine.keep(if self.focus == Focus::Test { observation } else { observation.opening() })
    }

    /// The old side came from the cache, so no fresh old session came before the first new one. If only that one is
    /// odd, the cached session may show that the old version has changed over time in the same way.
    fn excused_by(&mut self, stale: Sample) -> Result<Option<Comparison>> {
        let mut without_first = self.samples();
        without_first.new.remove(0);
        if without_first.new.is_empty() || self.judge(&without_first)?.outcome == Outcome::Differs {
            return Ok(None);
        }
        self.old.push(stale);
        let comparison = self.judge(&self.samples())?;
        if comparison.outcome == Outcome::Differs {
            self.old.pop();
            return Ok(None);
        }
        Ok(Some(comparison))
    }
}
