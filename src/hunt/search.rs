//! The loop of a hunt: make a round of sequences, run them, learn from them, and look into what is odd.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures_util::future::try_join_all;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::alphabet::{Alphabet, Move, commands};
use super::casebook::Casebook;
use super::lab::{Lab, Tried};
use super::lore::{Lore, Manner};
use super::symptom::Symptom;
use super::{Finding, Offer, Phase, Progress, Settings, breed};
use crate::compare::Part;
use crate::model::{Context, Result};

const ROUND: usize = 32;
/// How much of a round goes to stories and the frames of specs, until each has been tried.
const OTHERS_IN_ROUND: usize = 8;
/// A die falls alike this many times running once in 1,296 tries.
const REPEATS: usize = 4;
/// When this many symptoms of one sequence have proved to be noise, the rest likely follow from them.
const SYMPTOMS_IN_SEQUENCE: usize = 3;

pub(super) struct Search<'a> {
    lab: Arc<Lab>,
    lore: Lore,
    casebook: Casebook,
    random: Rng,
    settings: &'a Settings,
    progress: Progress,
    tell: &'a (dyn Fn(&Progress) + Sync),
    begun: Instant,
    /// What the workspace already has, and has yet to be tried as it is.
    grains: VecDeque<Vec<Move>>,
    others: VecDeque<Vec<Move>>,
    steady: Vec<Offer>,
}

impl<'a> Search<'a> {
    pub fn new(
        lab: Lab,
        alphabet: Alphabet,
        settings: &'a Settings,
        progress: Progress,
        tell: &'a (dyn Fn(&Progress) + Sync),
    ) -> Self {
        Self {
            lab: Arc::new(lab),
            grains: alphabet.grains.clone().into(),
            others: alphabet.others.clone().into(),
            lore: Lore::new(alphabet),
            casebook: Casebook::default(),
            random: Rng::with_seed(settings.seed),
            settings,
            progress,
            tell,
            begun: Instant::now(),
            steady: Vec::new(),
        }
    }

    /// Searches until a bound is reached. Gives the findings, and the steady sequences that reached something new.
    pub async fn run(mut self, stop: &CancellationToken) -> Result<(Progress, Vec<Offer>)> {
        let time = self.settings.time.unwrap_or(Duration::MAX);
        if let Some(Ok(searched)) = stop.run_until_cancelled(tokio::time::timeout(time, self.rounds())).await {
            searched?;
        }
        self.progress.findings.sort_by_key(|finding| finding.kind);
        self.report(Phase::Confirming);
        Ok((self.progress, self.steady))
    }

    fn report(&mut self, phase: Phase) {
        let progress = &mut self.progress;
        (progress.phase, progress.elapsed, progress.effort) = (phase, self.begun.elapsed(), self.lab.effort());
        (progress.behaviours, progress.kept) = (self.lore.behaviours(), self.lore.stems.len());
        (self.tell)(progress);
    }

    fn has_enough(&self) -> bool {
        self.settings.findings.is_some_and(|enough| self.progress.findings.len() >= enough)
    }

    async fn rounds(&mut self) -> Result<()> {
        while !self.has_enough() {
            let left = self.settings.sequences.map_or(ROUND, |most| most.saturating_sub(self.progress.sequences));
            let mut round = self.next_round();
            round.truncate(left);
            let Some((latest, _)) = round.last() else { break };
            self.progress.latest = commands(latest);
            self.report(Phase::Searching);
            let round = self.try_all(round).await?;
            if !self.settings.is_blind {
                for tried in &round {
                    self.lore.note_hang(tried);
                }
                self.classify(&round).await?;
                self.learn(&round).await?;
            }
            for tried in &round {
                self.look_into(tried).await?;
            }
        }
        Ok(())
    }

    /// Each sequence, and whether it is one of the workspace's own. The grains come first, since what each does alone
    /// steers the rest.
    fn next_round(&mut self) -> Vec<(Vec<Move>, bool)> {
        if self.settings.is_blind {
            let blind = breed::blind(&self.lore.alphabet, ROUND, &mut self.random);
            return blind.into_iter().map(|moves| (moves, false)).collect();
        }
        let may_send = |moves: &Vec<Move>| moves.iter().all(|it| self.lore.may_send(it.action));
        let grains = std::iter::from_fn(|| self.grains.pop_front()).filter(may_send);
        let others = std::iter::from_fn(|| self.others.pop_front()).filter(may_send).take(OTHERS_IN_ROUND);
        let given: Vec<_> = grains.chain(others).take(ROUND).collect();
        let bred = breed::bred(&self.lore, ROUND - given.len(), &mut self.random);
        given.into_iter().map(|moves| (moves, true)).chain(bred.into_iter().map(|moves| (moves, false))).collect()
    }

    async fn try_all(&mut self, round: Vec<(Vec<Move>, bool)>) -> Result<Vec<Tried>> {
        let start = |(moves, is_given)| {
            let lab = Arc::clone(&self.lab);
            AbortOnDropHandle::new(tokio::spawn(async move { lab.try_out(moves, is_given).await }))
        };
        let running: Vec<_> = round.into_iter().map(start).collect();
        let mut tried = Vec::new();
        for sequence in running {
            tried.push(sequence.await.context("a sequence was lost")??);
            self.progress.sequences += 1;
            self.report(Phase::Searching);
        }
        Ok(tried)
    }

    /// Notes what the workspace's own grains do, and drops those whose answer the old version does not repeat.
    async fn classify(&mut self, round: &[Tried]) -> Result<()> {
        let (lab, given) = (&self.lab, round.iter().filter(|tried| tried.is_given));
        let fresh: Vec<_> = given.flat_map(|tried| self.lore.classify(tried, &lab.idle)).collect();
        let probes = fresh.chunks(ROUND / REPEATS).map(|moves| async move {
            let repeated: Vec<_> = moves.iter().flat_map(|it| std::iter::repeat_n(it.clone(), REPEATS)).collect();
            let parts = lab.unsteady_parts(&repeated, &lab.on_old(&repeated).await?).await?;
            let action = |part: Part| Some(repeated[part.grain()?].action);
            Result::<HashSet<_>>::Ok(parts.into_iter().filter_map(action).collect())
        });
        for action in try_join_all(probes).await?.into_iter().flatten() {
            self.lore.habits[action].manner = Manner::Unfit;
            self.progress.unsteady += 1;
        }
        Ok(())
    }

    /// Keeps the sequences that reached something new, once a fresh process has answered them in the same way.
    async fn learn(&mut self, round: &[Tried]) -> Result<()> {
        let mut novel = Vec::new();
        for tried in round {
            let is_whole = tried.answers.len() == tried.moves.len() && tried.hung_step().is_none();
            if is_whole && tried.moves.iter().all(|it| self.lore.may_send(it.action)) {
                novel.extend(self.lore.learn(tried).map(|novelty| (tried, novelty)));
            }
        }
        let lab = &self.lab;
        let reruns = novel.iter().map(|(tried, _)| async move {
            // Classifying has already rerun a grain alone.
            if tried.is_given && tried.moves.len() == 1 { Ok(true) } else { lab.is_repeated(tried).await }
        });
        let steadiness = try_join_all(reruns).await?;
        for ((tried, novelty), _) in novel.iter().zip(steadiness).filter(|(_, is_steady)| *is_steady) {
            self.lore.keep(tried, novelty.length);
            if !tried.is_given && (novelty.adds_coverage || !self.progress.has_coverage) {
                let gain = if novelty.adds_coverage { "added coverage" } else { "reached something new" };
                let comment = format!("From a hunt: it is steady, and {gain}.");
                self.steady.push(Offer::steady(&lab.engine.workspace, &tried.moves[..novelty.length], comment));
            }
        }
        Ok(())
    }

    /// Makes a finding of the first symptom that is new and is not noise.
    async fn look_into(&mut self, tried: &Tried) -> Result<()> {
        if self.is_in_universe(tried) {
            for finding in tried.symptoms.iter().filter_map(|symptom| self.casebook.explanation(symptom)) {
                self.progress.findings[finding].is_in_universe = true;
            }
        }
        for _ in 0..SYMPTOMS_IN_SEQUENCE {
            let news = self.casebook.news(tried, &mut self.lore.habits);
            let Some(symptom) = news.filter(|_| !self.has_enough()) else { break };
            if let Some(action) = tried.action_of(symptom) {
                self.lore.habits[action].differences += 1;
            }
            let Some((fewest, shown)) = self.pin_down(tried, symptom).await? else {
                self.casebook.dismiss(tried, symptom);
                continue;
            };
            let finding = self.finding(tried, &shown, &fewest);
            let findings = &mut self.progress.findings;
            let same_test = || findings.iter().position(|other| other.offer.name == finding.offer.name);
            let index = self.casebook.explanation(&shown).or_else(same_test).unwrap_or(findings.len());
            findings.extend((index == findings.len()).then_some(finding));
            self.casebook.close(tried, [symptom, &shown], index);
            self.report(Phase::Searching);
            break;
        }
        Ok(())
    }

    /// The fewest moves that show `symptom`, and how it shows there, unless it is noise.
    async fn pin_down(&mut self, tried: &Tried, symptom: &Symptom) -> Result<Option<(Vec<Move>, Symptom)>> {
        let moves = symptom.cause(&tried.moves);
        if !symptom.is_steady(&self.lab, moves).await? {
            return Ok(None);
        }
        // It is on record from here, in case time runs out while it is shrunk.
        self.progress.findings.push(Finding { is_shrunk: moves.len() == 1, ..self.finding(tried, symptom, moves) });
        self.report(Phase::Shrinking);
        let shrunk = symptom.shrink(&self.lab, moves).await?;
        self.progress.findings.pop();
        Ok(shrunk)
    }

    /// A frame of a spec is not, until it has been generated.
    fn is_in_universe(&self, tried: &Tried) -> bool {
        let grains = &self.lab.engine.workspace.universe.grains;
        tried.is_given && tried.moves.iter().all(|it| grains.contains_key(&it.step.grain.name))
    }

    fn finding(&self, tried: &Tried, symptom: &Symptom, moves: &[Move]) -> Finding {
        let workspace = &self.lab.engine.workspace;
        let comment = format!("From a hunt on {}: {}", self.settings.versions.join(" → "), symptom.title);
        let offer = Offer::of(workspace, moves, comment);
        Finding {
            kind: symptom.kind,
            title: symptom.title.clone(),
            commands: commands(moves),
            sources: moves.iter().map(|it| it.step.grain.name.clone()).collect(),
            is_in_universe: self.is_in_universe(tried) || workspace.find_test(&offer.name).is_some(),
            offer,
            is_shrunk: true,
            is_unconfirmed: false,
            elapsed: self.begun.elapsed(),
            effort: self.lab.effort(),
        }
    }
}
