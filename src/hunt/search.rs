//! The loop of a hunt: make a round of sequences, run them, learn from them, and look into what is odd.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::try_join_all;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::alphabet::{Alphabet, Move};
use super::answer::Answer;
use super::breed::{Breeder, Manner};
use super::finding::{Symptom, commands};
use super::lab::{Lab, Look};
use super::{Finding, FindingKind, Offer, Phase, Progress, Settings};
use crate::compare::Part;
use crate::model::{Context, Fingerprint, Result};

const ROUND: usize = 32;
/// How much of a round goes to stories and the frames of specs, until each has been tried.
const OTHERS_IN_ROUND: usize = 6;
/// A die falls alike this many times running once in 1,296 tries.
const REPEATS: usize = 4;
/// Past this many findings at one grain, more are taken to be the same again.
const FINDINGS_AT_ACTION: usize = 2;

pub(super) struct Search<'a> {
    lab: Arc<Lab>,
    breeder: Breeder,
    settings: &'a Settings,
    progress: Progress,
    tell: &'a (dyn Fn(&Progress) + Sync),
    begun: Instant,
    /// What the workspace already has, and has yet to be tried as it is.
    grains: VecDeque<Vec<Move>>,
    others: VecDeque<Vec<Move>>,
    /// The keys of the symptoms that have been explained, and of those that proved to be noise.
    known: HashSet<Fingerprint>,
    noise: HashSet<Fingerprint>,
    findings_at: HashMap<Option<usize>, usize>,
    steady: Vec<Offer>,
}

/// A sequence that has been run.
struct Tried {
    moves: Vec<Move>,
    /// Whether it is one of the workspace's own.
    is_given: bool,
    look: Look,
    answers: Vec<Answer>,
    symptoms: Vec<Symptom>,
}

impl<'a> Search<'a> {
    pub fn new(
        lab: Lab,
        alphabet: Alphabet,
        settings: &'a Settings,
        progress: Progress,
        tell: &'a (dyn Fn(&Progress) + Sync),
    ) -> Self {
        let (grains, others) = (alphabet.grains.clone().into(), alphabet.others.clone().into());
        let (breeder, begun) = (Breeder::new(alphabet, settings.seed), Instant::now());
        let (known, noise, findings_at, steady) = Default::default();
        Self {
            lab: Arc::new(lab),
            breeder,
            settings,
            progress,
            tell,
            begun,
            grains,
            others,
            known,
            noise,
            findings_at,
            steady,
        }
    }

    /// Searches until a bound is reached. Gives the findings, and the steady sequences that reached something new.
    pub async fn run(mut self, stop: &CancellationToken) -> Result<(Progress, Vec<Offer>)> {
        let time = self.settings.time.unwrap_or(std::time::Duration::MAX);
        if let Some(Ok(searched)) = stop.run_until_cancelled(tokio::time::timeout(time, self.rounds())).await {
            searched?;
        }
        self.progress.findings.sort_by_key(|finding| finding.kind);
        self.report(Phase::Confirming);
        Ok((self.progress, self.steady))
    }

    fn report(&mut self, phase: Phase) {
        let progress = &mut self.progress;
        (progress.phase, progress.elapsed, progress.sessions) = (phase, self.begun.elapsed(), self.lab.sessions());
        (progress.behaviours, progress.kept) = (self.breeder.behaviours(), self.breeder.stems());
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
                self.classify(&round).await?;
                self.learn(&round).await?;
            }
            for tried in &round {
                if !self.has_enough() {
                    self.look_into(tried).await?;
                }
            }
        }
        Ok(())
    }

    /// The grains come first, since what each does alone steers the rest.
    fn next_round(&mut self) -> Vec<(Vec<Move>, bool)> {
        if self.settings.is_blind {
            return self.breeder.blind(ROUND).into_iter().map(|moves| (moves, false)).collect();
        }
        let mut given: Vec<_> = self.grains.drain(..self.grains.len().min(ROUND)).collect();
        let others = OTHERS_IN_ROUND.min(ROUND - given.len()).min(self.others.len());
        given.extend(self.others.drain(..others));
        let bred = self.breeder.breed(ROUND - given.len());
        given.into_iter().map(|moves| (moves, true)).chain(bred.into_iter().map(|moves| (moves, false))).collect()
    }

    async fn try_all(&mut self, round: Vec<(Vec<Move>, bool)>) -> Result<Vec<Tried>> {
        let work = |(moves, is_given): (Vec<Move>, bool)| {
            let lab = Arc::clone(&self.lab);
            async move {
                let look = lab.look(&moves).await?;
                let (answers, symptoms) = (lab.answers(&moves, &look.old.observation)?, look.symptoms(&moves));
                Result::<Tried>::Ok(Tried { moves, is_given, look, answers, symptoms })
            }
        };
        let running: Vec<_> = round.into_iter().map(|it| AbortOnDropHandle::new(tokio::spawn(work(it)))).collect();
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
        let mut fresh = Vec::new();
        for tried in round.iter().filter(|tried| tried.is_given) {
            let (changes, idle) = (&tried.look.old.observation.changes, &self.lab.idle.changes);
            let is_alone = tried.moves.len() == 1;
            for (index, it) in tried.moves.iter().enumerate() {
                let lore = &mut self.breeder.lore[it.action];
                let has_broken =
                    tried.symptoms.iter().any(|it| it.step == Some(index) && it.kind < FindingKind::Differs);
                if lore.manner != Manner::Untried || index > tried.answers.len() {
                    continue;
                }
                lore.manner = match tried.answers.get(index).filter(|_| !has_broken) {
                    None => Manner::Unfit,
                    Some(answer) if answer.is_refusal() => Manner::Refused,
                    Some(_) if is_alone && changes.keys().any(|path| !idle.contains_key(path)) => Manner::Stateful,
                    Some(_) if is_alone && changes.is_empty() => Manner::ChangesNothing,
                    Some(_) => Manner::Accepted,
                };
                fresh.extend((lore.manner != Manner::Unfit).then(|| it.clone()));
            }
        }
        let lab = &self.lab;
        let probes = fresh.chunks(ROUND / REPEATS).map(|moves| async move {
            let repeated: Vec<_> = moves.iter().flat_map(|it| std::iter::repeat_n(it.clone(), REPEATS)).collect();
            let parts = lab.unsteady_parts(&repeated, &lab.on_old(&repeated).await?).await?;
            let action = |part| if let Part::Grain(index) = part { Some(repeated[index].action) } else { None };
            Result::<HashSet<_>>::Ok(parts.into_iter().filter_map(action).collect())
        });
        for action in try_join_all(probes).await?.into_iter().flatten() {
            self.breeder.lore[action].manner = Manner::Unfit;
            self.progress.unsteady += 1;
        }
        Ok(())
    }

    /// Keeps the sequences that reached something new, once a fresh process has answered them in the same way.
    async fn learn(&mut self, round: &[Tried]) -> Result<()> {
        let mut novel = Vec::new();
        for tried in round {
            if tried.moves.iter().all(|it| self.breeder.lore[it.action].manner != Manner::Unfit) {
                let files = Fingerprint::of(&tried.look.old.observation.changes.keys().collect::<Vec<_>>());
                let novelty = self.breeder.learn((&tried.moves, &tried.answers), files);
                novel.extend(novelty.filter(|_| tried.answers.len() == tried.moves.len()).map(|it| (tried, it)));
            }
        }
        let lab = &self.lab;
        let reruns = novel.iter().map(|(tried, _)| async move {
            // Classifying has already rerun a grain alone.
            let is_proven = tried.is_given && tried.moves.len() == 1;
            Result::<bool>::Ok(
                is_proven || !lab.unsteady_parts(&tried.moves, &tried.look.old).await?.iter().any(Part::is_output),
            )
        });
        let steadiness = try_join_all(reruns).await?;
        for ((tried, novelty), _) in novel.iter().zip(steadiness).filter(|(_, is_steady)| *is_steady) {
            let moves = &tried.moves[..novelty.length];
            // A stem that differs would hide what its extensions show.
            let sound = tried.symptoms.iter().filter_map(|symptom| symptom.step).min().unwrap_or(usize::MAX);
            self.breeder.keep(&moves[..sound.min(moves.len())], &tried.answers);
            if !tried.is_given {
                let comment = "From a hunt: it is steady, and reached something new.".to_owned();
                self.steady.push(Offer::steady(&lab.engine.workspace, moves, comment));
            }
        }
        Ok(())
    }

    /// The first symptom that is neither explained nor the likely consequence of one that is.
    fn news<'t>(&mut self, tried: &'t Tried) -> Option<&'t Symptom> {
        let mut explained_step = None;
        for symptom in &tried.symptoms {
            let action = symptom.step.map(|step| tried.moves[step].action);
            let is_in = |keys: &HashSet<Fingerprint>| symptom.keys.iter().any(|key| keys.contains(key));
            let is_breakdown = symptom.kind < FindingKind::Differs;
            let manner = action.map(|action| self.breeder.lore[action].manner);
            if is_in(&self.noise) || (manner == Some(Manner::Unfit) && !is_breakdown) {
                continue;
            }
            let is_exhausted = self.findings_at.get(&action).is_some_and(|count| *count >= FINDINGS_AT_ACTION);
            if !is_in(&self.known) && (is_breakdown || !is_exhausted) {
                return Some(symptom);
            }
            if let Some(action) = action.filter(|_| explained_step != symptom.step) {
                self.breeder.lore[action].differences += 1;
                explained_step = symptom.step;
            }
            let was_refused = symptom.step.and_then(|step| tried.answers.get(step)).is_some_and(Answer::is_refusal);
            if symptom.kind != FindingKind::Differs || !(was_refused || manner == Some(Manner::ChangesNothing)) {
                return None;
            }
        }
        None
    }

    async fn look_into(&mut self, tried: &Tried) -> Result<()> {
        let Some(symptom) = self.news(tried) else { return Ok(()) };
        let (lab, moves) = (Arc::clone(&self.lab), symptom.cause(&tried.moves));
        if !symptom.is_steady(&lab, moves).await? {
            self.noise.extend(&symptom.keys);
            return Ok(());
        }
        // It is on record from here, in case time runs out while it is shrunk.
        self.progress.findings.push(self.finding(symptom, moves, tried.is_given));
        self.report(Phase::Shrinking);
        let (fewest, shown) = match moves {
            [_] => (moves.to_vec(), Some(symptom.clone())),
            _ => symptom.shrink(&lab, moves).await?,
        };
        self.progress.findings.pop();
        let Some(shown) = shown else {
            self.noise.extend(&symptom.keys);
            return Ok(());
        };
        let is_explained = shown.keys.iter().any(|key| self.known.contains(key));
        let beside = tried.symptoms.iter().filter(|other| other.step == symptom.step || tried.moves.len() == 1);
        self.known.extend(beside.chain([&shown]).flat_map(|symptom| &symptom.keys));
        let action = symptom.step.map(|step| moves[step].action);
        *self.findings_at.entry(action).or_default() += 1;
        if let Some(action) = action {
            self.breeder.lore[action].differences += 1;
            if symptom.kind == FindingKind::Hang {
                self.retire_verb(action);
            }
        }
        let finding = self.finding(&shown, &fewest, tried.is_given);
        if !is_explained && self.progress.findings.iter().all(|other| other.offer.name != finding.offer.name) {
            self.progress.findings.push(finding);
        }
        self.report(Phase::Searching);
        Ok(())
    }

    /// Each further hang would cost two timeouts.
    fn retire_verb(&mut self, action: usize) {
        let actions = &self.breeder.alphabet.actions;
        let is_akin = |other: usize| actions[other].verb == actions[action].verb;
        for (_, lore) in self.breeder.lore.iter_mut().enumerate().filter(|(other, _)| is_akin(*other)) {
            lore.is_retired = true;
        }
    }

    fn finding(&self, symptom: &Symptom, moves: &[Move], is_given: bool) -> Finding {
        let workspace = &self.lab.engine.workspace;
        let comment = format!("From a hunt on {}: {}", self.settings.versions.join(" → "), symptom.title);
        let offer = Offer::of(workspace, moves, comment);
        let is_saved = |it: &Move| workspace.universe.grains.contains_key(&it.step.grain.name);
        Finding {
            kind: symptom.kind,
            title: symptom.title.clone(),
            commands: commands(moves),
            is_in_universe: (is_given && moves.iter().all(is_saved)) || workspace.find_test(&offer.name).is_some(),
            offer,
            elapsed: self.begun.elapsed(),
            sessions: self.lab.sessions(),
        }
    }
}
