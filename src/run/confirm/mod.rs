//! Comparing one test on a pair, and running it again until a difference is confirmed or shown to be noise.
//!
//! `compare::policy` says how many sessions that takes. The first session is on the old version, and each later one on
//! the new version has one on the old beside it. So a value that changes slowly, such as the minute, cannot differ in
//! a new session without differing among the old.

mod inquiry;
mod pools;

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
pub(super) use pools::Pools;

use self::inquiry::Inquiry;
use self::pools::SharedPool;
use super::conflicts::Claims;
use super::{Engine, Reuse, Sample};
use crate::compare::{Advice, Comparison, Doubt, Focus, Phase, Progress, Request, Samples, Showing, next_request};
use crate::model::{Ending, Hash, Observation, Outcome, Pair, Result, Side, Test, User};
use crate::store::SampleIds;
use crate::subject::Subject;

/// A fresh old session that agrees with the new one, where the cached one did not, may have done so by luck.
const PAIRS_AFTER_STALE: usize = 4;

/// A test on a pair: its sessions, which are in the store, and what they show.
#[derive(Clone, Debug)]
pub struct Trial {
    pub samples: Samples,
    pub ids: SampleIds,
    pub comparison: Comparison,
}

/// What is left open about a result, which later tests may give reason to look into.
#[derive(Clone, Debug)]
pub(super) struct OpenQuestion {
    doubt: Doubt,
    progress: Progress,
}

impl OpenQuestion {
    pub fn of(samples: &Samples, comparison: &Comparison) -> Option<Self> {
        let doubt = &comparison.doubt;
        let is_open = !doubt.steady_changes.is_empty() || !doubt.noisy_places.is_empty();
        let is_open = is_open && matches!(comparison.outcome, Outcome::Noisy | Outcome::Differs);
        (is_open && !comparison.rests_on_timeout(samples))
            .then(|| Self { doubt: doubt.clone(), progress: samples.progress() })
    }
}

/// A test's part in the pool of its pair.
struct Share<'a> {
    pool: Arc<SharedPool>,
    test: &'a str,
    phase: Phase,
    /// What the pool has last heard from it.
    noted: Doubt,
}

impl Share<'_> {
    fn note(&mut self, doubt: &Doubt, inquiry: &Inquiry) -> Advice {
        let pairs = inquiry.old.len().min(inquiry.new.len());
        self.pool.note(Showing { test: self.test, pairs, doubt, before: &self.noted });
        self.noted.clone_from(doubt);
        self.pool.advice(self.test, doubt, self.phase)
    }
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
        let mut inquiry = self.inquiry(subjects.into(), test, Pair::from(firsts).map(|first| vec![first]));
        let comparison = inquiry.compare().await?;
        Ok(inquiry.into_trial(comparison))
    }

    /// Compares the first samples of `test` on a pair. Only a difference costs any more sessions.
    pub async fn confirm(&self, subjects: [&Subject; 2], test: &Test, firsts: [Sample; 2]) -> Result<Trial> {
        let inquiry = self.inquiry(subjects.into(), test, Pair::from(firsts).map(|first| vec![first]));
        Box::pin(self.pursue(inquiry, test, Phase::Open)).await
    }

    /// Lets the pool know of a result that an earlier part of the run gave.
    pub(super) fn note_earlier(&self, subjects: Pair<&Subject>, test: &Test, question: &OpenQuestion) {
        let pairs = question.progress.pairs();
        let showing = Showing { test: &test.name, pairs, doubt: &question.doubt, before: &Doubt::default() };
        self.pools.of(subjects).note(showing);
    }

    /// Whether a result needs more sessions, now that all tests have given their evidence.
    pub(super) fn needs_another_look(&self, subjects: Pair<&Subject>, test: &Test, question: &OpenQuestion) -> bool {
        let advice = self.pools.of(subjects).advice(&test.name, &question.doubt, Phase::Complete);
        next_request(&question.doubt, &question.progress, advice).is_some()
    }

    /// Takes up a result's sessions again. They must have been flushed.
    pub(super) async fn look_again(&self, subjects: Pair<&Subject>, test: &Test, ids: &SampleIds) -> Result<Trial> {
        // A test that went without reruns may have had its old session from the cache.
        let load = |id: &Hash, is_cached| {
            Result::<_>::Ok(Sample {
                id: *id,
                observation: Arc::new(self.store.observation(id)?),
                is_cached,
                manifest: None,
            })
        };
        let old = ids.old.iter().map(|id| load(id, ids.old.len() == 1 && !self.options.fresh)).try_collect()?;
        let new = ids.new.iter().map(|id| load(id, false)).try_collect()?;
        Box::pin(self.pursue(self.inquiry(subjects, test, Pair { old, new }), test, Phase::Complete)).await
    }

    async fn pursue(&self, mut inquiry: Inquiry<'_>, test: &Test, phase: Phase) -> Result<Trial> {
        let pool = self.pools.of(inquiry.subjects);
        let mut share = Share { pool: Arc::clone(&pool), test: &test.name, phase, noted: Doubt::default() };
        let mut least = self.options.repeat.unwrap_or(1);
        let mut comparison = inquiry.compare().await;
        let mut turn = None;
        let mut needs_fresh = true;
        if let Ok(comparison) = &comparison {
            share.note(&comparison.doubt, &inquiry);
            turn = Some(pool.turn(&comparison.doubt).await);
            needs_fresh =
                comparison.outcome == Outcome::Differs && !share.note(&comparison.doubt, &inquiry).is_vouched_for;
        }
        // The cache may be out of date in a way that its key cannot know, such as today's date, or it may be damaged.
        let mut stale = None;
        if needs_fresh && (inquiry.old[0].is_cached || inquiry.new[0].is_cached) {
            stale = Some(inquiry.old[0].clone()).filter(|old| old.is_cached && comparison.is_ok());
            for (subject, sample) in inquiry.subjects.iter().zip([&mut inquiry.old[0], &mut inquiry.new[0]]) {
                if sample.is_cached {
                    *sample = self.observe(subject, test, Reuse::Fresh, None).await?;
                }
            }
            comparison = inquiry.compare().await;
        }
        let at_first = comparison?;
        if stale.is_some() && at_first.outcome == Outcome::Same {
            least = least.max(PAIRS_AFTER_STALE);
        }
        let firsts = inquiry.ids();
        let has_only_firsts = firsts == firsts.firsts();
        let mut comparison = settle(&mut inquiry, at_first.clone(), least, Some(&mut share)).await?;
        drop(turn);
        if let Some(stale) = stale.filter(|_| comparison.outcome == Outcome::Differs) {
            comparison = excused_by(&mut inquiry, stale)?.unwrap_or(comparison);
        }
        let is_vouched_for = share.note(&comparison.doubt, &inquiry).is_vouched_for;
        let vouched = comparison.doubt.steady_changes.iter().filter(|_| is_vouched_for).map(|change| change.text);
        let vouched = vouched.sorted().dedup().collect();
        let mut trial = inquiry.into_trial(comparison);
        trial.ids.vouched = Some(vouched);
        trial.comparison.hold_to_evidence(&trial.samples, trial.ids.vouched.as_deref());
        trial.ids.reruns_agree =
            has_only_firsts && trial.ids.firsts() == firsts && trial.comparison.shows_the_same(&at_first);
        Ok(trial)
    }

    fn inquiry<'a>(&'a self, subjects: Pair<&'a Subject>, test: &'a Test, samples: Pair<Vec<Sample>>) -> Inquiry<'a> {
        Inquiry {
            engine: self,
            subjects,
            focus: Focus::Test,
            user: subjects.old.first_user(test),
            steps: &test.steps,
            claims: self.conflicts.claims(test),
            old: samples.old,
            new: samples.new,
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
        let comparison = settle(&mut inquiry, comparison, 1, None).await?;
        let mut trial = inquiry.into_trial(comparison);
        trial.ids.vouched = Some(Vec::new());
        trial.comparison.hold_to_evidence(&trial.samples, trial.ids.vouched.as_deref());
        Ok(trial)
    }
}

/// Takes more samples for as long as they could change the outcome, and at least `least` of each version.
async fn settle(
    inquiry: &mut Inquiry<'_>,
    mut comparison: Comparison,
    least: usize,
    mut share: Option<&mut Share<'_>>,
) -> Result<Comparison> {
    loop {
        let samples = inquiry.samples();
        let advice = share.as_mut().map(|share| share.note(&comparison.doubt, inquiry)).unwrap_or_default();
        let request = if comparison.rests_on_timeout(&samples) {
            request_after_timeout(&samples)
        } else if comparison.outcome == Outcome::Error && comparison.noise.is_empty() {
            // Each repeat of a timeout that both versions have would cost its whole length.
            None
        } else {
            next_request(&comparison.doubt, &samples.progress(), Advice { repeat: least, ..advice })
        };
        let Some(request) = request else { return Ok(comparison) };
        let has_all = inquiry.take(request, &comparison.doubt).await?;
        comparison = inquiry.compare().await?;
        if !has_all {
            return Ok(comparison);
        }
    }
}

/// A timeout that has been seen twice is believed, since each further one would cost its whole length. One that load
/// could explain has been seen twice already.
fn request_after_timeout(samples: &Samples) -> Option<Request> {
    let is_believed = samples.new.len() > 1 || samples.all().any(|sample| Ending::may_be_load(&sample.ending));
    (!is_believed).then_some(Request { samples: Pair { old: 2, new: 2 }, pause: Duration::ZERO })
}

/// The old side came from the cache, so no fresh old session came before the first new one. If only that one is odd,
/// the cached session may show that the old version has changed over time in the same way.
fn excused_by(inquiry: &mut Inquiry, stale: Sample) -> Result<Option<Comparison>> {
    let mut without_first = inquiry.samples();
    without_first.new.remove(0);
    if without_first.new.is_empty() || inquiry.judge(&without_first)?.outcome == Outcome::Differs {
        return Ok(None);
    }
    inquiry.old.push(stale);
    let comparison = inquiry.judge(&inquiry.samples())?;
    if comparison.outcome == Outcome::Differs {
        inquiry.old.pop();
        return Ok(None);
    }
    Ok(Some(comparison))
}
