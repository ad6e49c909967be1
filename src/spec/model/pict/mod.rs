//! Models in PICT's syntax: options, then sub-models, then constraints.

mod constraints;
mod tokens;

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{Factor, Kind, Model, Submodel, Value};
use crate::model::{Location, Problem, Result, Trouble, limits};
use crate::spec::check_characters;

/// Starts the name of a parameter that holds what a row is expected to give.
const RESULT: char = '$';

/// Reads `text`, the contents of `file`.
pub(super) fn parse(file: &Path, text: &str) -> Result<Model> {
    let (mut model, mut problems, mut offset) = (Model::default(), Vec::new(), 0);
    for (number, whole) in (1..).zip(text.split_inclusive('\n')) {
        let line = whole.trim();
        if starts_constraint(line) {
            break;
        }
        offset += whole.len();
        let location = Location::of_line(file, number, whole.trim_end());
        let read = check_characters(line).and_then(|()| match line.chars().next() {
            None | Some('#') => Ok(()),
            // The old version gives the expected result.
            Some(RESULT) => Ok(()),
            Some('{') => submodel(&model, line).map(|submodel| model.submodels.push(submodel)),
            Some(_) => factor(&model, line, &location).map(|factor| model.factors.push(factor)),
        });
        problems.extend(read.err().map(|problem| problem.at(location)));
        if model.factors.len() > limits::MODEL_OPTIONS {
            let cause = format!("{} has more options than the limit of {}", file.display(), limits::MODEL_OPTIONS);
            return Err(Problem::new(cause).into());
        }
    }
    // Constraints on an option that could not be read would only add noise.
    Trouble::unless_empty(problems)?;
    // Constraints number the values, which must be few enough for that.
    model.check_size(file)?;
    model.constraints = constraints::parse(&model, file, text, offset)?;
    Ok(model)
}

fn starts_constraint(line: &str) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^(?:(?:if|not)\b\s*|\(\s*)*(?:\[|is(?:negative|positive)\s*\()|^(?:(?:if|not)\b\s*|\(\s*)+$")
            .expect("a valid regex")
    });
    START.is_match(line)
}

/// PICT ignores case in names.
fn find_factor(model: &Model, name: &str) -> Result<usize, Problem> {
    model
        .factors
        .iter()
        .position(|factor| factor.name.eq_ignore_ascii_case(name))
        .map_or_else(|| model.factor(name), Ok)
}

/// `name: value, value`, or in PICT's older form `name, value, value`, whose lines a spreadsheet pads with commas.
fn name_and_values<'a>(model: &Model, line: &'a str) -> Option<(&'a str, &'a str)> {
    if let Some(parts) = line.split_once(':') {
        return Some(parts);
    }
    let (name, list) = line.trim_end_matches(',').split_once(',')?;
    // Among lines that have their colon, `size 1, 2` has lost its own.
    let has_colon = |factor: &Factor| factor.location.as_ref().is_some_and(|it| it.excerpt.contains(':'));
    let is_slip = name.trim().contains(' ') && !model.factors.is_empty() && model.factors.iter().all(has_colon);
    (!is_slip).then_some((name, list))
}

fn factor(model: &Model, line: &str, location: &Location) -> Result<Factor, Problem> {
    let form = "an option is written `name: value, value`";
    let (name, list) = name_and_values(model, line).ok_or_else(|| Problem::new("this line has no `:`").hint(form))?;
    let name = name.trim();
    if name.is_empty() || list.trim().is_empty() {
        return Err(Problem::new("an option needs a name and at least one value").hint(form));
    }
    if model.factors.iter().any(|factor| factor.name.eq_ignore_ascii_case(name)) {
        return Err(Problem::new(format!("there is already an option named `{name}`")));
    }
    let mut values = Vec::new();
    for written in list.split(',').map(str::trim) {
        // `<none>` is a value like any other, unless an option has that name.
        let named = written.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        match named.and_then(|other| find_factor(model, other.trim()).ok()) {
            Some(other) => values.extend(model.factors[other].values.clone()),
            None => values.push(value(written)?),
        }
    }
    let mut seen = HashSet::new();
    if let Some(twice) = values.iter().flat_map(|value| &value.names).find(|name| !seen.insert(*name)) {
        return Err(Problem::new(format!("`{name}` has the value `{twice}` twice")));
    }
    if values.iter().all(Value::stands_alone) {
        return Err(Problem::new(format!("every value of `{name}` is negative")).hint("add one without `~`"));
    }
    Ok(Factor { name: name.to_owned(), values, location: Some(location.clone()) })
}

/// `~name | alias (weight)`.
fn value(written: &str) -> Result<Value, Problem> {
    let weighted = written.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
    let weighted = weighted.and_then(|(names, weight)| Some((names, weight.trim().parse::<f64>().ok()?)));
    let (names, weight) = weighted.unwrap_or((written, 1.0));
    let weight = Value::checked_weight(weight)?;
    let kind = if names.starts_with('~') { Kind::Negative } else { Kind::Plain };
    let names: Vec<_> = names.split('|').map(|name| name.trim().trim_start_matches('~').trim().to_owned()).collect();
    if names.iter().any(String::is_empty) {
        return Err(Problem::new("a value is empty").hint("remove the spare `,` or `|`, or give the value a name"));
    }
    Ok(Value { names, weight, kind })
}

/// `{ a, b, c } @ 3`.
fn submodel(model: &Model, line: &str) -> Result<Submodel, Problem> {
    let form = || Problem::new("a sub-model is written `{ option, option } @ strength`");
    let (names, rest) = line[1..].split_once('}').ok_or_else(form)?;
    let mut factors = names.split(',').map(|name| find_factor(model, name.trim())).collect::<Result<Vec<_>, _>>()?;
    factors.sort_unstable();
    factors.dedup();
    let strength = match rest.trim() {
        "" => None,
        rest => Some(rest.strip_prefix('@').and_then(|number| number.trim().parse().ok()).ok_or_else(form)?),
    };
    let most = factors.len().min(limits::STRENGTH);
    match strength {
        Some(strength) if !(1..=most).contains(&strength) => {
            Err(Problem::new(format!("the strength of this sub-model must be from 1 to {most}")))
        }
        _ => Ok(Submodel { factors, strength }),
    }
}
