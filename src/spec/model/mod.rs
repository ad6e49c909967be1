//! A configuration model: options, their values, and the constraints that a row of values must meet.

mod formula;
mod from_tsl;
mod pict;
mod solver;
mod table;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use formula::Formula;
pub use solver::Solver;

use crate::model::{Location, Problem, Result, limits};

/// The index of a value among those of its option.
pub type Level = u16;
/// A value for each option, in the model's order.
pub type Row = Vec<Level>;
/// An option, by index, with one of its values.
pub type Cell = (usize, Level);

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub factors: Vec<Factor>,
    pub constraints: Vec<Constraint>,
    pub submodels: Vec<Submodel>,
}

/// An option, under the name that the literature gives it, since Rust has taken the other.
#[derive(Clone, Debug)]
pub struct Factor {
    pub name: String,
    pub values: Vec<Value>,
    pub location: Option<Location>,
}

#[derive(Clone, Debug)]
pub struct Value {
    /// The name and then its aliases, which rows use in turn.
    pub names: Vec<String>,
    pub weight: f64,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// Bad input, which would hide what the rest of its row does. It is combined with plain values only.
    Negative,
    /// One row is enough for it: TSL's `[single]` and `[error]`.
    Single,
    /// Stands where no choice of a TSL category applies. Nothing needs combining with it.
    Absent,
}

#[derive(Clone, Debug)]
pub struct Constraint {
    pub formula: Formula,
    pub location: Option<Location>,
}

/// Options that are combined among themselves at a strength of their own.
#[derive(Clone, Debug)]
pub struct Submodel {
    /// In ascending order.
    pub factors: Vec<usize>,
    pub strength: Option<usize>,
}

impl Value {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self { names: vec![name.to_owned()], weight: 1.0, kind }
    }

    pub fn checked_weight(weight: f64) -> Result<f64, Problem> {
        (weight > 0.0 && weight <= 1e9)
            .then_some(weight)
            .ok_or_else(|| Problem::new("a weight is a number above 0, up to 1e9"))
    }

    pub fn name(&self) -> &str {
        &self.names[0]
    }

    /// Whether a row may hold no other value of this sort.
    pub fn stands_alone(&self) -> bool {
        matches!(self.kind, Kind::Negative | Kind::Single)
    }
}

impl Factor {
    /// The value with this name or alias.
    pub fn level(&self, name: &str) -> Result<Level, Problem> {
        let found = self.values.iter().position(|value| value.names.iter().any(|known| known == name));
        let kind = || format!("value of `{}`:", self.name);
        found
            .map(|level| level as Level)
            .ok_or_else(|| Problem::unknown(&kind(), name, self.values.iter().map(Value::name)))
    }
}

impl Model {
    /// Reads `text`, the contents of `file`: TSL if the file is named so or its first line is a bare heading,
    /// and otherwise PICT's syntax. Fails if the constraints cannot be met.
    pub fn parse(file: &Path, text: &str) -> Result<Self> {
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with('#')) {
            check_decoded(line).map_err(|problem| problem.at(Location::of_line(file, number, line)))?;
        }
        let mut lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        let is_tsl = match file.extension().and_then(|extension| extension.to_str()) {
            Some("tsl") => true,
            Some("pict") => false,
            _ => lines.find(|line| !line.is_empty()).is_some_and(|line| line.ends_with(':')),
        };
        let model = if is_tsl { from_tsl::parse(file, text)? } else { pict::parse(file, text)? };
        model.check_satisfiable()?;
        Ok(model)
    }

    fn check_size(&self, file: &Path) -> Result<(), Problem> {
        let (file, count) = (file.display(), self.factors.len());
        let (most_options, most_values) = (limits::MODEL_OPTIONS, limits::OPTION_VALUES);
        match self.factors.iter().find(|factor| factor.values.len() > most_values) {
            _ if count == 0 => Err(Problem::new(format!("{file} has no options")).hint("write `name: value, value`")),
            _ if count > most_options => {
                Err(Problem::new(format!("{file} has {count} options, and the limit is {most_options}")))
            }
            Some(Factor { name, values, location }) => {
                let cause = format!("`{name}` has {} values, and the limit is {most_values}", values.len());
                Err(placed(Problem::new(cause), location))
            }
            None => Ok(()),
        }
    }

    fn check_satisfiable(&self) -> Result<(), Problem> {
        let Some(conflict) = self.conflict(&[]) else { return Ok(()) };
        let problem = Problem::new(format!("no row can meet these constraints together{}", self.listed(&conflict)));
        let location = conflict.last().and_then(|index| self.constraints[*index].location.clone());
        Err(placed(problem, &location).hint("remove or loosen one of them"))
    }

    /// The values that no row can hold, each with the constraints that rule it out.
    pub fn unreachable_values(&self) -> Vec<Problem> {
        if self.constraints.is_empty() {
            return Vec::new();
        }
        let mut cells: Vec<_> = self.cells().filter(|cell| self.value(*cell).kind != Kind::Absent).collect();
        let specials = self.cells().filter(|cell| self.value(*cell).stands_alone());
        for special in [None].into_iter().chain(specials.map(Some)) {
            let mut solver = Solver::new(&self.sizes(), &self.formulas_around(special));
            cells.retain(|cell| !solver.allows(&[*cell]));
        }
        let problem = |cell: Cell| {
            let beside_another = || ", since it needs a second value that must stand alone".to_owned();
            let conflict = self.conflict(&[cell]).map_or_else(beside_another, |conflict| self.listed(&conflict));
            let cause = format!("no row can hold {}{conflict}", self.describe(&[cell]));
            placed(Problem::new(cause), &self.factors[cell.0].location)
        };
        cells.into_iter().map(problem).collect()
    }

    /// Constraints that together rule out `cells`, none of them needless. `None` if the cells are possible.
    pub fn conflict(&self, cells: &[Cell]) -> Option<Vec<usize>> {
        Solver::conflict(&self.sizes(), &self.formulas(), cells)
    }

    /// A line for each of these constraints, each after a line end.
    pub fn listed(&self, constraints: &[usize]) -> String {
        let locations = constraints.iter().filter_map(|index| self.constraints[*index].location.as_ref());
        locations.map(|location| format!("\nline {}: {}", location.line, location.excerpt.trim())).collect()
    }

    /// `season=winter and tariffs=on`.
    pub fn describe(&self, cells: &[Cell]) -> String {
        let one = |cell: &Cell| format!("{}={}", self.factors[cell.0].name, self.value(*cell).name());
        cells.iter().map(one).collect::<Vec<_>>().join(" and ")
    }

    pub fn factor(&self, name: &str) -> Result<usize, Problem> {
        let names = || self.factors.iter().map(|factor| factor.name.as_str());
        names().position(|known| known == name).ok_or_else(|| Problem::unknown("option", name, names()))
    }

    pub fn value(&self, (factor, level): Cell) -> &Value {
        &self.factors[factor].values[usize::from(level)]
    }

    /// Every value of every option.
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        let sizes = self.sizes().into_iter().enumerate();
        sizes.flat_map(|(factor, size)| (0..size as Level).map(move |level| (factor, level)))
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.factors.iter().map(|factor| factor.values.len()).collect()
    }

    pub fn formulas(&self) -> Vec<Formula> {
        self.constraints.iter().map(|constraint| constraint.formula.clone()).collect()
    }

    pub fn solver(&self) -> Solver {
        Solver::new(&self.sizes(), &self.formulas())
    }

    /// The constraints, and that a row holds no value that stands alone but `special`, which it must hold.
    pub fn formulas_around(&self, special: Option<Cell>) -> Vec<Formula> {
        let others = self.cells().filter(|cell| self.value(*cell).stands_alone() && Some(*cell) != special);
        let banned = others.map(|cell| !Formula::is(cell));
        self.formulas().into_iter().chain(banned).chain(special.map(Formula::is)).collect()
    }

    /// Whether the row meets the constraints, and holds at most one value that stands alone.
    pub fn allows(&self, row: &[Level]) -> bool {
        let alone = cells_of(row).filter(|cell| self.value(*cell).stands_alone());
        alone.count() <= 1 && self.constraints.iter().all(|constraint| constraint.formula.holds(row))
    }
}

/// Fails if some of `line` could not be decoded.
fn check_decoded(line: &str) -> Result<(), Problem> {
    if line.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Problem::new("this file is not UTF-8").hint("save it as UTF-8"));
    }
    Ok(())
}

pub fn cells_of(row: &[Level]) -> impl Iterator<Item = Cell> {
    row.iter().copied().enumerate()
}

fn placed(problem: Problem, location: &Option<Location>) -> Problem {
    Problem { location: location.clone().map(Box::new), ..problem }
}
