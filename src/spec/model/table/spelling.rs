//! Which option or value a field means. A spreadsheet changes letter case, and writes numbers in its own way.

use itertools::Itertools;

use crate::model::Problem;
use crate::model::text::composed;
use crate::spec::model::{Factor, Level, Model};

impl Model {
    /// The option that heads a column.
    pub(super) fn factor_of_field(&self, field: &str) -> Result<usize, Problem> {
        let exact = self.factor(field);
        let alike = self.factors.iter().positions(|factor| folded(&factor.name) == folded(field));
        exact.or_else(|unknown| alike.exactly_one().map_err(|_| unknown))
    }
}

impl Factor {
    /// The value that is spelt as `field` is, or else the only one that a spreadsheet could have made that of.
    pub(super) fn level_of_field(&self, field: &str) -> Result<Level, Problem> {
        let plain = field.trim_start_matches('~');
        let unknown = match self.level(field).or_else(|_| self.level(plain)) {
            Ok(level) => return Ok(level),
            Err(unknown) => unknown,
        };
        let numbers = readings(plain);
        let has_same_letters = |name: &str| folded(name) == folded(plain);
        let is_same_number = |name: &str| number(name).is_some_and(|number| numbers.contains(&number));
        for is_alike in [&has_same_letters as &dyn Fn(&str) -> bool, &is_same_number] {
            let alike = self.values.iter().positions(|value| value.names.iter().any(|name| is_alike(name)));
            match alike.collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok(only as Level),
                [one, other, ..] => {
                    let [one, other] = [one, other].map(|level| self.values[level].name());
                    let cause =
                        format!("`{field}` could be `{one}` or `{other}`, which are both values of `{}`", self.name);
                    return Err(
                        Problem::new(cause).hint("spell it as the model does, in a column that is formatted as text")
                    );
                }
            }
        }
        Err(unknown)
    }
}

/// A spreadsheet also takes the quotes off a value that has them in the model.
fn folded(name: &str) -> String {
    composed(name).trim_matches('"').split_whitespace().join(" ").to_lowercase()
}

/// A number as a model has it.
fn number(text: &str) -> Option<f64> {
    let (digits, divisor) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits, 100.0));
    let number: f64 = digits.trim().parse().ok()?;
    number.is_finite().then_some(number / divisor)
}

/// The numbers that `field` may be, with a decimal point or a decimal comma.
fn readings(field: &str) -> Vec<f64> {
    let field = field.replace('\u{2212}', "-").replace(|it: char| it.is_whitespace() || "'’".contains(it), "");
    let read = |decimal: char, thousands: char| {
        let (whole, fraction) = field.split_once(decimal).unwrap_or((&field, ""));
        let is_grouped_in_threes = whole.split(thousands).skip(1).all(|group| group.len() == 3);
        let is_grouped_zero = whole.contains(thousands) && whole.trim_start_matches('-').starts_with('0');
        if !is_grouped_in_threes || is_grouped_zero || fraction.contains(thousands) {
            return None;
        }
        number(&field.replace(thousands, "").replace(decimal, "."))
    };
    [read('.', ','), read(',', '.')].into_iter().flatten().collect()
}
