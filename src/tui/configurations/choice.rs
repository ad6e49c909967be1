//! Asking which configurations to run in.

use std::num::NonZeroUsize;
use std::sync::Arc;

use crate::model::{Configuration, Problem, Result};
use crate::run::Configurable;
use crate::spec::covering::{Weights, regenerate, reorder};
use crate::triage::SampleKind;
use crate::tui::overlay::{Choice, Picker, Prompt};
use crate::tui::{Cx, Screen};
use crate::workspace::Workspace;

#[derive(Clone, Copy)]
enum Sample {
    Covering(usize),
    Regenerated,
    Random,
}

const SAMPLES: [(&str, &str, Option<Sample>); 6] = [
    ("none", "the subject's defaults", None),
    ("pairwise", "every two values together", Some(Sample::Covering(2))),
    ("pairwise by weight", "more rows, the best pairs sooner", Some(Sample::Regenerated)),
    ("each value", "every value at least once", Some(Sample::Covering(1))),
    ("three-way", "every three values together", Some(Sample::Covering(3))),
    ("random", "as many as pairwise, as a control", Some(Sample::Random)),
];

impl Sample {
    /// Those that the model's weights favour come first, so that a budget keeps them.
    fn configurations(self, workspace: &Workspace) -> Result<Vec<Configuration>> {
        let configurable = Configurable::load(workspace)?;
        let (model, weights) = (&configurable.model, Weights::of_spec(&configurable.model));
        let rows = match self {
            Self::Covering(strength) => reorder(SampleKind::Covering(strength).rows(model, 0)?, &weights, 0),
            Self::Regenerated => regenerate(model, &weights, 0)?,
            Self::Random => SampleKind::Random.rows(model, 0)?,
        };
        Ok(configurable.configurations(&rows))
    }
}

fn budget(text: &str) -> Result<usize, Problem> {
    text.trim().parse::<NonZeroUsize>().map(usize::from).map_err(|_| Problem::new("a budget is a number from 1 up"))
}

/// Asks for a sample and a budget, and gives `then` the configurations.
pub(in crate::tui) fn ask_for_sample<S: Screen>(cx: &mut Cx<S>, then: fn(&mut S, Vec<Configuration>)) {
    let choices = SAMPLES.iter().map(|(name, detail, _)| Choice::new(name).detail(detail)).collect();
    cx.pick(Picker::new("Configurations", choices), move |screen: &mut S, index: usize, cx: &mut Cx<S>| {
        let Some(sample) = SAMPLES[index].2 else { return then(screen, Vec::new()) };
        let workspace = Arc::clone(cx.workspace());
        let sampled = move |_: &mut S, all: Result<Vec<Configuration>>, cx: &mut Cx<S>| match all {
            Ok(all) => ask_for_budget(all, cx, then),
            Err(trouble) => cx.fail(trouble),
        };
        cx.latest("sample", move |_| sample.configurations(&workspace), sampled);
    });
}

fn ask_for_budget<S: Screen>(mut all: Vec<Configuration>, cx: &mut Cx<S>, then: fn(&mut S, Vec<Configuration>)) {
    let advice = format!("How many of the sample's {} configurations to run.", all.len());
    let prompt = Prompt::new("Budget", &all.len().to_string(), advice).checked(|text, _| budget(text).map(drop));
    cx.prompt(prompt, move |screen: &mut S, text: String, _: &mut Cx<S>| {
        all.truncate(budget(&text).unwrap_or(usize::MAX));
        then(screen, all);
    });
}
