//! Which tests a change can reach, and why each is run or skipped.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::{ChangedFunction, Impact};
use crate::model::text::one_line;
use crate::model::{Coverage, Test};

/// A test that has a grain with this tag is never skipped.
const ALWAYS: &str = "always";

pub fn is_always_run(test: &Test) -> bool {
    test.steps.iter().any(|step| step.grain.tags.iter().any(|tag| tag == ALWAYS))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    /// A reason to skip it: it runs programs that differ, but none of their changed functions.
    OutOfReach,
    /// It executed `count` changed functions, of which this is the first.
    Reaches {
        first: usize,
        count: usize,
    },
    Unexplained,
    /// What is executed for every test reaches this changed function.
    Start(usize),
    Always,
    NewOrEdited,
    Lacks(String),
    /// The other reason to skip it: nothing that it looks up differs.
    Untouched,
    /// It looks up this file, which differs.
    LooksUp(String),
    /// Making the start state looks up this file, which differs.
    StartLooksUp(String),
    /// Why its files say nothing.
    Unknown(String),
    /// As `Unexplained`, where other tests run none of the programs that differ.
    RunsUnexplained,
}

impl Reason {
    fn skips(&self) -> bool {
        matches!(self, Self::OutOfReach | Self::Untouched)
    }
}

/// What differs in the new version, of the files that a session of the old one looked up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Differing {
    Nothing,
    /// Only programs and libraries of which coverage can tell more. This is the first.
    Program(String),
    File(String),
    /// With the reason.
    Unknown(String),
}

/// What is known of one test.
pub struct Choice<'a> {
    pub test: &'a Test,
    pub files: &'a Differing,
    pub coverage: &'a Coverage,
    pub is_new: bool,
}

/// Chooses among the tests of one pair.
pub struct Selector {
    impact: Impact,
    changed: FixedBitSet,
    /// For each bit, the first changed function that it stands for.
    owners: Vec<usize>,
    reached: FixedBitSet,
    start_files: Differing,
    /// The reason that holds for all tests that run a program which differs, if one does.
    for_all: Option<Reason>,
}

impl Selector {
    /// `start` is what building the old version and preparing its start state executed.
    pub fn new(impact: Impact, start: &Coverage, start_files: Differing) -> Self {
        let changed = impact.bits();
        let mut owners = vec![0; changed.len()];
        for (index, function) in impact.functions.iter().enumerate().rev() {
            function.bits.iter().for_each(|bit| owners[*bit] = index);
        }
        let mut selector = Self { impact, changed, owners, reached: FixedBitSet::new(), start_files, for_all: None };
        selector.for_all = match selector.by_coverage(start) {
            _ if !selector.impact.unexplained.is_empty() => Some(Reason::Unexplained),
            Reason::Reaches { first, .. } => Some(Reason::Start(first)),
            Reason::Lacks(why) => Some(Reason::Lacks(format!("in preparing the start state, {why}"))),
            _ => None,
        };
        selector
    }

    fn by_coverage(&mut self, coverage: &Coverage) -> Reason {
        if !coverage.functions.is_disjoint(&self.changed) {
            let hit = &coverage.functions & &self.changed;
            self.reached.union_with(&hit);
            let owners: BTreeSet<_> = hit.ones().map(|bit| self.owners[bit]).collect();
            return Reason::Reaches { first: owners.first().copied().unwrap_or(0), count: owners.len() };
        }
        match &coverage.lack {
            Some(why) => Reason::Lacks(why.clone()),
            None if coverage.functions.is_disjoint(&self.impact.forking) => Reason::OutOfReach,
            None => Reason::Lacks("it forks a process that may leave none".to_owned()),
        }
    }

    fn reason(&mut self, Choice { test, files, coverage, is_new }: Choice) -> Reason {
        let by_coverage = self.by_coverage(coverage);
        let reason = match (&self.start_files, files) {
            (Differing::File(file), _) => Reason::StartLooksUp(file.clone()),
            (Differing::Unknown(why), _) => Reason::Unknown(format!("for the start state, {why}")),
            (_, Differing::File(file)) => Reason::LooksUp(file.clone()),
            (Differing::Nothing, Differing::Nothing) => Reason::Untouched,
            (_, Differing::Unknown(why)) if by_coverage.skips() => Reason::Unknown(why.clone()),
            _ => self.for_all.clone().unwrap_or(by_coverage),
        };
        if reason.skips() && is_always_run(test) {
            Reason::Always
        } else if reason.skips() && is_new {
            Reason::NewOrEdited
        } else {
            reason
        }
    }

    pub fn select<'a>(mut self, choices: impl IntoIterator<Item = Choice<'a>>) -> PairSelection {
        let mut reasons: Vec<_> = choices.into_iter().map(|choice| self.reason(choice)).collect();
        if !reasons.contains(&Reason::Unexplained) {
            self.impact.unexplained.clear();
        } else if reasons.iter().any(Reason::skips) {
            for reason in reasons.iter_mut().filter(|reason| **reason == Reason::Unexplained) {
                *reason = Reason::RunsUnexplained;
            }
        }
        let is_unreached =
            |index: &usize| !self.impact.functions[*index].bits.iter().any(|bit| self.reached.contains(*bit));
        let unreached = (0..self.impact.functions.len()).filter(is_unreached).collect();
        PairSelection { impact: self.impact, unreached, reasons }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PairSelection {
    pub impact: Impact,
    unreached: Vec<usize>,
    /// In the order of the suite.
    pub reasons: Vec<Reason>,
}

/// One for each pair of a run.
pub type Decisions = Vec<PairSelection>;

impl PairSelection {
    /// All of `count` tests, because nothing is known of the change.
    pub fn everything(count: usize, why: String) -> Self {
        let impact = Impact { unexplained: vec![why], ..Impact::default() };
        Self { impact, unreached: Vec::new(), reasons: vec![Reason::Unexplained; count] }
    }

    /// Adds the selection of the same change in another configuration.
    pub fn append(&mut self, other: &Self) {
        // One for which there was no coverage knows of no functions.
        if self.impact.functions.is_empty() {
            (self.impact.functions, self.unreached) = (other.impact.functions.clone(), other.unreached.clone());
        }
        if self.impact.unexplained.is_empty() {
            self.impact.unexplained.clone_from(&other.impact.unexplained);
        }
        self.unreached.retain(|function| other.unreached.contains(function));
        self.reasons.extend_from_slice(&other.reasons);
    }

    pub fn is_selected(&self, position: usize) -> bool {
        !self.reasons.get(position).is_some_and(Reason::skips)
    }

    pub fn selected_count(&self) -> usize {
        (0..self.reasons.len()).filter(|position| self.is_selected(*position)).count()
    }

    /// Each file that is the reason to run some test, once.
    pub fn differing_files(&self) -> BTreeSet<&str> {
        let files = self.reasons.iter().filter_map(|reason| match reason {
            Reason::LooksUp(file) | Reason::StartLooksUp(file) => Some(file.as_str()),
            _ => None,
        });
        files.collect()
    }

    /// The changed functions that no test executed on the old version.
    pub fn unreached(&self) -> impl Iterator<Item = &ChangedFunction> {
        self.unreached.iter().map(|index| &self.impact.functions[*index])
    }

    /// The name of the changed function that the test executes, if nothing else can have made it differ.
    pub fn only_function(&self, position: usize) -> Option<String> {
        let Reason::Reaches { first, count: 1 } = self.reasons.get(position)? else { return None };
        Some(one_line(&self.impact.functions[*first].name))
    }

    /// Why the test was run or skipped, as one line of harmless text.
    pub fn why(&self, position: usize) -> String {
        let functions = &self.impact.functions;
        let first_unexplained = self.impact.unexplained.first().map_or("", String::as_str);
        let more = |count: usize| if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        one_line(&match self.reasons.get(position).unwrap_or(&Reason::NewOrEdited) {
            Reason::OutOfReach => "it reaches no changed function".to_owned(),
            Reason::Reaches { first, count } => format!("it reaches {}{}", functions[*first], more(*count)),
            Reason::Unexplained => format!("every test runs: {first_unexplained}"),
            Reason::Start(first) => format!("building or preparing the start state reaches {}", functions[*first]),
            Reason::Always => format!("it is tagged `{ALWAYS}`"),
            Reason::NewOrEdited => "it is new or edited".to_owned(),
            Reason::Lacks(why) => format!("it lacks coverage: {why}"),
            Reason::Untouched => "it looks up nothing that differs".to_owned(),
            Reason::LooksUp(file) => format!("it looks up {file}, which differs"),
            Reason::StartLooksUp(file) => format!("preparing the start state looks up {file}, which differs"),
            Reason::Unknown(why) => why.clone(),
            Reason::RunsUnexplained => format!("it runs a program that differs: {first_unexplained}"),
        })
    }
}
