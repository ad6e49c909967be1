//! The relay: this same binary, started in the subject's place where a script reaches the subject through the PATH or
//! runs it in the background. It starts the subject, passes signals on, reports how it ended, and ends the same way.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{ExitCode, ExitStatus};

use nix::sys::signal::{self, SigSet, SigmaskHow, Signal};
use nix::unistd::Pid;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::calls::{EXITED, KILLED, LONGEST_ARGUMENTS, STARTED};
use super::launcher;
use super::pipes::{IS_CUT_OFF, REPORTS, WORDS, bare_path};
use crate::session::system::SYSTEM;

/// The first argument that makes the binary a relay. The script that started it follows, and then the call's arguments.
pub const ARGUMENT: &str = "--relay";

pub fn serve(script: &Path, arguments: &[OsString]) -> ExitCode {
    if script.ends_with(IS_CUT_OFF) {
        return if is_cut_off() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    match run_subject(script, arguments) {
        Ok(status) => end_like(status),
        Err(error) => launcher::failed_start(&error),
    }
}

/// Whether the reader of standard output or standard error has gone, which is the harmless cause of a SIGPIPE.
fn is_cut_off() -> bool {
    let (stdout, stderr) = (io::stdout(), io::stderr());
    let mut streams = [PollFd::new(&stdout, PollFlags::OUT), PollFd::new(&stderr, PollFlags::OUT)];
    let _ = poll(&mut streams, Some(&Timespec::default()));
    streams.iter().any(|stream| stream.revents().intersects(PollFlags::ERR | PollFlags::HUP))
}

fn run_subject(script: &Path, arguments: &[OsString]) -> io::Result<ExitStatus> {
    let folder = launcher::folder_of(script)?;
    let words: Vec<String> = serde_json::from_slice(&fs::read(folder.join(WORDS))?)?;
    let (program, own_arguments) = words.split_first().ok_or(io::ErrorKind::NotFound)?;
    let reports = File::options().append(true).open(folder.join(REPORTS))?;
    let mut shown = bstr::join(" ", arguments.iter().map(|argument| argument.as_bytes()));
    shown.truncate(LONGEST_ARGUMENTS);
    let report = |word: &str, number: i32| {
        (&reports).write_all(&[format!("\0{word} {number} ").as_bytes(), &shown, b"\0"].concat())
    };

    let signals = SigSet::all();
    let usual_mask = signals.thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    let system = *SYSTEM;
    let mut command = launcher::subject_command(script, Path::new(program), own_arguments);
    command.args(arguments);
    if std::env::var("PATH").is_ok_and(|path| path == bare_path(&folder.to_string_lossy())) {
        command.env_remove("PATH");
    }
    let prepare = move || {
        system.die_with_parent();
        launcher::restore_inheritance()?;
        Ok(usual_mask.thread_set_mask()?)
    };
    // SAFETY: between fork and exec it makes only system calls, and a relay has no other thread.
    let mut subject = unsafe { command.pre_exec(prepare) }.spawn()?;
    report(STARTED, std::process::id() as i32)?;
    let status = loop {
        if let Some(status) = subject.try_wait()? {
            break status;
        }
        match signals.wait() {
            Ok(Signal::SIGCHLD) | Err(_) => {}
            Ok(other) => drop(signal::kill(Pid::from_raw(subject.id() as i32), other)),
        }
    };
    const LIKE_SIGPIPE: i32 = 128 + libc::SIGPIPE;
    match (status.signal(), status.code()) {
        (Some(libc::SIGPIPE), _) | (_, Some(LIKE_SIGPIPE)) if is_cut_off() => report(KILLED, libc::SIGPIPE)?,
        (Some(libc::SIGPIPE), _) => report(EXITED, LIKE_SIGPIPE)?,
        (Some(signal), _) => report(KILLED, signal)?,
        (None, code) => report(EXITED, code.unwrap_or_default())?,
    }
    Ok(status)
}

fn end_like(status: ExitStatus) -> ExitCode {
    let Some(number) = status.signal() else { return ExitCode::from(status.code().unwrap_or_default() as u8) };
    // This returns only for a signal whose default it does not know.
    let _ = signal_hook::low_level::emulate_default_handler(number);
    ExitCode::from(128 + number as u8)
}
