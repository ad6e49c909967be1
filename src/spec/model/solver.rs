//! Whether some values can be part of a whole row. Constraints imply others, so only a SAT solver can tell.

use batsat::{BasicSolver, Lit, SolverInterface, lbool};

use super::{Cell, Formula, Level, Row};

pub struct Solver {
    sat: BasicSolver,
    /// A literal for each value of each option that a constraint mentions.
    literals: Vec<Vec<Lit>>,
    /// The last solution, which answers most questions with no search.
    witness: Option<Row>,
}

impl Solver {
    pub fn new(sizes: &[usize], formulas: &[Formula]) -> Self {
        let (mut solver, truths) = Self::unasserted(sizes, formulas);
        for truth in truths {
            solver.add(vec![truth]);
        }
        solver
    }

    /// The solver, and for each formula a literal that is true when it holds.
    fn unasserted(sizes: &[usize], formulas: &[Formula]) -> (Self, Vec<Lit>) {
        let mut solver = Self { sat: BasicSolver::default(), literals: vec![Vec::new(); sizes.len()], witness: None };
        for factor in formulas.iter().flat_map(Formula::factors) {
            if solver.literals[factor].is_empty() {
                solver.literals[factor] = solver.exactly_one(sizes[factor]);
            }
        }
        let truths = formulas.iter().map(|formula| solver.encode(formula)).collect();
        (solver, truths)
    }

    /// The indices of formulas that together rule out `cells`, none of them needless.
    pub(super) fn conflict(sizes: &[usize], formulas: &[Formula], cells: &[Cell]) -> Option<Vec<usize>> {
        let (mut solver, truths) = Self::unasserted(sizes, formulas);
        let given = solver.assumptions(cells);
        let mut rules_out = |kept: &[usize]| {
            let assumed: Vec<_> = kept.iter().map(|index| truths[*index]).chain(given.iter().copied()).collect();
            solver.sat.solve_limited(&assumed) == lbool::FALSE
        };
        let mut kept: Vec<_> = (0..formulas.len()).collect();
        if !rules_out(&kept) {
            return None;
        }
        for index in (0..kept.len()).rev() {
            let dropped = kept.remove(index);
            if !rules_out(&kept) {
                kept.insert(index, dropped);
            }
        }
        Some(kept)
    }

    pub fn is_constrained(&self, factor: usize) -> bool {
        !self.literals[factor].is_empty()
    }

    /// Whether some row holds all of `cells`.
    pub fn allows(&mut self, cells: &[Cell]) -> bool {
        let agrees =
            |row: &Row| cells.iter().all(|&(factor, level)| row[factor] == level || !self.is_constrained(factor));
        if self.witness.as_ref().is_some_and(agrees) {
            return true;
        }
        let assumed = self.assumptions(cells);
        if self.sat.solve_limited(&assumed) != lbool::TRUE {
            return false;
        }
        let level = |literals: &Vec<Lit>| literals.iter().position(|it| self.sat.value_lit(*it) == lbool::TRUE);
        self.witness = Some(self.literals.iter().map(|literals| level(literals).unwrap_or(0) as Level).collect());
        true
    }

    /// A row that holds `fixed`. Each other option, in the given `order`, takes the first value that is still possible
    /// of those that `ranked` lists for it, given the values so far. `ranked` must list them all.
    pub fn complete(
        &mut self,
        fixed: &[Cell],
        order: impl IntoIterator<Item = usize>,
        mut ranked: impl FnMut(usize, &[Option<Level>]) -> Vec<Level>,
    ) -> Option<Row> {
        if !self.allows(fixed) {
            return None;
        }
        let (mut row, mut chosen) = (vec![None; self.literals.len()], fixed.to_vec());
        for &(factor, level) in fixed {
            row[factor] = Some(level);
        }
        for factor in order {
            if row[factor].is_some() {
                continue;
            }
            row[factor] = ranked(factor, &row).into_iter().find(|level| {
                if !self.is_constrained(factor) {
                    return true;
                }
                chosen.push((factor, *level));
                let is_possible = self.allows(&chosen);
                chosen.truncate(chosen.len() - usize::from(!is_possible));
                is_possible
            });
        }
        row.into_iter().collect()
    }

    /// A row that holds `fixed`, and as much of `row` as it can.
    pub fn nearest(&mut self, fixed: &[Cell], row: &[Level], sizes: &[usize]) -> Option<Row> {
        self.complete(fixed, 0..row.len(), |factor, _| {
            [row[factor]].into_iter().chain(0..sizes[factor] as Level).collect()
        })
    }

    fn assumptions(&self, cells: &[Cell]) -> Vec<Lit> {
        cells.iter().filter_map(|&(factor, level)| self.literals[factor].get(usize::from(level)).copied()).collect()
    }

    fn fresh(&mut self) -> Lit {
        Lit::new(self.sat.new_var_default(), true)
    }

    fn add(&mut self, mut clause: Vec<Lit>) {
        self.sat.add_clause_reuse(&mut clause);
    }

    fn exactly_one(&mut self, size: usize) -> Vec<Lit> {
        let literals: Vec<_> = (0..size).map(|_| self.fresh()).collect();
        self.add(literals.clone());
        // A ladder of "some earlier value is set" keeps the clauses linear in the number of values.
        let mut earlier = literals[0];
        for &literal in &literals[1..] {
            self.add(vec![!earlier, !literal]);
            earlier = self.any(vec![earlier, literal]);
        }
        literals
    }

    fn any(&mut self, mut parts: Vec<Lit>) -> Lit {
        if let [only] = parts[..] {
            return only;
        }
        let whole = self.fresh();
        for part in &parts {
            self.add(vec![!*part, whole]);
        }
        parts.push(!whole);
        self.add(parts);
        whole
    }

    fn encode(&mut self, formula: &Formula) -> Lit {
        match formula {
            Formula::Among(factor, levels) => {
                self.any(levels.iter().map(|level| self.literals[*factor][usize::from(*level)]).collect())
            }
            Formula::Not(inner) => !self.encode(inner),
            Formula::Any(parts) => {
                let parts = parts.iter().map(|part| self.encode(part)).collect();
                self.any(parts)
            }
            Formula::All(parts) => {
                let failures = parts.iter().map(|part| !self.encode(part)).collect();
                !self.any(failures)
            }
        }
    }
}
