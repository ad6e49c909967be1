//! The `gristmill.toml` that a person fills in.

use std::path::Path;

use super::CONFIG_FILE;
use crate::model::{Location, Problem};

/// What `init` writes when it is told nothing and cannot ask.
pub const STARTER: &str = r#"# Fill this in, taking the # from each line that you need. `gristmill check` then tries it.

# Two builds of the program, oldest first. {version} stands for the folder of each.
# [[version]]
# name = "old"
# path = "old"
#
# [[version]]
# name = "new"
# path = "new"

# For a command-line tool. Each grain is a script for sh, in which `tool` runs the version's own.
# [client]
# kind = "command"
# command = "{version}/bin/tool"

# Or, for a program with a prompt. Each line of a grain is typed at it, on a terminal.
# [client]
# command = "{version}/bin/program"
# prompt = '> $'            # a regex: the program waits for a command
# followups = ['\? $']      # regexes: it waits for the rest of one
"#;

/// What is wrong with a starter in which nothing has been filled in.
pub(super) fn unfinished_starter(text: &str) -> Option<Problem> {
    let is_all_comments = text.lines().all(|line| line.is_empty() || line.starts_with('#'));
    (is_all_comments && text.lines().next() == STARTER.lines().next()).then(|| {
        let hint = "take the # from two [[version]] tables and from one [client], and give them your program's \
                    folders and command; or delete the file, and run `gristmill init --command CMD --old A --new B`";
        let table = text.find("# [[version]]").unwrap_or(0);
        let first = Location::of_span(Path::new(CONFIG_FILE), text, table..table + 1);
        Problem::new("this workspace has no version or command yet").at(first).hint(hint)
    })
}
