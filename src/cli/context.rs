//! What every command needs: its workspace, its store, its way to print, and a way to be interrupted.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anstream::AutoStream;
use serde_json::Value;

use super::Format;
pub(super) use super::interrupts::{Interrupts, until_interrupted};
use crate::model::text::visible;
use crate::model::{Context, Problem, Result, Trouble};
use crate::report::{Status, json, render_trouble};
use crate::store::Store;
use crate::triage::follow_recovery;
use crate::workspace::{CONFIG_FILE, EditLock, Workspace};

pub(super) type Out = BufWriter<AutoStream<io::StdoutLock<'static>>>;

pub(super) struct Invocation {
    pub folder: Option<PathBuf>,
    pub format: Format,
}

impl Invocation {
    pub fn new(folder: Option<PathBuf>, format: Format) -> Self {
        Self { folder, format }
    }

    pub fn root(&self) -> Result<PathBuf> {
        let found = match &self.folder {
            Some(folder) => folder.join(CONFIG_FILE).exists().then(|| folder.clone()),
            None => Workspace::find(Path::new(".")),
        };
        found.ok_or_else(|| {
            let place = self
                .folder
                .as_ref()
                .map_or("here or in any folder above".to_owned(), |it| format!("in {}", it.display()));
            let hint = "`gristmill init` sets up a workspace, and `gristmill demo` unpacks an example";
            Problem::new(format!("there is no {CONFIG_FILE} {place}")).hint(hint).into()
        })
    }

    /// A file that a command which needs no workspace was given. A relative name starts at `-C`.
    pub fn read(&self, file: &Path) -> Result<String> {
        crate::workspace::read_text(self.folder.as_deref().unwrap_or(Path::new("")), file)
    }

    /// As [`Self::read`], for a model or a table.
    pub fn read_leniently(&self, file: &Path) -> Result<String> {
        crate::workspace::read_leniently(self.folder.as_deref().unwrap_or(Path::new("")), file)
    }

    /// The workspace, whatever is wrong with its files.
    pub fn workspace(&self) -> Result<Arc<Workspace>> {
        let workspace = Workspace::load(&self.root()?)?;
        if let Some(problem) = workspace.interrupted_edit() {
            tell(&format!("warning: {}", visible(problem.to_string())));
        }
        Ok(Arc::new(workspace))
    }

    /// Waits for its turn to edit. The workspace's files are to be read after that.
    pub fn lock_for_editing(&self) -> Result<EditLock> {
        let workspace = Workspace::load_config(&self.root()?)?;
        let lock = EditLock::take(&workspace)?;
        follow_recovery(&workspace, lock.recovered.as_ref())?;
        if let Some(recovery) = &lock.recovered {
            tell(&super::recover::described(recovery));
        }
        Ok(lock)
    }

    /// The workspace's configuration, but not its universe. Fails if the rules cannot be trusted.
    pub fn configured(&self) -> Result<Workspace> {
        let workspace = Workspace::load_config(&self.root()?)?;
        Trouble::unless_empty(workspace.config_problems.clone())?;
        Ok(workspace)
    }

    /// The store, with the workspace as [`Self::configured`] gives it.
    pub fn stored(&self) -> Result<(Workspace, Store)> {
        let workspace = self.configured()?;
        let store = Store::open(&workspace.state_folder())?;
        Ok((workspace, store))
    }

    /// Prints the command's result in the format that was asked for.
    pub fn print(&self, document: impl FnOnce() -> Value, text: impl FnOnce(&mut Out) -> io::Result<()>) -> Result<()> {
        let mut out = BufWriter::new(anstream::stdout().lock());
        let written = match self.format {
            Format::Text => text(&mut out),
            Format::Json => writeln!(out, "{}", without_raw_controls(&format!("{:#}", document()))),
        };
        printed(written.and_then(|()| out.flush()))
    }

    pub fn complain(&self, trouble: &Trouble) -> Status {
        tell(&render_trouble(trouble));
        let _ = self.print(|| json::trouble(trouble), |_| Ok(()));
        Status::Trouble
    }
}

pub(super) fn printed(written: io::Result<()>) -> Result<()> {
    match written {
        // Whoever was reading has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot print"),
    }
}

/// JSON lets these control characters stand as they are, and a terminal would obey them.
pub(super) fn without_raw_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => escaped.push_str(&format!("\\u{:04x}", character as u32)),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Prints a line on standard error, if anyone is there to read it.
pub(super) fn tell(line: &str) {
    let _ = writeln!(anstream::stderr(), "{line}");
}
