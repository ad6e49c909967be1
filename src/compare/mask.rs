//! Applying masks to one observation's text, and excusing what the rules allow between two texts.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::align::{changed_blocks, slices};
use super::clock::{Clock, Found, MS, Reading, Source};
use super::part::{Channel, Part};
use super::render::INPUT_MARK;
use super::stamps::{Objections, Stamp, Stamped};
use super::tokens::{lines, number, tokens};
use crate::model::{FileName, MaskTarget, Observation, Places, Rules, Scope, Secrets, StartState, Tolerance};

/// Where a text comes from, which decides the rules that apply to it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Site<'a> {
    Grain(&'a str),
    /// What the server logged during the grain of this name.
    ServerLog(&'a str),
    File(&'a FileName),
    /// A view of the whole directory, whose name counts as a file's.
    View(&'a str),
    Elsewhere,
}

impl<'a> Site<'a> {
    pub fn of(observation: &'a Observation, part: &'a Part) -> Self {
        let grain = part.grain().and_then(|index| observation.grains.get(index));
        match (part, grain) {
            (Part::Output(_, Channel::ServerLog), Some(grain)) => Self::ServerLog(&grain.name),
            (_, Some(grain)) => Self::Grain(&grain.name),
            (Part::File(file) | Part::Entry(file), _) => Self::File(file),
            (Part::View(name), _) => Self::View(name),
            (Part::Banner | Part::Output(..) | Part::Ending, _) => Self::Elsewhere,
        }
    }

    pub fn is_in(self, scope: &Scope) -> bool {
        match self {
            _ if scope.is_everywhere() => true,
            Self::Grain(name) | Self::ServerLog(name) => scope.grains.matches(name),
            Self::File(file) => scope.has_file(file),
            Self::View(name) => scope.files.matches(name),
            Self::Elsewhere => false,
        }
    }
}

/// A text after masks. Both forms have the same lines.
#[derive(Clone, Debug, Default)]
pub(super) struct Masked {
    pub text: Vec<u8>,
    /// With only the tester's masks. What merely looks like one side's port, path or time is equal here.
    pub literal: Vec<u8>,
    stamps: Vec<Stamp>,
    /// How long its session took, in nanoseconds.
    session_ns: i64,
}

impl Masked {
    /// What is wrong with the times of `sample`, though they are written as those here are.
    pub fn objections_to(&self, sample: &Self) -> Objections {
        if self.literal == sample.literal {
            return Objections::default();
        }
        let [reference, stamped] = [self, sample].map(|it| Stamped { text: &it.text, stamps: &it.stamps });
        Objections::find(reference, stamped, sample.session_ns)
    }
}

pub(super) struct Span {
    pub range: Range<usize>,
    pub label: String,
    pub is_testers: bool,
    numbered: bool,
    reading: Option<Reading>,
}

/// Masks the texts of one observation. Numbered masks count on from one text to the next.
pub(super) struct Masker<'a> {
    pub rules: &'a Rules,
    pub observation: &'a Observation,
    pub start: Arc<StartState>,
    pub clock: Clock,
    numbers: HashMap<String, HashMap<Vec<u8>, usize>>,
}

impl<'a> Masker<'a> {
    pub fn new(rules: &'a Rules, observation: &'a Observation, start: Arc<StartState>) -> Self {
        let views = observation.views.values().map(|view| view.made);
        let own = [observation.period].into_iter().chain(views).map(|period| (Source::Session, period));
        let clock = Clock::new(own.chain(start.prepared.map(|period| (Source::Prepare, period))).collect());
        Self { rules, observation, start, clock, numbers: HashMap::new() }
    }

    pub fn mask(&mut self, text: Vec<u8>, site: Site) -> Masked {
        let text = self.sorted(text, site);
        let mut spans = self.numbered_testers_spans(&text, site);
        let literal = (!spans.is_empty()).then(|| labelled(&text, &mut spans).text);
        spans.extend(self.own_spans(&text, site));
        let masked = labelled(&text, &mut spans);
        let period = self.observation.period;
        Masked { literal: literal.unwrap_or(text), session_ns: (period.end - period.start) * MS, ..masked }
    }

    pub fn numbered_testers_spans(&mut self, text: &[u8], site: Site) -> Vec<Span> {
        let mut spans = self.testers_spans(text, site);
        for span in spans.iter_mut().filter(|span| span.numbered) {
            let seen = self.numbers.entry(span.label.clone()).or_default();
            let next = seen.len() + 1;
            span.label = format!("{} #{}", span.label, seen.entry(text[span.range.clone()].to_vec()).or_insert(next));
        }
        spans
    }

    /// The text under all masks, without numbering anything.
    pub fn key(&self, text: &[u8], site: Site) -> Vec<u8> {
        let mut spans = self.testers_spans(text, site);
        spans.extend(self.own_spans(text, site));
        labelled(text, &mut spans).text
    }

    /// As [`Self::key`], with unordered lines sorted.
    pub fn sorted_key(&self, text: Vec<u8>, site: Site) -> Vec<u8> {
        self.key(&self.sorted(text, site), site)
    }

    /// Every stretch that any mask covers.
    pub fn ranges(&self, text: &[u8], site: Site) -> impl Iterator<Item = Range<usize>> {
        self.testers_spans(text, site).into_iter().chain(self.own_spans(text, site)).map(|span| span.range)
    }

    /// The spans that `find` gives for `text` as the subject wrote it, with its passwords.
    fn as_written(&self, text: &[u8], find: impl Fn(&[u8]) -> Vec<Span>) -> Vec<Span> {
        let revealed = self.rules.secrets.revealed(text);
        let placed = |span: Span| Some(Span { range: revealed.hidden_range(span.range.clone())?, ..span });
        find(&revealed.text).into_iter().filter_map(placed).collect()
    }

    fn testers_spans(&self, text: &[u8], site: Site) -> Vec<Span> {
        self.as_written(text, |text| self.find_testers_spans(text, site))
    }

    pub fn own_spans(&self, text: &[u8], site: Site) -> Vec<Span> {
        self.as_written(text, |text| self.find_own_spans(text, site))
    }

    fn find_testers_spans(&self, text: &[u8], site: Site) -> Vec<Span> {
        let mut spans = Vec::new();
        for mask in self.rules.masks.iter().filter(|mask| site.is_in(&mask.scope)) {
            if let MaskTarget::Text { pattern, numbered } = &mask.target {
                let label = &mask.label;
                let span =
                    |range| Span { range, label: label.clone(), is_testers: true, numbered: *numbered, reading: None };
                spans.extend(matches(pattern, text).map(span));
            }
        }
        // Numbers follow the text, not the order of the rules.
        spans.sort_by_key(|span| (span.range.start, span.range.end));
        spans
    }

    /// The session's own paths, port and times, and in its server's log the ids of that server's processes.
    fn find_own_spans(&self, text: &[u8], site: Site) -> Vec<Span> {
        let mut found = Vec::new();
        if let Site::ServerLog(_) = site {
            let ids = self.observation.places.server_processes.iter().map(i32::to_string);
            found.extend(ids.flat_map(|id| number_spans(text, &id, "pid")));
        }
        let places = [&self.observation.places].into_iter().chain(&self.start.places);
        found.extend(places.flat_map(|places| place_spans(text, places)));
        let span = |range, label, reading| Span { range, label, is_testers: false, numbered: false, reading };
        let times =
            self.clock.find(text).into_iter().map(|Found { range, label, reading }| span(range, label, Some(reading)));
        times.chain(found.into_iter().map(|(range, label)| span(range, label, None))).collect()
    }

    /// `text` with each run of unordered lines sorted. Inputs and the prompt stay where they are.
    fn sorted(&self, text: Vec<u8>, site: Site) -> Vec<u8> {
        let rules: Vec<_> = self.rules.unordered.iter().filter(|rule| site.is_in(&rule.scope)).collect();
        if rules.is_empty() {
            return text;
        }
        let mut lines = lines(&text);
        let contents = lines.iter().map(|line| line.strip_suffix(b"\n").unwrap_or(line));
        let contents: Vec<_> = contents.map(|content| self.rules.secrets.reveal(content)).collect();
        let covered: Vec<_> = rules.iter().map(|rule| rule.covers(&contents)).collect();
        let is_unordered = |(index, line): (usize, &&[u8])| {
            line.ends_with(b"\n") && !line.starts_with_str(INPUT_MARK) && covered.iter().any(|by_rule| by_rule[index])
        };
        let unordered: Vec<_> = lines.iter().enumerate().map(is_unordered).collect();
        let mut start = 0;
        for run in unordered.chunk_by(|before, after| *before && *after) {
            lines[start..start + run.len()].sort_by_cached_key(|line| self.key(line, site));
            start += run.len();
        }
        lines.concat()
    }
}

/// What a mask's pattern hides in `text`: its group named `mask`, or else all that it matches.
pub(super) fn matches(pattern: &Regex, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let group = pattern.capture_names().position(|name| name == Some("mask")).unwrap_or(0);
    pattern
        .captures_iter(text)
        .filter_map(move |found| Some(found.get(group)?.range()))
        .filter(|range| !range.is_empty())
}

fn place_spans(text: &[u8], places: &Places) -> Vec<(Range<usize>, String)> {
    let byte_at = |at: Option<usize>| at.and_then(|at| text.get(at)).copied().unwrap_or(b' ');
    let is_name_byte = |at: Option<usize>| byte_at(at).is_ascii_alphanumeric() || b"_-".contains(&byte_at(at));
    let mut spans = Vec::new();
    let named = [(&places.sandbox, "sandbox"), (&places.version, "version"), (&places.workspace, "workspace")];
    let moved = places.moved_from.iter().flatten().zip(["version", "workspace"]);
    for (path, label) in named.into_iter().chain(moved).chain(places.terminals.iter().map(|path| (path, "terminal"))) {
        // A short path such as /usr is also the end of others. A long one is itself even after `-I`.
        let starts_alone = |at: usize| path.len() > 12 || !is_name_byte(at.checked_sub(1));
        let ends_alone = |end: usize| !is_name_byte(Some(end + usize::from(byte_at(Some(end)) == b'.')));
        let found = text
            .find_iter(path)
            .take_while(|_| path.len() > 1)
            .filter(|at| starts_alone(*at) && ends_alone(at + path.len()));
        spans.extend(found.map(|at| (at..at + path.len(), label.to_owned())));
    }
    if let Some(port) = places.port {
        spans.extend(number_spans(text, &port.to_string(), "port"));
    }
    spans
}

/// Where `digits` stand in `text` with no other digit beside them.
fn number_spans(text: &[u8], digits: &str, label: &str) -> Vec<(Range<usize>, String)> {
    let is_digit = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_digit);
    let alone = text.find_iter(digits).filter(|at| !is_digit(at.checked_sub(1)) && !is_digit(Some(at + digits.len())));
    alone.map(|at| (at..at + digits.len(), label.to_owned())).collect()
}

/// `text` with labels in place of the spans. Overlapping spans become one, under the labels of the tester's masks
/// among them, or else of the first and longest.
fn labelled(text: &[u8], spans: &mut [Span]) -> Masked {
    spans.sort_by_key(|span| (span.range.start, std::cmp::Reverse(span.range.end)));
    let mut masked = Vec::with_capacity(text.len());
    let mut stamps = Vec::new();
    let mut copied = 0;
    let mut spans = spans.iter().peekable();
    while let Some(first) = spans.next() {
        masked.extend_from_slice(&text[copied..first.range.start]);
        copied = first.range.end;
        let mut labels: BTreeSet<&str> = first.is_testers.then_some(first.label.as_str()).into_iter().collect();
        while let Some(span) = spans.next_if(|span| span.range.start < copied) {
            copied = copied.max(span.range.end);
            labels.extend(span.is_testers.then_some(span.label.as_str()));
        }
        let reading = first.reading.clone().filter(|_| labels.is_empty());
        // A mask with an empty name leaves nothing.
        if labels.remove("") && labels.is_empty() {
            continue;
        }
        let label = if labels.is_empty() { first.label.clone() } else { Vec::from_iter(labels).join(" + ") };
        masked.extend(["‹", &label].concat().bytes());
        stamps.extend(reading.map(|reading| Stamp { label_end: masked.len(), reading }));
        masked.extend("›".bytes());
    }
    masked.extend_from_slice(&text[copied..]);
    Masked { text: masked, stamps, ..Masked::default() }
}

/// The masked text of `sample`, in which whatever the rules excuse reads as it does in `reference`.
pub(super) fn conformed(reference: &Masked, sample: Masked, tolerances: &[&Tolerance], secrets: &Secrets) -> Vec<u8> {
    if reference.text == sample.text {
        return sample.text;
    }
    if reference.literal == sample.literal {
        return reference.text.clone();
    }
    let has_own_masks = reference.text != reference.literal || sample.text != sample.literal;
    if !has_own_masks && tolerances.is_empty() {
        return sample.text;
    }
    let (old, old_literal, new_literal) = (lines(&reference.text), lines(&reference.literal), lines(&sample.literal));
    let mut new: Vec<std::borrow::Cow<[u8]>> = sample.text.lines_with_terminator().map(Into::into).collect();
    let blocks = if old.len() == new.len() {
        vec![(0..old.len(), 0..new.len())]
    } else {
        changed_blocks(&old, &lines(&sample.text)).0
    };
    for (at, with) in blocks.into_iter().flat_map(|(removed, added)| removed.zip(added)) {
        if old_literal.get(at).is_some_and(|literal| new_literal.get(with) == Some(literal)) {
            new[with] = old[at].into();
        } else if !tolerances.is_empty() && old[at] != &*new[with] {
            let excused = within_tolerance(&secrets.reveal(old[at]), &secrets.reveal(&new[with]), tolerances);
            let is_whole = excused == *secrets.reveal(old[at]);
            new[with] =
                if is_whole { old[at].into() } else { within_tolerance(old[at], &new[with], tolerances).into() };
        }
    }
    new.concat()
}

/// `new` with each number that is close enough to its counterpart in `old` replaced by that.
pub(super) fn within_tolerance(old: &[u8], new: &[u8], tolerances: &[&Tolerance]) -> Vec<u8> {
    let cut = |line| slices(line, &tokens(line).collect::<Vec<_>>());
    let (old_tokens, new_tokens) = (cut(old), cut(new));
    if old_tokens.len() != new_tokens.len() {
        return new.to_vec();
    }
    let is_close = |old, new| {
        number(old).zip(number(new)).is_some_and(|(old, new)| tolerances.iter().any(|rule| rule.allows(old, new)))
    };
    old_tokens
        .into_iter()
        .zip(new_tokens)
        .flat_map(|(old, new)| if is_close(old, new) { old } else { new })
        .copied()
        .collect()
}
