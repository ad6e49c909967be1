//! A grain that fails in one version only. All that changed in it is then one change, known by its error.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::input::{Input, Name, Role};
use super::words::{Class, Words, is_filler, regex};
use super::{Label, WholeChange};
use crate::model::{ChangeKind, Pair, Side, text};
use crate::terminal::without_escapes;

/// An error is looked for in so many changed lines.
const MOST_LINES: usize = 60;
/// Without a mark such as `error:`, only a side with so few changed lines is taken for an error.
const SHORT: usize = 3;

static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x) (?i: ^\W* (?:[\w./-]+:\ )? (?:\w+\ )? (?:error|fatal|err|exception|panic|sorry) \b )
             | \b [A-Z]\w* (?:Error|Exception) \b
             | (?:stdin|[\]>)]) :\d+: (?:\ |in\ )",
    )
});
static WARNING: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)warning\b"));
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?xi) \b (?: unknown | unrecogni[sz]ed | undefined\ \w+ | uninitialized | unsupported | has\ no | nil\ value
                     | no\ (?:such|module) | (?:invalid|illegal)\ (?:option|argument|command|choice)
                     | not\ (?:found|defined|supported|recogni[sz]ed|a\ (?:function|constructor|valid))
                     | cannot\ (?:find|import|load) | unexpected\ (?:keyword|argument) ) \b",
    )
});
/// All that comes before the message itself.
static LEAD: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^.*?(?:(?i:error|fatal|exception)(?: [(\[].*?[)\]]| near line \d+)?[:)]|^ERR|:\d+:(?:in .*?':)?) +(?:ERR )?",
    )
});
/// What a parser says of any input that it cannot read: how to use it, or the place at which it stopped.
static SYNTAX: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)syntax|unexpected|^usage:"));
static STOPPED_AT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i).*(?:unexpected(?: token)?|near) (\S+?)[,:]?(?: |$)"));

/// What one version did in a grain.
#[derive(Default)]
pub(super) struct Behaviour<'a> {
    /// `None` in a dialogue, which has no exit status for a grain.
    pub has_failed: Option<bool>,
    /// The changed lines of the channels that an error would be on.
    pub changed_lines: Vec<&'a [u8]>,
    /// All of those channels.
    pub texts: Vec<&'a [u8]>,
}

struct Message {
    /// Without its lead, such as `Parse error:`.
    text: String,
    is_about_syntax: bool,
    /// The name in the input that it says is not there.
    missing: Option<Name>,
}

impl Behaviour<'_> {
    fn message(&self, input: &Input) -> Option<Message> {
        let lines: Vec<_> = self.changed_lines.iter().take(MOST_LINES).map(|line| plain(line)).collect();
        let is_sure = self.has_failed == Some(true);
        let may_be_unmarked = is_sure || lines.len() <= SHORT;
        let is_error = |line: &&String| {
            let is_alone = MARKED.find(line).is_some_and(|mark| mark.len() == line.len()) && lines.len() > 1;
            !is_alone
                && !WARNING.is_match(line)
                && (MARKED.is_match(line) || (may_be_unmarked && MISSING.is_match(line)))
        };
        let first = lines.iter().find(|line| is_sure && !line.is_empty());
        lines.iter().find(is_error).or(first).map(|line| Message::of(line, input))
    }

    pub fn shows_error(&self) -> bool {
        let mut lines = self.texts.iter().flat_map(|text| text.lines()).take(20 * MOST_LINES).map(plain);
        lines.any(|line| MARKED.is_match(&line) && !WARNING.is_match(&line))
    }

    fn holds(&self, message: &Message) -> bool {
        self.texts.iter().any(|text| text.contains_str(&message.text))
    }
}

fn plain(line: &[u8]) -> String {
    let start = &line[..line.len().min(1000)];
    without_escapes(start).trim_ascii().to_str_lossy().into_owned()
}

impl Message {
    fn of(line: &str, input: &Input) -> Self {
        let rest = LEAD.find(line).map_or(line, |lead| &line[lead.end()..]);
        let text = rest.split(" at <").next().unwrap_or(rest);
        // Messages name a member with its module or without, so only the plain name is the same in all.
        let named = input
            .all_names
            .iter()
            .filter(|name| !name.text.contains('.'))
            .filter_map(|name| Some((name, position_of(name, text)?)));
        let is_likely = |name: &Name| name.role != Role::Word && name.role != Role::Command;
        let named = named.max_by_key(|(name, position)| (is_likely(name), *position)).map(|(name, _)| name);
        let missing = named.filter(|_| MISSING.is_match(text)).cloned();
        Self { text: text.to_owned(), is_about_syntax: SYNTAX.is_match(line) && missing.is_none(), missing }
    }

    fn quoted(&self) -> String {
        format!("“{}”", text::shortened(&text::visible(&self.text), 60))
    }

    fn missing_name(&self) -> Option<&str> {
        self.missing.as_ref().map(|name| name.text.as_str())
    }

    /// What tells this error from others, whatever it was said of. `side` is the one that printed it.
    fn label(&self, side: Side, input: &Input) -> Label {
        let words = Words::of(self.text.as_bytes(), input);
        let mut wording = words.wording();
        wording.retain(|word| !is_filler(word));
        let is_old = side == Side::Old;
        let kind = ChangeKind::Failure { missing: self.missing_name().map(text::visible) };
        if let Some(name) = &self.missing {
            // The rest of such a message names what the function was called on.
            wording.truncate(1);
            let command = (name.role == Role::ShortOption).then(|| input.command());
            return Label::known_by(kind, &("missing", is_old, &name.text, command, wording));
        }
        if self.is_about_syntax {
            return Label::shaped(kind, &("syntax", is_old));
        }
        let names_input = words.all(&[Class::Name, Class::Value]).iter().any(|word| input.holds(word));
        if wording.len() + usize::from(names_input) < 2 {
            return Label::shaped(kind, &("error", is_old, wording));
        }
        wording.truncate(4);
        Label::known_by(kind, &("error", is_old, wording))
    }
}

/// Where `name` last stands in `message` as a word of its own. An option may have lost its dashes.
fn position_of(name: &Name, message: &str) -> Option<usize> {
    let word = name.text.trim_start_matches('-');
    let is_part = |character: char| character.is_alphanumeric() || character == '_';
    let stands_alone =
        |at: &usize| !message[..*at].ends_with(is_part) && !message[at + word.len()..].starts_with(is_part);
    let is_article = |at: &usize| message[*at..].starts_with("a ") && !message[..*at].ends_with('-');
    message.rmatch_indices(word).map(|(at, _)| at).filter(|at| !is_article(at)).find(stands_alone)
}

/// The one change of a grain, if an error came or went in it.
pub(super) fn failure(behaviour: &Pair<Behaviour>, input: &Input) -> Option<WholeChange> {
    let messages = behaviour.as_ref().map(|behaviour| behaviour.message(input));
    let side = Side::BOTH.into_iter().find(|side| fails_alone(*side, behaviour, &messages));
    let Some(side) = side else { return other_error(&messages, input) };
    let Some(message) = &messages[side] else {
        let title = if side == Side::Old { "failed, now works" } else { "now fails, with no message" };
        let label = Label::shaped(ChangeKind::Failure { missing: None }, &title);
        return Some(WholeChange { side, label, title: title.to_owned(), names: input.names() });
    };
    let title = match side {
        Side::Old => format!("was {}, now works", message.quoted()),
        Side::New => format!("now fails with {}", message.quoted()),
    };
    Some(finding(message, side, title, input))
}

fn fails_alone(side: Side, behaviour: &Pair<Behaviour>, messages: &Pair<Option<Message>>) -> bool {
    let other = side.other();
    match [behaviour[side].has_failed, behaviour[other].has_failed] {
        [Some(true), Some(false)] => true,
        [_, Some(true)] => false,
        _ => {
            let is_new_message = messages[side].as_ref().is_some_and(|message| !behaviour[other].holds(message));
            is_new_message && messages[other].is_none() && !behaviour[other].shows_error()
        }
    }
}

/// Both fail, but only one for want of something that the input names.
fn other_error(messages: &Pair<Option<Message>>, input: &Input) -> Option<WholeChange> {
    let Pair { old: Some(old), new: Some(new) } = messages else { return None };
    let messages = Pair { old, new };
    let lacks_alone = |side: &Side| {
        let other = messages[side.other()];
        messages[*side].missing.as_ref().is_some_and(|name| {
            !MISSING.is_match(&other.text)
                || position_of(name, &other.text.to_lowercase()).or(position_of(name, &other.text)).is_none()
        })
    };
    let side = Side::BOTH.into_iter().find(lacks_alone)?;
    Some(finding(messages[side], side, format!("was {}, now {}", old.quoted(), new.quoted()), input))
}

fn finding(message: &Message, side: Side, title: String, input: &Input) -> WholeChange {
    let mut names = input.names();
    if let Some(name) = message.missing.as_ref().filter(|name| name.role != Role::ShortOption) {
        names = vec![text::visible(&name.text)];
    }
    if let Some(stop) = STOPPED_AT.captures(&message.text).filter(|_| message.is_about_syntax) {
        names.push(text::visible(&stop[1]));
    }
    WholeChange { side, label: message.label(side, input), title, names }
}
