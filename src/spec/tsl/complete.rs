//! Giving every frame a choice in every category. A frame of one marked choice names no others, yet a command needs them.

use std::collections::{BTreeSet, HashSet};

use super::{Branch, Frame, LoneChoice, Mark, Property, Spec};

/// How many ways to set properties are kept in the search for company that satisfies a marked choice's condition.
const MOST_CONTEXTS: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompleteFrame {
    pub mark: Option<Mark>,
    /// For each category the index of its choice, or `None` where no choice applies.
    pub chosen: Vec<Option<usize>>,
}

/// The choices of the first categories, and the properties that they set.
#[derive(Clone, Default)]
struct Context {
    chosen: Vec<Option<usize>>,
    set: BTreeSet<Property>,
}

impl Context {
    fn with(mut self, (choice, set): (Option<usize>, &[Property])) -> Self {
        self.chosen.push(choice);
        self.set.extend(set);
        self
    }

    /// What may come next, which is never nothing.
    fn options<'a>(&self, spec: &'a Spec) -> Vec<(Option<usize>, &'a [Property])> {
        let choices = spec.categories[self.chosen.len()].choices.iter().enumerate();
        let is_set = |property| self.set.contains(&property);
        let options: Vec<_> = choices.filter_map(|(index, it)| Some((Some(index), it.combines(&is_set)?))).collect();
        if options.is_empty() { vec![(None, &[])] } else { options }
    }
}

impl Spec {
    /// The frames, in order. A marked choice is joined by the first unmarked choices under which its condition holds.
    pub fn complete_frames(&self) -> impl Iterator<Item = CompleteFrame> {
        let mut contexts = vec![Context::default()];
        self.frames().map(move |frame| match frame {
            Frame::Combined(chosen) => CompleteFrame { mark: None, chosen },
            Frame::Lone(lone) => {
                while contexts[0].chosen.len() < lone.category {
                    contexts = self.longer(&contexts);
                }
                CompleteFrame { mark: Some(lone.mark), chosen: self.company(lone, &contexts) }
            }
        })
    }

    fn longer(&self, contexts: &[Context]) -> Vec<Context> {
        let mut seen = HashSet::new();
        let longer = contexts.iter().flat_map(|it| it.options(self).into_iter().map(|next| it.clone().with(next)));
        longer.filter(|context| seen.insert(context.set.clone())).take(MOST_CONTEXTS).collect()
    }

    fn company(&self, lone: LoneChoice, contexts: &[Context]) -> Vec<Option<usize>> {
        let choice = &self.categories[lone.category].choices[lone.choice];
        let is_else = lone.branch == Some(Branch::Else);
        let fits = |context: &&Context| {
            choice.selector.as_ref().is_none_or(|it| it.condition.holds(&|set| context.set.contains(&set)) != is_else)
        };
        let effects =
            choice.effects().enumerate().filter(|(place, _)| [0, if is_else { 2 } else { 1 }].contains(place));
        let set: Vec<_> = effects.flat_map(|(_, effect)| effect.properties.iter().copied()).collect();
        let mut context = contexts.iter().find(fits).unwrap_or(&contexts[0]).clone().with((Some(lone.choice), &set));
        while context.chosen.len() < self.categories.len() {
            let first = context.options(self)[0];
            context = context.with(first);
        }
        context.chosen
    }
}
