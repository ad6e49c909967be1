//! A script under the subject's name that starts this same binary, as the relay or as the stand-in of a capture.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use nix::sys::signal::{self, SigHandler, Signal};
use rustix::fs::Access;

use super::script::quoted;
use crate::session::system::SYSTEM;

/// No subject's name starts with a dot.
const OWN_PROGRAM: &str = ".gristmill";

/// Makes a script in `folder` under each of `names`. It starts this program with `argument`, the script's own path, and
/// the script's arguments.
pub fn write(folder: &Path, names: &[&str], argument: &str) -> io::Result<()> {
    let script = script(folder, argument)?;
    for name in names {
        let path = folder.join(name);
        File::options().write(true).create_new(true).mode(0o500).open(&path)?.write_all(script.as_bytes())?;
        // Otherwise a search of the PATH would go on to the system's program of that name.
        rustix::fs::access(&path, Access::EXEC_OK)
            .map_err(|_| io::Error::other("programs may not run there; set TMPDIR to a folder where they may"))?;
    }
    Ok(())
}

fn script(folder: &Path, argument: &str) -> io::Result<String> {
    const LONGEST_FIRST_LINE: usize = 127;
    let mut program = std::env::current_exe()?;
    if !program.exists() {
        // It has been replaced while it runs, and a subject may not open it by way of /proc.
        program = folder.join(OWN_PROGRAM);
        fs::copy(SYSTEM.own_program()?, &program)?;
    }
    let program = program.to_string_lossy().into_owned();
    // This is preferred because a shell on the way drops variables with odd names.
    let direct = format!("#!{program} {argument}\n");
    if direct.len() <= LONGEST_FIRST_LINE && !program.contains(char::is_whitespace) {
        return Ok(direct);
    }
    Ok(format!("#!/bin/sh\nexec {} {argument} \"$0\" \"$@\"\n", quoted(&program)))
}

/// The folder in which `script` was written. Its caller may have made a link to it.
pub fn folder_of(script: &Path) -> io::Result<PathBuf> {
    let script = if script.is_symlink() { script.canonicalize()? } else { script.to_owned() };
    Ok(script.parent().ok_or(io::ErrorKind::NotFound)?.to_owned())
}

/// The name of the link by which `script` was called, if that is not the script's own.
pub fn other_name(script: &Path) -> Option<&OsStr> {
    if !script.is_symlink() {
        return None;
    }
    let real = script.canonicalize().ok()?;
    script.file_name().filter(|name| real.file_name() != Some(name))
}

/// Runs the subject for a call of `script`. A program that goes by the name of a link to it, as `gunzip` does, is told
/// that name. An interpreter, which has arguments of its own, is not.
pub fn subject_command(script: &Path, program: &Path, own_arguments: &[String]) -> Command {
    let mut command = Command::new(program);
    command.args(own_arguments);
    if let Some(name) = other_name(script).filter(|_| own_arguments.is_empty()) {
        command.arg0(program.with_file_name(name));
    }
    command
}

/// Whether this process was started with no standard input.
pub fn was_input_closed() -> bool {
    SYSTEM.inheritance().closed_streams[0]
}

/// Undoes, just before the subject's program is run, what Rust's runtime did to this process. It makes only system
/// calls.
pub fn restore_inheritance() -> io::Result<()> {
    let inheritance = SYSTEM.inheritance();
    if inheritance.ignores_sigpipe {
        // SAFETY: no handler is installed.
        unsafe { signal::signal(Signal::SIGPIPE, SigHandler::SigIgn) }?;
    }
    for (stream, is_closed) in (0..).zip(inheritance.closed_streams) {
        if is_closed {
            // SAFETY: nothing uses the stream between here and exec.
            unsafe { libc::close(stream) };
        }
    }
    Ok(())
}

/// Says why the subject's program could not be run, and gives the status that a shell would.
pub fn failed_start(error: &io::Error) -> ExitCode {
    let cause = error.raw_os_error().map_or("", |code| nix::errno::Errno::from_raw(code).desc());
    let _ = writeln!(io::stderr(), "gristmill: cannot start the subject: {cause}");
    ExitCode::from(127)
}
