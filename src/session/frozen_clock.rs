//! Whether `sandbox.clock` can work. libfaketime gets in through the dynamic loader, and only answers calls of the C
//! library. A program that it misses would run on the real clock without a word.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use object::{BinaryFormat, Object, ReadCache};
use rustix::fs::Mode;

use super::{Setup, find_program};
use crate::inputs::{loader_of, script_words};
use crate::model::{Places, Problem, Result, User};
use crate::workspace::config::Environment;

/// Linux follows no longer chain of scripts.
const MOST_INTERPRETERS: usize = 5;
const GO_SECTIONS: [&str; 3] = [".go.buildinfo", ".note.go.buildid", ".gopclntab"];

impl Setup {
    /// Fails if the clock is to be frozen, and the client or the server would not notice. The version must be built.
    pub fn check_frozen_clock(&self) -> Result<()> {
        if self.recipe.frozen_clock.is_none() {
            return Ok(());
        }
        let values = self.values(&Places::default(), &User::default());
        let no_extras = Environment::default();
        let server = self.recipe.server.iter().map(|server| (&server.command, &server.env));
        for (command, extra) in server.chain([(&self.recipe.client.command, &no_extras)]) {
            let preload = extra.get("LD_PRELOAD").or(self.recipe.env.get("LD_PRELOAD"));
            if preload.is_some_and(|libraries| !libraries.fill(&values).contains("faketime")) {
                let problem = Problem::new("`sandbox.clock` cannot freeze the clock, since `env` replaces LD_PRELOAD");
                return Err(problem.hint("add the path of libfaketimeMT.so.1 to that value").into());
            }
            let words: Vec<_> = command.templates().iter().map(|word| word.fill(&values)).collect();
            let search_path = self.search_path(&values, extra);
            // A wrapper such as `stdbuf` names the real program among its arguments.
            let arguments = words.iter().skip(1).map(PathBuf::from);
            let own = arguments.filter(|path| path.starts_with(&self.folder) && is_executable(path));
            for program in program_of(&words, &search_path).into_iter().chain(own) {
                check(program, &search_path)?;
            }
        }
        Ok(())
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.mode() & 0o111 != 0)
}

/// The program that `words` start, looking past `env`.
fn program_of(words: &[String], search_path: &str) -> Option<PathBuf> {
    let (first, arguments) = words.split_first()?;
    if !Path::new(first).ends_with("env") {
        return find_program(first, search_path);
    }
    let mut names = arguments.iter().filter(|word| !word.starts_with('-') && !word.contains('='));
    names.find_map(|name| find_program(name, search_path))
}

/// A program that cannot be read or started is reported when a session tries it.
fn check(program: PathBuf, search_path: &str) -> Result<()> {
    let chain = std::iter::successors(Some(program.clone()), |script| interpreter(script, search_path));
    let Some(binary) = chain.take(MOST_INTERPRETERS + 1).last() else { return Ok(()) };
    let Some(obstacle) = obstacle(&binary) else { return Ok(()) };
    let which = if binary == program { "it".to_owned() } else { format!("its interpreter {}", binary.display()) };
    let cause = format!("`sandbox.clock` cannot freeze the clock of {}: {which} {obstacle}", program.display());
    Err(Problem::new(cause).hint("remove `clock`, and mask the times that the subject prints").into())
}

fn interpreter(script: &Path, search_path: &str) -> Option<PathBuf> {
    program_of(&script_words(script)?, search_path)
}

/// What keeps libfaketime from `binary`.
fn obstacle(binary: &Path) -> Option<&'static str> {
    let metadata = binary.metadata().ok().filter(fs::Metadata::is_file)?;
    let mode = Mode::from_raw_mode(metadata.mode() as _);
    let changes_user = mode.contains(Mode::SUID) && metadata.uid() != rustix::process::getuid().as_raw();
    let changes_group = mode.contains(Mode::SGID | Mode::XGRP) && metadata.gid() != rustix::process::getgid().as_raw();
    if changes_user || changes_group {
        return Some("is setuid or setgid, so the loader ignores LD_PRELOAD");
    }
    let bytes = ReadCache::new(fs::File::open(binary).ok()?);
    let file = object::File::parse(&bytes).ok().filter(|file| file.format() == BinaryFormat::Elf)?;
    let has_loader = loader_of(binary).is_some();
    let is_loader = binary.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"ld-"));
    if GO_SECTIONS.iter().any(|name| file.section_by_name(name).is_some()) {
        Some("is written in Go, which asks the kernel for the time")
    } else if !has_loader && !is_loader {
        Some("is linked statically")
    } else if file.is_64() != cfg!(target_pointer_width = "64") {
        Some("has another word size than libfaketime")
    } else {
        None
    }
}
