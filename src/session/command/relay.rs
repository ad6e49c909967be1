//! The relay: this same binary, started in the subject's place where a script reaches the subject through the PATH or
//! runs it in the background. It starts the subject, passes signals on, reports how it ended, and ends the same way.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use nix::sys::signal::{self, SigSet, SigmaskHow, Signal};
use nix::unistd::Pid;

use super::calls::{EXITED, KILLED, LONGEST_ARGUMENTS, STARTED};
use super::pipes::{REPORTS, WORDS};
use crate::session::system::SYSTEM;

/// The first argument that makes the binary a relay. The folder of the pipes follows, and then the call's arguments.
pub const ARGUMENT: &str = "--relay";

pub fn serve(folder: &Path, arguments: &[OsString]) -> ExitCode {
    match run_subject(folder, arguments) {
        Ok(status) => end_like(status),
        Err(error) => {
            let cause = error.raw_os_error().map_or("", |code| nix::errno::Errno::from_raw(code).desc());
            let _ = writeln!(io::stderr(), "gristmill: cannot start the subject: {cause}");
            ExitCode::from(127)
        }
    }
}

fn run_subject(folder: &Path, arguments: &[OsString]) -> io::Result<ExitStatus> {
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
    let mut command = Command::new(program);
    command.args(own_arguments).args(arguments);
    let prepare = move || {
        system.die_with_parent();
        Ok(usual_mask.thread_set_mask()?)
    };
    // SAFETY: between fork and exec it makes only system calls, and a relay has no other thread.
    let mut subject = unsafe { command.pre_exec(prepare) }.spawn()?;
    report(STARTED, 0)?;
    let status = loop {
        if let Some(status) = subject.try_wait()? {
            break status;
        }
        match signals.wait() {
            Ok(Signal::SIGCHLD) | Err(_) => {}
            Ok(other) => drop(signal::kill(Pid::from_raw(subject.id() as i32), other)),
        }
    };
    match status.signal() {
        Some(signal) => report(KILLED, signal)?,
        None => report(EXITED, status.code().unwrap_or_default())?,
    }
    Ok(status)
}

fn end_like(status: ExitStatus) -> ExitCode {
    let Some(number) = status.signal() else { return ExitCode::from(status.code().unwrap_or_default() as u8) };
    // This returns only for a signal whose default it does not know.
    let _ = signal_hook::low_level::emulate_default_handler(number);
    ExitCode::from(128 + number as u8)
}
