//! Whether any allowed row holds some values. The generator asks a SAT solver. This searches the options' values
//! themselves and evaluates the constraints as they are written, so that no fault in the encoding can pass unseen.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::spec::model::{Cell, Formula, Level, Model};

/// What `formula` is when each option has one of its `values`. `None` if that may depend on which.
pub fn truth<'a>(formula: &Formula, values: &impl Fn(usize) -> &'a [Level]) -> Option<bool> {
    let (parts, decisive) = match formula {
        Formula::Among(factor, levels) => {
            let mut answers = values(*factor).iter().map(|level| levels.contains(level));
            return answers.next().filter(|first| answers.all(|answer| answer == *first));
        }
        Formula::Not(inner) => return truth(inner, values).map(|holds| !holds),
        Formula::All(parts) => (parts, false),
        Formula::Any(parts) => (parts, true),
    };
    let mut whole = Some(!decisive);
    for part in parts {
        match truth(part, values) {
            Some(answer) if answer == decisive => return Some(decisive),
            Some(_) => {}
            None => whole = None,
        }
    }
    whole
}

struct Rule<'a> {
    formula: &'a Formula,
    factors: Vec<usize>,
    /// How often it has ended a branch. The search turns first to the rules that fail most.
    failures: usize,
}

pub struct Possible<'a> {
    rules: Vec<Rule<'a>>,
    /// By option, the rules that mention it.
    rules_of: Vec<Vec<usize>>,
    /// By option, the values that it may still have.
    values: Vec<Vec<Level>>,
    /// The values that options had before each narrowing.
    trail: Vec<(usize, Vec<Level>)>,
    is_hopeless: bool,
}

impl<'a> Possible<'a> {
    /// Among the rows in which each option has one of its `values`.
    pub fn new(model: &'a Model, values: Vec<Vec<Level>>) -> Self {
        let formulas = model.constraints.iter().map(|constraint| &constraint.formula);
        let rules: Vec<_> = formulas.map(|formula| Rule { formula, factors: formula.factors(), failures: 0 }).collect();
        let mut rules_of = vec![Vec::new(); values.len()];
        for (index, rule) in rules.iter().enumerate() {
            rule.factors.iter().for_each(|factor| rules_of[*factor].push(index));
        }
        let mut this = Self { rules, rules_of, values, trail: Vec::new(), is_hopeless: false };
        this.is_hopeless = this.values.iter().any(Vec::is_empty) || !this.propagate((0..this.rules.len()).collect());
        this.trail.clear();
        this
    }

    pub fn with(&mut self, cells: &[Cell]) -> bool {
        if self.is_hopeless || cells.iter().any(|(factor, level)| !self.values[*factor].contains(level)) {
            return false;
        }
        // Starting again lets the rules that failed come first, ahead of choices that had nothing to do with it.
        let mut patience = 16;
        loop {
            let holds = cells.iter().all(|&(factor, level)| self.narrow(factor, |it| it == level));
            let answer = if holds { self.search(patience) } else { Some(false) };
            self.undo(0);
            match answer {
                Some(answer) => return answer,
                None => patience *= 2,
            }
        }
    }

    /// `None` once more than `patience` branches have failed.
    fn search(&mut self, mut patience: usize) -> Option<bool> {
        let mut choices = Vec::new();
        while let Some(factor) = self.next_choice() {
            let level = self.values[factor][0];
            choices.push((self.trail.len(), factor, level));
            let mut holds = self.narrow(factor, |it| it == level);
            while !holds {
                let Some((depth, factor, level)) = choices.pop() else { return Some(false) };
                patience = patience.checked_sub(1)?;
                self.undo(depth);
                holds = self.narrow(factor, |it| it != level);
            }
        }
        Some(true)
    }

    /// An option on which a rule still depends. With none, every rule holds, whichever values are taken.
    fn next_choice(&self) -> Option<usize> {
        let open = self.rules.iter().filter(|rule| truth(rule.formula, &|factor| &self.values[factor]).is_none());
        let factors = open.min_by_key(|rule| Reverse(rule.failures))?.factors.iter().copied();
        factors.filter(|factor| self.values[*factor].len() > 1).min_by_key(|factor| self.values[*factor].len())
    }

    /// Keeps only some values of an option, and draws the consequences. False if a rule then fails.
    fn narrow(&mut self, factor: usize, keeps: impl Fn(Level) -> bool) -> bool {
        let kept: Vec<_> = self.values[factor].iter().copied().filter(|level| keeps(*level)).collect();
        let is_left = !kept.is_empty();
        self.replace(factor, kept);
        is_left && self.propagate(self.rules_of[factor].iter().copied().collect())
    }

    /// Drops each value with which one of these rules cannot hold, and so on. False if a rule fails.
    fn propagate(&mut self, mut due: BTreeSet<usize>) -> bool {
        while let Some(index) = due.pop_first() {
            let formula = self.rules[index].formula;
            let mut answer = truth(formula, &|factor| &self.values[factor]);
            for place in 0..if answer.is_none() { self.rules[index].factors.len() } else { 0 } {
                let varied = self.rules[index].factors[place];
                let may_hold = |level: &&Level| {
                    let own = std::slice::from_ref(*level);
                    truth(formula, &|factor| if factor == varied { own } else { &self.values[factor] }) != Some(false)
                };
                let kept: Vec<_> = self.values[varied].iter().filter(may_hold).copied().collect();
                if kept.is_empty() {
                    answer = Some(false);
                    break;
                } else if kept.len() < self.values[varied].len() {
                    self.replace(varied, kept);
                    due.extend(&self.rules_of[varied]);
                }
            }
            if answer == Some(false) {
                self.rules[index].failures += 1;
                return false;
            }
        }
        true
    }

    fn replace(&mut self, factor: usize, values: Vec<Level>) {
        self.trail.push((factor, std::mem::replace(&mut self.values[factor], values)));
    }

    fn undo(&mut self, depth: usize) {
        self.trail.drain(depth..).rev().for_each(|(factor, values)| self.values[factor] = values);
    }
}
