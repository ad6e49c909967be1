//! Rows as text: tab-separated, under a header that names the options.

use std::collections::HashMap;
use std::path::Path;

use super::{Cell, Kind, Model, Row, cells_of};
use crate::model::{Location, Problem, Result, Trouble};

impl Model {
    /// The names of the values of each row. A value's aliases take turns.
    pub fn names(&self, rows: &[Row]) -> Vec<Vec<&str>> {
        let mut uses = HashMap::<Cell, usize>::new();
        let mut name = |cell| {
            let (names, turn) = (&self.value(cell).names, uses.entry(cell).or_default());
            *turn += 1;
            names[(*turn - 1) % names.len()].as_str()
        };
        rows.iter().map(|row| cells_of(row).map(&mut name).collect()).collect()
    }

    /// The header and the rows, as fields. A negative value keeps its `~`.
    pub fn table(&self, rows: &[Row]) -> Vec<Vec<String>> {
        let field = |(cell, name): (Cell, &str)| match self.value(cell).kind {
            Kind::Negative => format!("~{name}"),
            _ => name.to_owned(),
        };
        let body = rows.iter().zip(self.names(rows)).map(|(row, names)| cells_of(row).zip(names).map(field).collect());
        [self.factors.iter().map(|factor| factor.name.clone()).collect()].into_iter().chain(body).collect()
    }

    /// Reads a table, the contents of `file`. It may leave out options and fields, so a row may be partial.
    pub fn read_rows(&self, file: &Path, text: &str) -> Result<Vec<Vec<Cell>>> {
        let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let Some((number, header)) = lines.next() else {
            return Err(Problem::new(format!("{} has no header row", file.display())).into());
        };
        let columns =
            self.read_header(header).map_err(|problem| problem.at(Location::of_line(file, number, header)))?;
        let (mut rows, mut problems, mut solver) = (Vec::new(), Vec::new(), self.solver());
        for (number, line) in lines {
            let checked = self.read_row(&columns, line).and_then(|cells| {
                if solver.allows(&cells) {
                    return Ok(cells);
                }
                let conflict = self.listed(&self.conflict(&cells).unwrap_or_default());
                Err(Problem::new(format!("this row breaks the model's constraints{conflict}")))
            });
            match checked {
                Ok(cells) => rows.push(cells),
                Err(problem) => problems.push(problem.at(Location::of_line(file, number, line))),
            }
        }
        Trouble::unless_empty(problems).map(|()| rows)
    }

    fn read_header(&self, header: &str) -> Result<Vec<usize>, Problem> {
        let mut columns = Vec::new();
        for name in header.trim_end().split('\t').map(str::trim) {
            let factor = self.factor(name)?;
            if columns.contains(&factor) {
                return Err(Problem::new(format!("`{name}` heads two columns")));
            }
            columns.push(factor);
        }
        Ok(columns)
    }

    fn read_row(&self, columns: &[usize], line: &str) -> Result<Vec<Cell>, Problem> {
        let fields: Vec<_> = line.trim_end().split('\t').map(str::trim).collect();
        if fields.len() > columns.len() {
            return Err(Problem::new(format!(
                "this row has {} fields, and the header has {}",
                fields.len(),
                columns.len()
            )));
        }
        let cell = |(&factor, name): (&usize, &str)| {
            let level = |name| self.factors[factor].level(name);
            Ok((factor, level(name).or_else(|_| level(name.trim_start_matches('~')))?))
        };
        let given = columns.iter().zip(fields).filter(|(_, name)| !name.is_empty());
        let cells = given.map(cell).collect::<Result<Vec<_>, Problem>>()?;
        let alone: Vec<_> = cells.iter().copied().filter(|cell| self.value(*cell).stands_alone()).collect();
        match alone.len() {
            0 | 1 => Ok(cells),
            _ => Err(Problem::new(format!("{} are each tested alone, and cannot share a row", self.describe(&alone)))),
        }
    }
}
