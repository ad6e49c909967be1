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
