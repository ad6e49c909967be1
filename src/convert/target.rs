//! What the workspace's client can be sent.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::format::{Format, Language};
use super::regex;
use crate::model::Problem;
use crate::workspace::Workspace;
use crate::workspace::config::{Dialogue, Driver};

/// The names of the clients of SQL databases.
static SQL_CLIENT: LazyLock<Regex> = LazyLock::new(|| regex("(?i)sql|duckdb|mariadb|clickhouse|cockroach|turso"));

pub(super) struct Target<'a> {
    /// What scripts call the subject, or the name of a dialogue's program.
    pub name: String,
    pub dialogue: Option<&'a Dialogue>,
    pub timeout: Duration,
    /// What `skipif` and `onlyif` call the subject, if it is a database.
    pub database: Option<String>,
}

impl<'a> Target<'a> {
    pub fn of(workspace: &'a Workspace, database: Option<&str>) -> Self {
        let client = &workspace.config.recipe.client;
        let name = match &client.driver {
            Driver::Command { name, .. } => name.clone(),
            Driver::Dialogue(_) | Driver::Screen(_) => client.command.program_name(),
        };
        let database = database.map(str::to_lowercase).or_else(|| database_of(&name));
        Self { name, dialogue: client.dialogue(), timeout: client.timeout, database }
    }

    /// How a file of `format` is read for this subject. Markdown can hold doctests too.
    pub fn reading_of(&self, format: Format) -> Format {
        if format == Format::Markdown && self.is_python() { Format::Doctest } else { format }
    }

    pub fn is_python(&self) -> bool {
        self.dialogue.is_some_and(|dialogue| dialogue.prompt.start_in(b">>> ").is_some())
    }

    /// The lines after which the client prints every row whole, and NULL unlike an empty string.
    pub fn lines_for_plain_rows(&self) -> Option<&'static str> {
        // Another client of the same database may not know them.
        match database_of(&self.name)?.as_str() {
            "sqlite" | "duckdb" => Some(".mode list\n.nullvalue NULL"),
            "postgresql" => Some("\\pset null NULL"),
            _ => None,
        }
    }

    /// Fails if the subject would not understand `format`. Both versions would then complain alike, and pass.
    pub fn check(&self, format: Format) -> Result<(), Problem> {
        let name = &self.name;
        match format.language() {
            Language::Shell if self.dialogue.is_some() => {
                let cause =
                    format!("{format} commands are for a shell, and this workspace has a dialogue with `{name}`");
                Err(Problem::new(cause).hint("convert them in a workspace from `gristmill init --preset cli`"))
            }
            Language::Sql if self.database.is_none() => {
                let cause = format!("{format} files are for a database, and `{name}` is not known to be one");
                Err(Problem::new(cause).hint("if it reads SQL, name its database with `--database`"))
            }
            Language::Python if !self.is_python() => {
                let cause = format!("doctests are typed at the prompt `>>> `, which `{name}` does not have here");
                Err(Problem::new(cause).hint("convert them in a workspace from `gristmill init --command python3`"))
            }
            _ => Ok(()),
        }
    }
}

fn database_of(program: &str) -> Option<String> {
    let program = program.to_lowercase();
    let stem = program.trim_end_matches(|it: char| it.is_ascii_digit() || ".-".contains(it));
    match stem {
        "psql" => Some("postgresql".to_owned()),
        "mariadb" => Some("mysql".to_owned()),
        "sqlcmd" => Some("mssql".to_owned()),
        _ => SQL_CLIENT.is_match(stem).then(|| stem.to_owned()),
    }
}
