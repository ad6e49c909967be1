//! Rows as text, under a header that names the options. They are written with tabs, and read as spreadsheets save them.

mod spelling;

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use super::{Cell, Kind, Model, Row, cells_of, check_decoded};
use crate::model::{Location, Problem, Result, Trouble};

/// The tab comes last, and so wins a tie.
const SEPARATORS: [u8; 4] = [b'|', b',', b';', b'\t'];

/// The line that names the options.
struct Header {
    /// Counted from 0.
    line: usize,
    separator: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Option(usize),
    /// Its heading is no option, and it is passed over.
    Notes,
    Unheaded,
}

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
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines: Vec<_> = text.lines().collect();
        let Some(header) = self.find_header(&lines) else {
            return Err(Problem::new(format!("{} has no header row", file.display())).into());
        };
        let place = |index: usize| Location::of_line(file, index + 1, lines[index]);
        let columns = self.read_header(lines[header.line], header.separator);
        let columns = columns.map_err(|problem| problem.at(place(header.line)))?;
        let mut rows = Vec::new();
        let mut problems = Vec::new();
        let mut solver = self.solver();
        for (index, line) in lines.iter().enumerate().skip(header.line + 1) {
            if fields(line, header.separator).iter().all(String::is_empty) {
                continue;
            }
            let checked = self.read_row(&columns, line, header.separator).and_then(|cells| {
                if solver.allows(&cells) {
                    return Ok(cells);
                }
                let conflict = self.listed(&self.conflict(&cells).unwrap_or_default());
                Err(Problem::new(format!("this row breaks the model's constraints{conflict}")))
            });
            match checked {
                Ok(cells) => rows.push(cells),
                Err(problem) => problems.push(problem.at(place(index))),
            }
        }
        Trouble::unless_empty(problems).map(|()| rows)
    }

    /// Of the first lines, the one that names the most options. A title or Excel's `sep=;` may stand above it.
    fn find_header(&self, lines: &[&str]) -> Option<Header> {
        const MOST_LINES: usize = 20;
        let first = lines.iter().position(|line| !line.trim().is_empty())?;
        let candidates = (first..lines.len().min(first + MOST_LINES)).rev();
        let headers = candidates.flat_map(|line| SEPARATORS.map(|separator| Header { line, separator }));
        headers.max_by_key(|header| {
            let names = fields(lines[header.line], header.separator);
            let known = names.iter().filter_map(|name| self.factor_of_field(name).ok());
            known.unique().count()
        })
    }

    fn read_header(&self, line: &str, separator: u8) -> Result<Vec<Column>, Problem> {
        check_decoded(line)?;
        let mut columns = Vec::new();
        let mut unknown = None;
        for name in fields(line, separator) {
            let column = match self.factor_of_field(&name) {
                Ok(factor) if columns.contains(&Column::Option(factor)) => {
                    return Err(Problem::new(format!("`{name}` heads two columns")));
                }
                Ok(factor) => Column::Option(factor),
                Err(_) if name.is_empty() => Column::Unheaded,
                Err(problem) => {
                    unknown.get_or_insert(problem);
                    Column::Notes
                }
            };
            columns.push(column);
        }
        // While an option has no column, an unknown heading may be its misspelt name.
        let options = columns.iter().filter(|column| matches!(column, Column::Option(_))).count();
        unknown.filter(|_| options < self.factors.len()).map_or(Ok(columns), Err)
    }

    fn read_cells(&self, columns: &[Column], fields: &[String]) -> Result<Vec<Cell>, Problem> {
        let mut cells = Vec::new();
        for (index, field) in fields.iter().enumerate().filter(|(_, field)| !field.is_empty()) {
            match columns.get(index) {
                Some(&Column::Option(factor)) => cells.push((factor, self.factors[factor].level_of_field(field)?)),
                Some(Column::Notes) => {}
                Some(Column::Unheaded) | None => {
                    return Err(Problem::new(format!("`{field}` is in column {}, which has no heading", index + 1)));
                }
            }
        }
        Ok(cells)
    }

    fn read_row(&self, columns: &[Column], line: &str, separator: u8) -> Result<Vec<Cell>, Problem> {
        check_decoded(line)?;
        // `gristmill sample` quotes nothing, so a quote may be a part of a value.
        let unquoted: Vec<_> = line.split(char::from(separator)).map(|field| field.trim().to_owned()).collect();
        let is_exact = |cell: &Cell| self.value(*cell).names.iter().any(|name| unquoted.contains(name));
        let cells = match self.read_cells(columns, &unquoted) {
            Ok(cells) if !columns.contains(&Column::Notes) && cells.iter().all(is_exact) => cells,
            _ => self.read_cells(columns, &fields(line, separator))?,
        };
        let alone: Vec<_> = cells.iter().copied().filter(|cell| self.value(*cell).stands_alone()).collect();
        match alone.len() {
            0 | 1 => Ok(cells),
            _ => Err(Problem::new(format!("{} are each tested alone, and cannot share a row", self.describe(&alone)))),
        }
    }
}

/// The fields of one line, without their quotes and the space around them.
fn fields(line: &str, separator: u8) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).from_reader(line.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    record.iter().map(|field| field.trim().to_owned()).collect()
}
