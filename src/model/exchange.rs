//! One input, and what came of it on each channel.

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{Exit, text};
use crate::terminal::{Key, Printed, Screen, Size, Typed};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub sent: Sent,
    pub output: Output,
    /// How the script ended, or the client, if it ended here and the session went on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit: Option<Exit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sent {
    /// A client was started, or went on printing by itself.
    Nothing,
    Line(String),
    Key(Key),
    /// A line that holds a password. Neither it nor its echo is kept.
    Secret,
    EndOfInput,
    /// A whole grain, for the shell of a command.
    Script(String),
    /// Not an input: something that happened, in Gristmill's words.
    Note(String),
    /// `#@ wait:`, with its regex.
    Wait(String),
    Resize(Size),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Output {
    /// After a note, or after keys whose screen the next exchange waits for.
    None,
    Terminal(Printed),
    Streams(Streams),
    Screen(Screen),
}

/// What a script printed, and how it used the subject.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Streams {
    pub stdout: BString,
    pub stderr: BString,
    /// Whether the subject was started, even if it has not ended.
    pub has_run_subject: bool,
    /// How each call of the subject ended, in the order of their arguments, since those of a pipeline end in any order.
    pub calls: Vec<Exit>,
    /// What the shell or the system said of a command that could not be started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_found: Option<String>,
    /// Why a part of the script was not run, such as a syntax error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

impl Exchange {
    pub fn new(sent: Sent, output: Output) -> Self {
        Self { sent, output, exit: None }
    }

    pub fn note(text: impl Into<String>) -> Self {
        Self::new(Sent::Note(text.into()), Output::None)
    }

    /// Why the script did less than it was written to do, through no fault of the subject.
    pub fn fault_of_script(&self) -> Option<String> {
        const NOT_FOUND: Exit = Exit::Code(127);
        let streams = self.streams()?;
        let has_ended_for_want_of_command = self.exit == Some(NOT_FOUND) && !streams.calls.contains(&NOT_FOUND);
        match (&streams.not_found, &streams.fault) {
            (Some(message), _) if has_ended_for_want_of_command => Some(format!("a command was not found ({message})")),
            (_, Some(fault)) => Some(format!("a part of the script did not run ({fault})")),
            _ => None,
        }
    }

    pub fn printed(&self) -> Option<&Printed> {
        if let Output::Terminal(printed) = &self.output { Some(printed) } else { None }
    }

    pub fn printed_mut(&mut self) -> Option<&mut Printed> {
        if let Output::Terminal(printed) = &mut self.output { Some(printed) } else { None }
    }

    pub fn screen(&self) -> Option<&Screen> {
        if let Output::Screen(screen) = &self.output { Some(screen) } else { None }
    }

    pub fn streams(&self) -> Option<&Streams> {
        if let Output::Streams(streams) = &self.output { Some(streams) } else { None }
    }

    /// The raw bytes of each channel.
    pub fn raw_outputs(&self) -> impl Iterator<Item = &BString> {
        let streams = self.streams().into_iter().flat_map(|streams| [&streams.stdout, &streams.stderr]);
        self.printed().map(|printed| &printed.bytes).into_iter().chain(streams)
    }
}

impl Sent {
    /// The tester's own text, if this is a line or a script.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Line(text) | Self::Script(text) => Some(text),
            _ => None,
        }
    }

    /// As harmless text, the way that a screen's grain would have it.
    pub fn as_keys(&self) -> String {
        text::visible(match self {
            Self::Line(line) => line.clone(),
            Self::Key(key) => key.in_notation(),
            Self::Wait(pattern) => format!("#@ wait: {pattern}"),
            Self::Resize(size) => format!("#@ resize: {size}"),
            Self::Nothing | Self::Secret | Self::EndOfInput | Self::Script(_) | Self::Note(_) => String::new(),
        })
    }

    /// What a terminal may echo of it. That of a secret is not known here.
    pub fn typed(&self) -> Typed<'_> {
        match self {
            Self::Line(line) => Typed::Line(line),
            Self::Key(key) => Typed::Key(key),
            _ => Typed::Nothing,
        }
    }
}
