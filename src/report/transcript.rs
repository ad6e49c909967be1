//! What each line of a command's transcript is, so that its channels can be shown apart.
//!
//! A transcript may come from another machine as plain text. Its labels are safe to go by, since a subject's own `‹` is
//! doubled.

use bstr::ByteSlice;

use crate::compare::Channel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineRole {
    Script,
    /// Gristmill's own words.
    Label,
    /// Those that tell of any end but success.
    Failure,
    /// What the subject or the script wrote.
    Printed,
}

/// Ordered as in a transcript.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LinePlace {
    /// How many scripts have begun.
    pub script: usize,
    /// `None` in the script itself, and in a dialogue.
    pub channel: Option<Channel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineKind {
    pub role: LineRole,
    pub place: LinePlace,
}

/// Takes a transcript's lines in order, without their line ends.
#[derive(Default)]
pub struct TranscriptReader {
    place: LinePlace,
}

impl TranscriptReader {
    pub fn read(&mut self, line: &[u8]) -> LineKind {
        let is_in_stream = matches!(self.place.channel, Some(Channel::Stdout | Channel::Stderr));
        let role = match label_of(line) {
            Some(label) => self.read_label(label),
            None if !is_in_stream && line.starts_with_str("› ") => {
                if self.place.script == 0 || self.place.channel.is_some() {
                    self.place = LinePlace { script: self.place.script + 1, channel: None };
                }
                LineRole::Script
            }
            None => LineRole::Printed,
        };
        LineKind { role, place: self.place }
    }

    fn read_label(&mut self, label: &str) -> LineRole {
        let is_exit = ["exit status ", "killed by ", "the subject"].iter().any(|start| label.starts_with(start));
        match label {
            "stdout" => self.place.channel = Some(Channel::Stdout),
            "stderr" => self.place.channel = Some(Channel::Stderr),
            _ if is_exit => self.place.channel = Some(Channel::Exit),
            _ => {}
        }
        let is_success = ["exit status 0", "the subject exited with status 0"].contains(&label);
        if is_exit && !is_success { LineRole::Failure } else { LineRole::Label }
    }
}

fn label_of(line: &[u8]) -> Option<&str> {
    let label = line.to_str().ok()?.strip_prefix('‹')?.strip_suffix('›')?;
    (!label.contains('‹')).then_some(label)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::transcript_of;
    use crate::model::{Exchange, Exit, Output, Sent, Streams};

    #[test]
    fn what_a_subject_prints_never_passes_for_a_label_or_a_script() {
        let streams = Streams { stdout: "‹stderr›\n› ls".into(), stderr: "oh\n".into(), ..Streams::default() };
        let script = Sent::Script("a |\nb".to_owned());
        let failed = Exchange { sent: script, output: Output::Streams(streams), exit: Some(Exit::Code(5)) };
        let quiet =
            Exchange { output: Output::Streams(Streams::default()), exit: Some(Exit::SUCCESS), ..failed.clone() };
        let mut reader = TranscriptReader::default();
        let describe = |line| {
            let LineKind { role, place } = reader.read(line);
            format!("{} {} {role:?}", place.script, place.channel.map_or("-", Channel::name))
        };
        let lines: Vec<_> = transcript_of(&[failed, quiet]).lines().map(describe).collect();
        let expected = "1 - Script, 1 - Script, 1 stdout Label, 1 stdout Printed, 1 stdout Printed, 1 stderr Label, \
                        1 stderr Printed, 1 exit Failure, 2 - Script, 2 - Script, 2 exit Label";
        assert_eq!(lines.join(", "), expected);
    }
}
