//! The sessions of one test on a pair: taking more of them, and comparing what there is.

use std::collections::BTreeSet;

use bstr::BString;
use futures_util::future::{try_join, try_join_all};

use super::Trial;
use crate::compare::{Comparison, Contents, Doubt, Focus, Request, Samples};
use crate::model::{Ending, Observation, Pair, Result, Side, Step, User, unlike};
use crate::run::conflicts::Claims;
use crate::run::engine::SessionRequest;
use crate::run::{Engine, Sample};
use crate::session::Watching;
use crate::store::SampleIds;
use crate::subject::{Subject, UnequalFiles, time_until_next_second, time_until_second_after};

/// Each wait for the clock takes up to a second.
const MOST_ROUNDS_WITH_WAITING: usize = 32;

/// What is being compared, and the samples so far.
pub(super) struct Inquiry<'a> {
    pub engine: &'a Engine,
    pub subjects: Pair<&'a Subject>,
    pub focus: Focus,
    pub user: &'a User,
    pub steps: &'a [Step],
    pub claims: Claims,
    pub old: Vec<Sample>,
    pub new: Vec<Sample>,
}

impl Inquiry<'_> {
    pub fn samples(&self) -> Samples {
        let observations = |samples: &[Sample]| samples.iter().map(|sample| sample.observation.clone()).collect();
        Samples { focus: self.focus, old: observations(&self.old), new: observations(&self.new) }
    }

    pub fn ids(&self) -> SampleIds {
        let ids = |samples: &[Sample]| samples.iter().map(|sample| sample.id).collect();
        SampleIds::new(self.focus, ids(&self.old), ids(&self.new))
    }

    pub fn into_trial(self, comparison: Comparison) -> Trial {
        Trial { samples: self.samples(), ids: self.ids(), comparison }
    }

    pub fn judge(&self, samples: &Samples) -> Result<Comparison> {
        self.engine.store.comparer(&self.engine.workspace.config.rules).compare(samples)
    }

    /// Compares the samples so far. The workspace's views are run only if the bytes are not simply the same.
    pub async fn compare(&mut self) -> Result<Comparison> {
        if self.subjects.iter().all(|subject| subject.setup.recipe.views.is_empty()) {
            return self.judge_without_views();
        }
        // Once a sample has views the others will need them too, and judging their bytes first would be wasted.
        let mut views = self.old.iter().chain(&self.new).flat_map(|sample| sample.observation.views.values());
        if views.any(|view| !view.is_live) {
            self.add_views().await?;
            return self.judge(&self.samples());
        }
        let comparison = self.judge(&self.samples())?;
        let mut sections = comparison.differences.iter().chain(comparison.noise.iter().map(|it| &it.evidence));
        let needs_views = sections.any(|it| !it.part.is_output());
        if needs_views && self.add_views().await? { self.judge(&self.samples()) } else { Ok(comparison) }
    }

    /// Judges the data directory by its bytes, and says at once if it needs a view instead.
    fn judge_without_views(&self) -> Result<Comparison> {
        let Engine { view_hint, store, workspace, .. } = self.engine;
        let samples = self.samples();
        view_hint.consider_size(&samples, &workspace.config.rules, store)?;
        let comparison = self.judge(&samples)?;
        view_hint.consider_noise(&comparison);
        Ok(comparison)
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
    fn unequal_files(&self) -> Result<UnequalFiles> {
        let all = self.old.iter().chain(&self.new).map(|sample| &sample.observation);
        let all =
            all.map(|it| Ok((self.engine.store.start_state(&it.start)?, &it.changes))).collect::<Result<Vec<_>>>()?;
        let mut paths: BTreeSet<&BString> = all.iter().flat_map(|(_, changes)| changes.keys()).collect();
        let unlike_at_start = all.iter().flat_map(|(start, _)| unlike(&all[0].0.tree, &start.tree));
        let mut at_start = BTreeSet::new();
        match self.focus {
            Focus::Test => at_start.extend(unlike_at_start.cloned()),
            Focus::StartState => paths.extend(unlike_at_start),
            Focus::Banner => {}
        }
        let is_unequal = |path: &&BString| {
            let contents =
                all.iter().map(|(start, changes)| start.entry_after(changes, path).and_then(|entry| entry.content()));
            let rules = &self.engine.workspace.config.rules;
            contents.collect::<BTreeSet<_>>().len() > 1
                && !rules.ignore.matches(path)
                && !rules.viewed_live.covers(path)
        };
        let views = self.old.iter().chain(&self.new).flat_map(|sample| sample.observation.views.values());
        let shown = views.filter(|view| view.shows_ignored).flat_map(|view| &view.files);
        Ok(UnequalFiles { at_end: paths.into_iter().filter(is_unequal).chain(shown).cloned().collect(), at_start })
    }

    /// Takes the samples that `request` asks for. False if a version no longer starts.
    ///
    /// Sessions that overlap may share a clock, a seed or the machine's state. So those of one version never overlap,
    /// and each session of the new version has one of the old beside it, at the same index. Any other old ones come last.
    pub async fn take(&mut self, request: Request, doubt: &Doubt) -> Result<bool> {
        const MOST_FAILED_STARTS: usize = 4;
        tokio::time::sleep(request.pause).await;
        let mut failed_starts = 0;
        while failed_starts < MOST_FAILED_STARTS {
            let has_started = if self.new.len() < request.samples.new {
                self.take_pair(doubt).await?
            } else if self.old.len() < request.samples.old {
                let old = self.sample_in_time(Side::Old, self.old.len(), doubt).await?;
                old.map(|old| self.old.push(old)).is_some()
            } else {
                return Ok(true);
            };
            failed_starts += usize::from(!has_started);
        }
        Ok(false)
    }

    /// False if either version failed to start.
    async fn take_pair(&mut self, doubt: &Doubt) -> Result<bool> {
        let round = self.new.len();
        // Boxed, since a session's state is large, and two of them would not fit on the stack.
        let sample = |side| Box::pin(self.sample_in_time(side, round, doubt));
        // Where they cannot run at once, a fixed order could fall in step with the clock.
        let taken = if fastrand::bool() {
            try_join(sample(Side::Old), sample(Side::New)).await?
        } else {
            let (new, old) = try_join(sample(Side::New), sample(Side::Old)).await?;
            (old, new)
        };
        let (Some(old), Some(new)) = taken else { return Ok(false) };
        self.old.insert(round.min(self.old.len()), old);
        self.new.push(new);
        Ok(true)
    }

    /// As [`Self::sample`], but late enough to tell the session's times from the prepare step's, if that is in doubt.
    async fn sample_in_time(&self, side: Side, round: usize, doubt: &Doubt) -> Result<Option<Sample>> {
        if doubt.needs_later_clock && round < MOST_ROUNDS_WITH_WAITING {
            // A start state that held the very time of the first session would make a steady change look like noise.
            if let Some(first) = self.old.first() {
                tokio::time::sleep(time_until_second_after(first.observation.period)).await;
            }
            let start = self.subjects[side].start(round, &self.engine.pool, &self.engine.files).await?;
            tokio::time::sleep(time_until_next_second(&start)).await;
        }
        self.sample(side, round).await
    }

    /// A fresh session of one version, unless it failed to start.
    pub async fn sample(&self, side: Side, round: usize) -> Result<Option<Sample>> {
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
    pub fn keep(&self, observation: Observation) -> Result<Sample> {
        self.engine.keep(if self.focus == Focus::Test { observation } else { observation.opening() })
    }
}
