//! `gristmill completions` and `gristmill man`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use clap_complete::Shell;

use super::context::printed;
use crate::model::{Context, Result};
use crate::report::Status;

/// Prints a script that completes commands and flags in a shell
#[derive(Args)]
pub(super) struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn execute(self, mut program: clap::Command) -> Result<Status> {
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "gristmill", &mut script);
        printed(std::io::stdout().write_all(&script)).map(|()| Status::Clean)
    }
}

/// Prints the man page, or writes one for each command into a folder
#[derive(Args)]
pub(super) struct Man {
    /// For example ~/.local/share/man/man1
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

impl Man {
    pub fn execute(self, program: clap::Command) -> Result<Status> {
        let written = match &self.folder {
            Some(folder) => std::fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(program, folder))
                .cannot("write in", folder),
            None => printed(clap_mangen::Man::new(program).render(&mut std::io::stdout().lock())),
        };
        written.map(|()| Status::Clean)
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use clap::{Arg, Command, CommandFactory};
    use itertools::Itertools;

    const OPENING: &str = "# Flags\n\nThe arguments and flags of every [command](commands.md). \
                           `UPDATE_DOCS=1 cargo test flag_reference` writes this page.\n";

    fn row(argument: &Arg) -> String {
        let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
        if argument.get_action().takes_values() {
            let choices = argument.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())).join(", ");
            let default = argument.get_default_values().iter().map(|it| it.to_string_lossy()).join(",");
            for (label, text) in [("one of", choices), ("default", default)].iter().filter(|it| !it.1.is_empty()) {
                write!(help, " [{label}: {text}]").unwrap();
            }
        }
        let [name, help] = [argument.to_string(), help].map(|cell| cell.replace('|', "\\|"));
        format!("| `{name}` | {} |\n", help.trim())
    }

    /// The command's own section, and then those of the commands below it.
    fn sections(command: &Command) -> String {
        let (name, about) = (command.get_bin_name().unwrap_or_default(), command.get_about().unwrap_or_default());
        let is_own = |it: &&Arg| it.get_id() != "help" && (!it.is_global_set() || name == command.get_name());
        let rows: String = command.get_arguments().filter(is_own).map(row).collect();
        let table = if rows.is_empty() { rows } else { format!("\n| argument | meaning |\n|---|---|\n{rows}") };
        let below: String = command.get_subcommands().filter(|it| it.get_name() != "help").map(sections).collect();
        format!("\n## `{name}`\n\n{about}.\n{table}{below}")
    }

    #[test]
    fn the_flag_reference_is_current() {
        let mut program = crate::cli::Arguments::command().bin_name("gristmill");
        program.build();
        let (page, text) =
            (concat!(env!("CARGO_MANIFEST_DIR"), "/docs/flags.md"), OPENING.to_owned() + &sections(&program));
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(page, &text).unwrap();
        }
        assert!(std::fs::read_to_string(page).unwrap() == text, "run `UPDATE_DOCS=1 cargo test flag_reference`");
    }
}
