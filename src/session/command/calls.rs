//! The reports that a script's calls of the subject leave, and its own at its end.
//!
//! Each is one write of a word, a number and perhaps the call's arguments, between two zero bytes. Any other text on
//! the same pipe is the shell telling of a signal.

use bstr::{BString, ByteSlice};

use super::complaints;
use crate::model::{Exit, Streams};
use crate::session::keeper::Pid;

/// The relay with this process id has started the subject.
pub(super) const STARTED: &str = "started";
/// From the relay: the subject exited with this status, or was killed by this signal.
pub(super) const EXITED: &str = "exited";
pub(super) const KILLED: &str = "killed";
/// From the shell: a call ended with this value of `$?`, or the script did.
pub(super) const CALL: &str = "call";
pub(super) const END: &str = "end";
/// From the shell: a call ended with the status of SIGPIPE, and nobody reads its output any more.
pub(super) const CUT_OFF: &str = "cut";
/// A write this short is never mixed with another.
pub(super) const LONGEST_ARGUMENTS: usize = 400;

/// The statuses by which a shell, `env` and the dynamic linker say that a program could not be started.
const NOT_STARTED: [Exit; 2] = [Exit::Code(126), Exit::Code(127)];

struct Call {
    arguments: BString,
    exit: Exit,
}

#[derive(Default)]
pub(super) struct Calls {
    pub unread: Vec<u8>,
    /// The relays that have not been taken from here yet.
    pub relays: Vec<Pid>,
    started: usize,
    ended: Vec<Call>,
    /// How many signals the shell has told of, whose calls have yet to report.
    signals: usize,
    script_status: Option<Exit>,
}

impl Calls {
    /// Takes in every whole report that is unread.
    pub fn read(&mut self) {
        let Some(end) = self.unread.rfind_byte(0) else { return };
        let whole: Vec<_> = self.unread.drain(..=end).collect();
        for report in whole.split_str("\0").filter(|report| !report.is_empty()) {
            let mut fields = report.splitn_str(3, " ");
            let word = fields.next().and_then(|word| word.to_str().ok()).unwrap_or_default();
            let number = fields.next().and_then(|number| number.to_str().ok()?.parse().ok());
            let exit = match (word, number) {
                (STARTED, Some(relay)) => {
                    self.relays.push(relay);
                    self.started += 1;
                    continue;
                }
                (END, Some(status)) => {
                    self.script_status = Some(Exit::Code(status));
                    continue;
                }
                (EXITED, Some(status)) => Exit::Code(status),
                (KILLED, Some(signal)) => Exit::Signal(signal),
                (CALL, Some(status)) => {
                    self.started += 1;
                    self.exit_meant_by(status)
                }
                (CUT_OFF, Some(_)) => {
                    self.started += 1;
                    Exit::Signal(libc::SIGPIPE)
                }
                _ => {
                    // What `set -x` prints starts so.
                    self.signals += report.lines().filter(|line| !line.starts_with(b"+")).count();
                    continue;
                }
            };
            self.ended.push(Call { arguments: fields.next().unwrap_or_default().into(), exit });
        }
    }

    fn exit_meant_by(&mut self, status: i32) -> Exit {
        match status - 128 {
            // Shells do not tell of these two.
            libc::SIGINT => Exit::Signal(libc::SIGINT),
            libc::SIGPIPE => Exit::Code(status),
            signal if signal > 0 && self.signals > 0 => {
                self.signals -= 1;
                Exit::Signal(signal)
            }
            _ => Exit::Code(status),
        }
    }

    /// Takes in a call that had no shell around it, and gives the status that a shell would have ended with.
    pub fn add_lone_call(&mut self, arguments: &[String], exit: Exit) -> Exit {
        let status = match exit {
            Exit::Code(_) => exit,
            Exit::Signal(signal) => Exit::Code(128 + signal),
        };
        // Gristmill never stops reading.
        let exit = if exit == Exit::Signal(libc::SIGPIPE) { status } else { exit };
        self.started += 1;
        self.ended.push(Call { arguments: arguments.join(" ").into(), exit });
        status
    }

    pub fn script_status(&self) -> Option<Exit> {
        self.script_status
    }

    /// `streams` with what the reports and the shell's complaints say. Calls that `may_overlap` end in any order.
    pub fn file_in(mut self, mut streams: Streams, may_overlap: bool) -> Streams {
        if may_overlap {
            self.ended.sort_by_key(|call| call.exit.brief());
        }
        self.ended.sort_by(|one, other| one.arguments.cmp(&other.arguments));
        streams.calls = self.ended.into_iter().map(|call| call.exit).collect();
        streams.not_found = complaints::not_found(&streams.stderr);
        streams.fault = complaints::fault_of_script(&streams.stderr);
        let unstarted = streams.calls.iter().filter(|call| NOT_STARTED.contains(call)).count();
        let has_failed_to_load = streams.not_found.is_some() && streams.stdout.is_empty() && unstarted == self.started;
        streams.has_run_subject = self.started > 0 && !has_failed_to_load;
        streams
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls_of(reports: &str) -> Vec<Exit> {
        let mut calls = Calls::default();
        for byte in reports.bytes() {
            calls.unread.push(byte);
            calls.read();
        }
        calls.file_in(Streams::default(), false).calls
    }

    #[test]
    fn a_status_is_a_signal_only_if_the_shell_told_of_one() {
        assert_eq!(calls_of("\0call 139 a\0"), [Exit::Code(139)]);
        assert_eq!(calls_of("+ set -- 139\n\0call 139 a\0"), [Exit::Code(139)]);
        assert_eq!(calls_of("Segmentation fault\n\0call 0 b\0\0call 139 a\0"), [Exit::Signal(11), Exit::SUCCESS]);
    }

    #[test]
    fn arguments_cannot_pass_for_a_report() {
        assert_eq!(calls_of("\0call 3 a\ncall 4 b\0\0started 0 \0\0killed 6 b\0"), [Exit::Code(3), Exit::Signal(6)]);
    }
}
