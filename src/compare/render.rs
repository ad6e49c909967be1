//! Exchanges as text. Nothing is taken out but what their driver has marked.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::screens::screen_text;
use crate::model::{Exchange, Exit, Output, Sent, Streams};

/// Starts a line that shows an input.
pub(super) const INPUT_MARK: &str = "› ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lens {
    /// What is compared.
    Masked,
    /// The same without masks.
    Unmasked,
    /// Every byte that the subject wrote.
    Raw,
}

/// Gristmill's own words stand in `‹…›`. A subject's `‹` is doubled, so that it cannot pass for them.
pub(super) fn quoted(bytes: &[u8]) -> Cow<'_, [u8]> {
    if bytes.contains_str("‹") { bytes.replace("‹", "‹‹").into() } else { bytes.into() }
}

/// Every channel of some exchanges in the order of events, without masks.
pub fn transcript_of(exchanges: &[Exchange]) -> Vec<u8> {
    let mut text = Vec::new();
    for exchange in exchanges {
        push_exchange(&mut text, exchange, Lens::Unmasked);
        let is_worth_a_line = |exit: &Exit| ![Exit::SUCCESS, Exit::Signal(libc::SIGHUP)].contains(exit);
        if let Output::Streams(streams) = &exchange.output {
            push_streams(&mut text, streams, exchange.exit);
        } else if let Some(exit) = exchange.exit.filter(is_worth_a_line) {
            push_remark(&mut text, &exit.to_string());
        }
    }
    text
}

/// What the terminal showed during some exchanges. `Lens::Masked` is no different from `Lens::Unmasked` here.
pub(super) fn terminal_text(exchanges: &[Exchange], lens: Lens) -> Vec<u8> {
    let mut text = Vec::new();
    for exchange in exchanges {
        push_exchange(&mut text, exchange, lens);
    }
    text
}

fn push_exchange(text: &mut Vec<u8>, exchange: &Exchange, lens: Lens) {
    if let Sent::Note(note) = &exchange.sent {
        push_remark(text, note);
    }
    if let Some(input) = input_text(exchange).filter(|_| lens != Lens::Raw) {
        let follows_prompt = text.last().is_some_and(|last| *last != b'\n');
        if !follows_prompt {
            text.extend(INPUT_MARK.bytes());
        }
        text.extend(input.bytes());
        text.push(b'\n');
    }
    if let Some(line) = exchange.printed().and_then(|printed| printed.drawn_line.as_ref()).filter(|_| lens != Lens::Raw)
    {
        for row in &line.rows {
            text.extend(["‹shown as› ".as_bytes(), &quoted(row), b"\n"].concat());
        }
    }
    if lens != Lens::Raw && exchange.printed().is_some_and(|printed| printed.has_bare_line_feed) {
        push_remark(text, "the terminal adds no carriage returns here");
    }
    match exchange.printed() {
        Some(printed) if lens == Lens::Raw => text.extend_from_slice(&printed.bytes),
        Some(printed) => text.extend_from_slice(&quoted(&printed.answer())),
        None => text.extend(exchange.screen().map(screen_text).unwrap_or_default()),
    }
}

/// Whether a line was shown as it was typed is part of the text, or an answer that repeats it could pass for its echo.
fn input_text(exchange: &Exchange) -> Option<String> {
    let is_echoed = exchange.printed().is_some_and(|printed| printed.echo.is_some());
    let own = |text: &str| text.replace('‹', "‹‹");
    Some(match &exchange.sent {
        Sent::Nothing | Sent::Note(_) => return None,
        Sent::Wait(_) | Sent::Resize(_) => own(&exchange.sent.as_keys()),
        Sent::Line(line) if is_echoed || exchange.printed().is_none() => own(line),
        Sent::Line(line) => format!("{} ‹not echoed›", own(line)),
        Sent::Script(script) => own(script).replace('\n', &format!("\n{INPUT_MARK}")),
        Sent::Key(key) => format!("‹{key}›"),
        Sent::Secret if is_echoed => "‹password›".to_owned(),
        Sent::Secret => "‹password› ‹not echoed›".to_owned(),
        Sent::EndOfInput => "‹end of input›".to_owned(),
    })
}

fn push_streams(text: &mut Vec<u8>, streams: &Streams, exit: Option<Exit>) {
    for (name, bytes) in [("stdout", &streams.stdout), ("stderr", &streams.stderr)] {
        if !bytes.is_empty() {
            push_remark(text, name);
            text.extend_from_slice(&quoted(bytes));
        }
    }
    for line in exit.map(|exit| script_exit_lines(exit, streams)).unwrap_or_default() {
        push_remark(text, &line);
    }
}

/// How a script ended, and how its calls of the subject did, where the first does not say that already.
pub(super) fn script_exit_lines(exit: Exit, streams: &Streams) -> Vec<String> {
    // Whether a writer is done before its reader leaves is luck. Any other SIGPIPE is recorded as a status.
    let as_meant = |call: &Exit| if *call == Exit::Signal(libc::SIGPIPE) { Exit::SUCCESS } else { *call };
    let calls: Vec<_> = streams.calls.iter().map(as_meant).collect();
    let mut lines = vec![exit_line(exit)];
    match calls.as_slice() {
        [] => {}
        [only] if *only == exit => {}
        [only] => lines.push(format!("the subject {only}")),
        all if exit == Exit::SUCCESS && all.iter().all(|call| *call == exit) => {}
        all => {
            let endings: Vec<_> = all.iter().map(|call| call.brief()).collect();
            lines.push(format!("the subject's calls ended with {}", endings.join(", ")));
        }
    }
    lines
}

pub(super) fn exit_line(exit: Exit) -> String {
    match exit {
        Exit::Code(code) => format!("exit status {code}"),
        Exit::Signal(_) => format!("killed by {}", exit.brief()),
    }
}

/// Gristmill's own words, on a line of their own.
pub(super) fn push_remark(text: &mut Vec<u8>, remark: &str) {
    end_line(text);
    text.extend(format!("‹{remark}›\n").bytes());
}

pub(super) fn end_line(text: &mut Vec<u8>) {
    if text.last().is_some_and(|last| *last != b'\n') {
        text.push(b'\n');
    }
}
