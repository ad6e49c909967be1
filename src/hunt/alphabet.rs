//! What a hunt may send: the universe's grains, as the users that run them, and the frames of its specs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::BARRED_TAG;
use super::vary::Vocabulary;
use crate::model::text::one_line;
use crate::model::{Fingerprint, Grain, Input, Problem, Result, Step, User};
use crate::spec::generate::{Draft, GENERATED, all_drafts};
use crate::workspace::{StepLine, Workspace, parse_grain};

/// A longer test is a composition of grains rather than a story.
const LONGEST_STORY: usize = 24;

/// A grain, as one user.
pub(super) struct Action {
    pub step: Step,
    /// The first word of the grain.
    pub verb: String,
    pub folder: String,
    /// Grains with one verb in one folder are kin, and likely to fail alike.
    pub kin: Fingerprint,
    pub is_default_user: bool,
}

/// One step of a sequence.
#[derive(Clone, Debug)]
pub(super) struct Move {
    /// The index of the action that it was made from.
    pub action: usize,
    pub step: Step,
    /// The grain as it is written, if the step holds a variant of it.
    original: Option<Arc<Grain>>,
    /// Whether it gets only a short time to answer.
    pub is_hurried: bool,
}

impl Move {
    /// With a variant of its grain.
    pub fn with(&self, grain: Grain) -> Self {
        let original = Some(Arc::clone(self.original.as_ref().unwrap_or(&self.step.grain)));
        Self { step: Step { grain: Arc::new(grain), ..self.step.clone() }, original, ..*self }
    }

    pub fn is_varied(&self) -> bool {
        self.original.is_some()
    }

    /// With its grain as it is written, if it was varied.
    pub fn restored(&self) -> Option<Self> {
        Some(Self { step: Step { grain: self.original.clone()?, ..self.step.clone() }, original: None, ..*self })
    }
}

pub(super) struct Alphabet {
    pub actions: Vec<Action>,
    /// The grains that were written by hand, each alone.
    pub grains: Vec<Vec<Move>>,
    /// The stories, and then what specs generate.
    pub others: Vec<Vec<Move>>,
    /// Those of the actions, less the default one.
    pub users: Vec<Arc<User>>,
    pub vocabulary: Vocabulary,
}

impl Alphabet {
    pub fn new(workspace: &Workspace, without: &[String]) -> Result<Self> {
        let (universe, prepare) = (&workspace.universe, workspace.config.recipe.prepare.test.as_deref());
        let prepare = prepare.and_then(|name| workspace.find_test(name)).map(|(_, name)| name);
        let grains = universe.grains.keys().filter(|name| !universe.corpora.contains_key(*name));
        let names: Vec<_> = grains.chain(universe.tests.keys()).collect();
        let tests = workspace.tests_named(&names)?.into_iter().filter(|test| Some(test.name.as_str()) != prepare);
        // Steps that wait for each other would only time out once a hunt had parted them.
        let tests = tests.filter(|test| !test.has_clients_together());
        let mut sequences: Vec<_> = tests.map(|test| test.steps).filter(|it| it.len() <= LONGEST_STORY).collect();
        for draft in all_drafts(workspace)?.iter().flat_map(|drafts| &drafts.frames) {
            if workspace.find_test(draft.name()).is_none() {
                sequences.push(steps_of(workspace, draft)?);
            }
        }
        // These depend on something outside the sandbox.
        let owners: HashSet<_> = workspace.resources().0.into_iter().flat_map(|resource| resource.owners).collect();
        let is_barred = |grain: &Grain| {
            owners.contains(&grain.name) || grain.tags.iter().any(|tag| tag == BARRED_TAG || without.contains(tag))
        };
        let grains = sequences.iter().flatten().map(|step| &*step.grain);
        let (barred, allowed): (Vec<_>, Vec<_>) = grains.partition(|grain| is_barred(grain));
        let vocabulary = Vocabulary::new(&allowed, &barred);
        // The input of a corpus's test is its file, which a hunt does not vary.
        sequences.retain(|steps| !steps.iter().any(|step| is_barred(&step.grain) || step.file.is_some()));

        let default_user = workspace.user(None).unwrap_or_default().name;
        let (mut actions, mut indices) = (Vec::new(), HashMap::new());
        let mut to_move = |step: Step| {
            let action = *indices.entry((step.grain.name.clone(), step.user.name.clone())).or_insert_with(|| {
                let folder = step.grain.name.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
                let is_default_user = step.user.name == default_user;
                let verb = verb_of(&step.grain);
                let kin = Fingerprint::of(&(&verb, &folder));
                actions.push(Action { step: step.clone(), verb, folder, kin, is_default_user });
                actions.len() - 1
            });
            Move { action, step, original: None, is_hurried: false }
        };
        let sequences = sequences.into_iter().map(|steps| steps.into_iter().map(&mut to_move).collect::<Vec<_>>());
        let (grains, others) = sequences.partition(|it| it.len() == 1 && !is_generated(it));
        if actions.is_empty() {
            let hint = format!("a hunt starts from the grains that are not tagged `{BARRED_TAG}`, and from specs");
            return Err(Problem::new("there is no grain to hunt with").hint(hint).into());
        }
        let strangers = actions.iter().filter(|action| !action.is_default_user).map(|action| &action.step.user);
        let users = BTreeMap::from_iter(strangers.map(|user| (&user.name, Arc::clone(user)))).into_values().collect();
        let (grains, mut others) = (verbs_in_turn(grains, &actions), verbs_in_turn(others, &actions));
        others.sort_by_cached_key(|moves| is_generated(moves));
        Ok(Self { actions, grains, others, users, vocabulary })
    }

    pub fn plain_move(&self, action: usize) -> Move {
        Move { action, step: self.actions[action].step.clone(), original: None, is_hurried: false }
    }

    pub fn first_sequence(&self) -> Vec<Move> {
        vec![self.plain_move(0)]
    }
}

fn is_generated(moves: &[Move]) -> bool {
    moves.iter().any(|it| Path::new(&it.step.grain.name).starts_with(GENERATED))
}

fn steps_of(workspace: &Workspace, draft: &Draft) -> Result<Vec<Step>> {
    let alone = [StepLine { grain: draft.grain.clone(), ..StepLine::default() }];
    let step = |line: &StepLine| match workspace.grain_of(line) {
        Some(_) => Ok(workspace.test_of_steps("", std::slice::from_ref(line))?.steps.remove(0)),
        None => {
            let (grain, _) = parse_grain(&draft.grain, Path::new(""), &draft.text);
            Ok(Step::new(Arc::new(grain), Arc::new(workspace.user(line.user.as_deref())?)))
        }
    };
    draft.test.as_ref().map_or(&alone[..], |(_, steps)| steps).iter().map(step).collect()
}

/// One sequence for each verb, then another for each, so that a short hunt still meets every command.
fn verbs_in_turn(mut sequences: Vec<Vec<Move>>, actions: &[Action]) -> Vec<Vec<Move>> {
    let mut seen = HashSet::new();
    sequences.retain(|moves| seen.insert(moves.iter().map(|it| it.action).collect::<Vec<_>>()));
    let mut turns = BTreeMap::new();
    sequences.sort_by_cached_key(|moves| {
        let turn = turns.entry(moves.last().map(|last| &actions[last.action].verb)).or_insert(0_usize);
        *turn += 1;
        *turn
    });
    sequences
}

pub(super) fn lines_of(grain: &Grain) -> impl Iterator<Item = &str> {
    grain.inputs.iter().filter_map(|input| if let Input::Line(line) = input { Some(line.as_str()) } else { None })
}

pub(super) fn verb_of(grain: &Grain) -> String {
    lines_of(grain).flat_map(str::split_whitespace).next().unwrap_or_default().to_lowercase()
}

/// What each move sends, as harmless text.
pub(super) fn commands(moves: &[Move]) -> Vec<String> {
    moves.iter().map(|it| one_line(&lines_of(&it.step.grain).collect::<Vec<_>>().join("\n"))).collect()
}
