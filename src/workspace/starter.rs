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

# [client]
# command = "{version}/bin/program"
# prompt = '> $'            # a regex: the program waits for a command
# followups = ['\? $']      # regexes: it waits for the rest of one
"#;

/// What is wrong with a starter in which nothing has been filled in.
pub(super) fn unfinished_starter(text: &str) -> Option<Problem> {
    text.lines().eq(STARTER.lines()).then(|| {
        let hint = "take the # from two [[version]] tables and from [client], and give them your program's folders, \
                    command and prompt; or delete the file, and run `gristmill init --command CMD --old A --new B`";
        let table = text.find("# [[version]]").unwrap_or(0);
        let first = Location::of_span(Path::new(CONFIG_FILE), text, table..table + 1);
        Problem::new("this workspace has no version, command or prompt yet").at(first).hint(hint)
    })
}
