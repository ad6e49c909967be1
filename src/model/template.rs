//! Commands and values with placeholders. A filled-in value always stays text: one argument, or one variable.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Placeholder {
    Version,
    Workspace,
    Data,
    Port,
    User,
    Password,
    File,
}

impl Placeholder {
    pub const ALL: [Self; 7] =
        [Self::Version, Self::Workspace, Self::Data, Self::Port, Self::User, Self::Password, Self::File];

    pub fn name(self) -> &'static str {
        match self {
            Self::Version => "version",
            Self::Workspace => "workspace",
            Self::Data => "data",
            Self::Port => "port",
            Self::User => "user",
            Self::Password => "password",
            Self::File => "file",
        }
    }

    fn variable(self) -> String {
        format!("GRISTMILL_{}", self.name().to_uppercase())
    }
}

/// The value of each placeholder. One that was not given is empty.
#[derive(Clone, Default)]
pub struct Values([String; Placeholder::ALL.len()]);

impl Values {
    pub fn with(mut self, placeholder: Placeholder, value: impl Into<String>) -> Self {
        self.0[placeholder as usize] = value.into();
        self
    }

    pub fn get(&self, placeholder: Placeholder) -> &str {
        &self.0[placeholder as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Piece {
    Text(String),
    Value(Placeholder),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Template(Vec<Piece>);

impl Template {
    /// Braces that hold no placeholder, as in `${HOME}` or `awk '{print}'`, stay as they are, unless they hold a
    /// misspelt one.
    pub fn parse(source: &str, allowed: &[Placeholder]) -> Result<Self, Problem> {
        static BRACES: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$\{\w+\}|\{(\{\w+\})\}|\{(\w+)\}").expect("a valid regex"));
        let mut pieces = Vec::new();
        let mut copied = 0;
        for found in BRACES.captures_iter(source) {
            let piece = match (found.get(1), found.get(2)) {
                (Some(escaped), _) if placeholder(escaped.as_str().trim_matches(['{', '}'])).is_some() => {
                    Piece::Text(escaped.as_str().to_owned())
                }
                (_, Some(name)) => match checked_placeholder(name.as_str(), allowed)? {
                    Some(placeholder) => Piece::Value(placeholder),
                    None => continue,
                },
                _ => continue,
            };
            pieces.extend([Piece::Text(source[copied..found.get_match().start()].to_owned()), piece]);
            copied = found.get_match().end();
        }
        pieces.push(Piece::Text(source[copied..].to_owned()));
        Ok(Self(pieces))
    }

    /// Text in which nothing is a placeholder.
    pub fn literal(text: &str) -> Self {
        Self(vec![Piece::Text(text.to_owned())])
    }

    pub fn uses(&self, placeholder: Placeholder) -> bool {
        self.0.contains(&Piece::Value(placeholder))
    }

    pub fn fill(&self, values: &Values) -> String {
        let pieces = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text,
            Piece::Value(placeholder) => values.get(*placeholder),
        });
        pieces.collect()
    }
}

fn placeholder(name: &str) -> Option<Placeholder> {
    Placeholder::ALL.into_iter().find(|placeholder| placeholder.name() == name)
}

fn checked_placeholder(name: &str, allowed: &[Placeholder]) -> Result<Option<Placeholder>, Problem> {
    let is_near = |known: &Placeholder| strsim::osa_distance(&name.to_lowercase(), known.name()) <= 1;
    match (placeholder(name), Placeholder::ALL.into_iter().find(is_near)) {
        (Some(placeholder), _) if allowed.contains(&placeholder) => Ok(Some(placeholder)),
        (Some(_), _) => Err(Problem::new(format!("`{{{name}}}` has no value here"))
            .hint(format!("write `{{{{{name}}}}}` for the text itself"))),
        (None, Some(near)) => Err(Problem::new(format!("unknown placeholder `{{{name}}}`"))
            .hint(format!("did you mean `{{{}}}`?", near.name()))),
        (None, None) => Ok(None),
    }
}

/// A command that is split into words first and filled in second, with no shell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Words(Vec<Template>);

impl Words {
    pub fn parse(source: &str, allowed: &[Placeholder]) -> Result<Self, Problem> {
        let words = shlex::split(source).ok_or_else(|| Problem::new("a quote in this command is never closed"))?;
        if words.is_empty() {
            return Err(Problem::new("the command is empty"));
        }
        words.iter().map(|word| Template::parse(word, allowed)).collect::<Result<_, _>>().map(Self)
    }

    pub fn append(&mut self, words: Vec<String>) {
        self.0.extend(words.iter().map(|word| Template::literal(word)));
    }

    /// The file name of its program. It is empty if a placeholder ends the first word.
    pub fn program_name(&self) -> String {
        let program = self.0.first().map(|word| word.fill(&Values::default())).unwrap_or_default();
        program.rsplit('/').next().unwrap_or_default().to_owned()
    }

    pub fn templates(&self) -> &[Template] {
        &self.0
    }

    pub fn fill(&self, values: &Values) -> Vec<String> {
        self.0.iter().map(|word| word.fill(values)).collect()
    }
}

/// A line for `sh`. Placeholders become variables, so no value is ever read as shell syntax.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShellLine {
    pub source: String,
    pub template: Template,
}

impl ShellLine {
    pub fn parse(source: &str, allowed: &[Placeholder]) -> Result<Self, Problem> {
        Ok(Self { source: source.to_owned(), template: Template::parse(source, allowed)? })
    }

    /// The words that run the line.
    pub fn words(&self) -> Vec<String> {
        let mut script = String::new();
        let mut quoting = Quoting::default();
        for piece in &self.template.0 {
            match piece {
                Piece::Text(text) => {
                    quoting.read(text);
                    script.push_str(text);
                }
                Piece::Value(placeholder) => script.push_str(&quoting.reference(&placeholder.variable())),
            }
        }
        vec!["/bin/sh".to_owned(), "-c".to_owned(), script]
    }

    /// The variables that [`Self::words`] refers to.
    pub fn variables(&self, values: &Values) -> impl Iterator<Item = (String, String)> {
        let used = Placeholder::ALL.into_iter().filter(|placeholder| self.template.uses(*placeholder));
        used.map(|placeholder| (placeholder.variable(), values.get(placeholder).to_owned()))
    }
}

/// Whether a shell script uses the variable of this name only between double quotes, where its value stays one word.
pub fn is_always_quoted(variable: Placeholder, script: &str) -> bool {
    let name = variable.name();
    script.match_indices('$').all(|(dollar, _)| {
        if !script[dollar + 1..].trim_start_matches('{').starts_with(name) {
            return true;
        }
        let mut quoting = Quoting::default();
        quoting.read(&script[..dollar]);
        quoting.0.last() == Some(&'"')
    })
}

/// The quotes and `$(` that are open at some point of a shell line.
#[derive(Default)]
struct Quoting(Vec<char>);

impl Quoting {
    fn read(&mut self, text: &str) {
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            match (self.0.last(), character) {
                (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => drop(self.0.pop()),
                (Some('\''), _) => {}
                (_, '\\') => drop(characters.next()),
                (_, '$') if characters.next_if_eq(&'(').is_some() => self.0.push('('),
                (Some('"'), _) => {}
                (_, '\'' | '"' | '(') => self.0.push(character),
                _ => {}
            }
        }
    }

    /// A reference to `variable` that is one word here.
    fn reference(&self, variable: &str) -> String {
        match self.0.last() {
            Some('\'') => format!("'\"${{{variable}}}\"'"),
            Some('"') => format!("${{{variable}}}"),
            _ => format!("\"${{{variable}}}\""),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_one_argument() {
        let words = Words::parse("login '-u {user}' {password} {{data}} ${data} {print}", &Placeholder::ALL).unwrap();
        let values = Values::default().with(Placeholder::User, "a b").with(Placeholder::Password, "'; {user}");
        assert_eq!(words.fill(&values), ["login", "-u a b", "'; {user}", "{data}", "${data}", "{print}"]);
    }

    #[test]
    fn a_value_is_never_shell_syntax_however_it_is_quoted() {
        let source = r#"printf '[%s]' {file} "x {file}" 'y {file}' "$(printf %s {file})""#;
        let line = ShellLine::parse(source, &Placeholder::ALL).unwrap();
        let nasty = "a  b'\"$(echo no); *";
        let values = Values::default().with(Placeholder::File, nasty);
        let words = line.words();
        let output = std::process::Command::new(&words[0]).args(&words[1..]).envs(line.variables(&values)).output();
        assert_eq!(output.unwrap().stdout, format!("[{nasty}][x {nasty}][y {nasty}][{nasty}]").as_bytes());
    }

    #[test]
    fn a_misspelt_placeholder_is_named() {
        let problem = Template::parse("{verison}/bin", &Placeholder::ALL).unwrap_err();
        assert_eq!(problem.hint.as_deref(), Some("did you mean `{version}`?"));
    }
}
