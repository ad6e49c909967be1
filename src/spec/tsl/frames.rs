//! The frames of a spec, one at a time.

use super::{Mark, Property, Spec};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame {
    Lone(LoneChoice),
    /// For each category the index of its choice, or `None` where no choice applies.
    Combined(Vec<Option<usize>>),
}

/// A choice that is marked `[single]` or `[error]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoneChoice {
    pub category: usize,
    pub choice: usize,
    pub mark: Mark,
    /// The part of a selector that the mark follows.
    pub branch: Option<Branch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branch {
    If,
    Else,
}

impl Spec {
    /// The lone choices first, then the combinations with the last category changing fastest.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        let mut combinations = self.combinations();
        let combined = std::iter::from_fn(move || Some(Frame::Combined(combinations.advance()?.to_vec())));
        self.lone_choices().into_iter().map(Frame::Lone).chain(combined)
    }

    pub fn lone_choices(&self) -> Vec<LoneChoice> {
        let mut lone = Vec::new();
        for (category, choices) in self.categories.iter().map(|it| &it.choices).enumerate() {
            for (choice, constraints) in choices.iter().enumerate() {
                let effects = constraints.effects().zip([None, Some(Branch::If), Some(Branch::Else)]);
                let marks =
                    effects.filter_map(|(it, branch)| Some(LoneChoice { category, choice, mark: it.mark?, branch }));
                lone.extend(marks.take(if constraints.effect.mark.is_some() { 1 } else { 2 }));
            }
        }
        lone
    }

    pub fn combinations(&self) -> Combinations<'_> {
        let setters = vec![0; self.properties.len()];
        Combinations { spec: self, chosen: Vec::new(), set: Vec::new(), setters, is_done: self.categories.is_empty() }
    }
}

/// An odometer over the choices that can be combined.
pub struct Combinations<'a> {
    spec: &'a Spec,
    chosen: Vec<Option<usize>>,
    /// What each of `chosen` set.
    set: Vec<&'a [Property]>,
    /// For each property, how many of `chosen` set it.
    setters: Vec<usize>,
    is_done: bool,
}

impl<'a> Combinations<'a> {
    /// The next combination, lent so that listing allocates nothing.
    pub fn advance(&mut self) -> Option<&[Option<usize>]> {
        while let Some((last, set)) = self.chosen.pop().zip(self.set.pop()) {
            for property in set {
                self.setters[*property] -= 1;
            }
            if last.is_some_and(|last| self.choose_from(last + 1)) {
                break;
            }
            self.is_done = self.chosen.is_empty();
        }
        if self.is_done {
            return None;
        }
        while self.chosen.len() < self.spec.categories.len() {
            if !self.choose_from(0) {
                self.push(None, &[]);
            }
        }
        Some(&self.chosen)
    }

    /// Takes the next category's first choice that applies, from `first` on.
    fn choose_from(&mut self, first: usize) -> bool {
        let mut choices = self.spec.categories[self.chosen.len()].choices.iter().enumerate().skip(first);
        let found = choices.find_map(|(index, it)| Some((index, it.combines(&|property| self.setters[property] > 0)?)));
        found.map(|(index, set)| self.push(Some(index), set)).is_some()
    }

    fn push(&mut self, choice: Option<usize>, set: &'a [Property]) {
        for property in set {
            self.setters[*property] += 1;
        }
        self.chosen.push(choice);
        self.set.push(set);
    }
}
