//! The one error type: a list of problems, each with its cause, and where known its place and a hint.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub type Result<T, E = Trouble> = std::result::Result<T, E>;

/// A place in a file that the tester wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: PathBuf,
    /// Counted from 1.
    pub line: usize,
    /// The text of that line.
    pub excerpt: String,
    /// The bytes of the excerpt that are at fault.
    pub span: Range<usize>,
}

impl Location {
    /// The place of the bytes `span` in `text`, the contents of `file`.
    pub fn of_span(file: &Path, text: &str, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let excerpt = text[line_start..].lines().next().unwrap_or_default();
        let within = |offset: usize| excerpt.floor_char_boundary(offset.saturating_sub(line_start));
        Self {
            file: file.to_owned(),
            line: text[..start].matches('\n').count() + 1,
            excerpt: excerpt.to_owned(),
            span: within(start)..within(span.end.max(start)),
        }
    }

    /// A whole line.
    pub fn of_line(file: &Path, line: usize, excerpt: &str) -> Self {
        Self { file: file.to_owned(), line, excerpt: excerpt.to_owned(), span: 0..excerpt.len() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub cause: String,
    pub location: Option<Box<Location>>,
    pub hint: Option<String>,
}

impl Problem {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), location: None, hint: None }
    }

    pub fn at(mut self, location: Location) -> Self {
        self.location = Some(Box::new(location));
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// A name that is not one of `known`, with the nearest that is.
    pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let problem = Self::new(format!("unknown {kind} `{name}`"));
        match nearest(name, known) {
            Some(nearest) => problem.hint(format!("did you mean `{nearest}`?")),
            None => problem,
        }
    }
}

/// The name among `known` that is most like `name`.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.chars().take(200).flat_map(char::to_lowercase).collect();
    known.into_iter().min_by_key(|candidate| {
        let candidate = candidate.to_lowercase();
        // A right name in the wrong folder is nearer than any misspelling.
        if candidate.ends_with(&format!("/{name}")) { 0 } else { strsim::osa_distance(&name, &candidate) }
    })
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{}:{}: ", location.file.display(), location.line)?;
        }
        f.write_str(&self.cause)?;
        self.hint.iter().try_for_each(|hint| write!(f, " ({hint})"))
    }
}

/// Everything that was wrong, so that it can be reported at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trouble(pub Vec<Problem>);

impl Trouble {
    /// Fails if there are any problems.
    pub fn unless_empty(problems: Vec<Problem>) -> Result<()> {
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }
}

impl From<Problem> for Trouble {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Trouble {}

/// Turns a library's error into a problem that says what was being done.
pub trait Context<T> {
    fn context(self, doing: &str) -> Result<T>;
    /// `cannot VERB PATH: error`.
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn context(self, doing: &str) -> Result<T> {
        self.map_err(|error| Problem::new(format!("{doing}: {error}")).into())
    }

    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Problem::new(format!("cannot {verb} {}: {error}", path.display())).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_becomes_a_line_and_a_place_in_it() {
        let location = Location::of_span(Path::new("f"), "a = 1\r\nbé = 2\r\n", 7..10);
        assert_eq!((location.line, location.excerpt.as_str(), location.span), (2, "bé = 2", 0..3));
    }

    #[test]
    fn the_right_name_in_another_folder_is_nearest() {
        assert_eq!(nearest("push.gr", ["bush.gr", "lists/push.gr"]), Some("lists/push.gr"));
        assert_eq!(nearest("promt", ["command", "prompt"]), Some("prompt"));
    }
}
