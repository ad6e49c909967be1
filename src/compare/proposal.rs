//! Rules that would hide some noise or some changes, as TOML for `gristmill.toml`. Nothing here adopts one.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use itertools::Itertools;
use regex::bytes::RegexBuilder;
use toml_edit::{Array, Value};

use super::edits::Form;
use super::mask::{Site, matches};
use super::noise::{Judgement, Kinds, Place};
use super::render::INPUT_MARK;
use super::{Area, Part};
use crate::model::{Observation, Rectangle};

/// More masks than this for one part would hide too much to be a help.
const MOST_PROPOSALS: usize = 8;
/// With so many letters around it, a mask is particular enough to serve every grain.
const TELLING_LETTERS: usize = 4;

/// One rule that would hide some noise.
#[derive(Clone, Debug, PartialEq)]
pub enum ProposedRule {
    /// A mask over text, which may be joined with those of other tests.
    Spot(Spot),
    /// A mask over cells of a screen, which may be joined with those that it adjoins.
    Cells(ProposedCells),
    Other(String),
}

impl ProposedRule {
    pub fn toml(&self) -> String {
        match self {
            Self::Spot(spot) => mask_over(std::slice::from_ref(spot)).unwrap_or_default(),
            Self::Cells(cells) => cells.toml(),
            Self::Other(toml) => toml.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ProposedCells {
    area: Area,
    /// None for every screen.
    scopes: Option<BTreeSet<Scope>>,
}

impl ProposedCells {
    /// `area` on the screen that is `part` of `observation`.
    pub fn of_change(observation: &Observation, part: &Part, area: Area) -> Self {
        Self::new(area, Site::of(observation, part))
    }

    pub(super) fn new(area: Area, site: Site) -> Self {
        Self { area, scopes: Scope::of(site).map(|scope| BTreeSet::from([scope])) }
    }

    /// Grows over `other`, if the two adjoin and are of the same reach.
    pub fn take_in(&mut self, other: &Self) -> bool {
        if !self.area.adjoins(&other.area) || self.scopes.is_some() != other.scopes.is_some() {
            return false;
        }
        self.area = self.area.joined(&other.area);
        if let Some(scopes) = &mut self.scopes {
            scopes.extend(other.scopes.iter().flatten().cloned());
        }
        true
    }

    pub fn toml(&self) -> String {
        let Rectangle { rows, columns } = self.area.rectangle();
        format!("[[mask]]\nrows = {rows}\ncolumns = {columns}\n{}", scope_lines(self.scopes.iter().flatten()))
    }
}

/// A value that a mask should hide, and what stands around it.
#[derive(Clone, Debug, PartialEq)]
pub struct Spot {
    before: Surrounding,
    after: Surrounding,
    kinds: Kinds,
    scope: Option<Scope>,
}

/// The steady text on one side of a value.
#[derive(Clone, Debug, PartialEq)]
struct Surrounding {
    text: String,
    reaches_line_end: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Scope {
    key: &'static str,
    glob: String,
}

pub(super) fn proposals(form: Form, reference: &[u8], judgement: &Judgement, site: Site) -> Vec<ProposedRule> {
    let scoped = |rule: &str| Some(ProposedRule::Other(format!("{rule}\n{}", scope_lines([&Scope::of(site)?]))));
    if judgement.is_shuffled {
        return scoped("[[unordered]]").into_iter().collect();
    }
    // With little around it, a mask can also fit text that is steady, and a regression could hide there.
    let hides_only_noise = |spot: &Spot| {
        let is_noise =
            |at: Range<usize>| judgement.places.iter().any(|it| it.range.start < at.end && at.start < it.range.end);
        let pattern = pattern_over(std::slice::from_ref(spot));
        let pattern = pattern.and_then(|pattern| RegexBuilder::new(&pattern).multi_line(true).build().ok());
        pattern.is_some_and(|pattern| matches(&pattern, reference).all(is_noise))
    };
    let places = if form == Form::Text { joined(reference, &judgement.places) } else { judgement.places.clone() };
    let mut after = 0;
    let mut proposals = Vec::new();
    for (index, place) in places.iter().enumerate() {
        let before = places.get(index + 1).map_or(reference.len(), |next| next.range.start);
        let Range { start, end } = place.range;
        let proposal = match form {
            Form::Binary if matches!(site, Site::File(_) | Site::View(_)) && start < end => {
                scoped(&format!("[[mask]]\nbytes = [{start}, {end}]"))
            }
            Form::Binary => None,
            Form::Text => {
                let spot = Spot::new(reference, after..before, start..end, place.kinds, site);
                spot.filter(hides_only_noise).map(ProposedRule::Spot)
            }
        };
        proposals.extend(proposal.filter(|proposal| !proposals.contains(proposal)));
        if proposals.len() > MOST_PROPOSALS {
            return Vec::new();
        }
        after = end;
    }
    proposals
}

/// Places with only a mark between them, as in a UUID, are one value.
fn joined(text: &[u8], places: &[Place]) -> Vec<Place> {
    let join = |last: Place, next: Place| match &text[last.range.end..next.range.start] {
        mark @ [b'-' | b':' | b'.' | b'/'] => Ok(Place {
            range: last.range.start..next.range.end,
            kinds: last.kinds.with(next.kinds).with(Kinds::of(mark)),
        }),
        _ => Err((last, next)),
    };
    places.iter().cloned().coalesce(join).collect()
}

impl Spot {
    /// The bytes `old_range` of a section's old text, which stand as `new_value` in the new one.
    pub fn of_change(
        observation: &Observation,
        part: &Part,
        old: &[u8],
        old_range: Range<usize>,
        new_value: &[u8],
    ) -> Option<Self> {
        if new_value.contains_str("‹") {
            return None;
        }
        let kinds = Kinds::of_all(&[&old[old_range.clone()], new_value]);
        Self::new(old, 0..old.len(), old_range, kinds, Site::of(observation, part))
    }

    /// It takes its surroundings from the steady bytes `within`. `None` if no mask could hide it.
    fn new(text: &[u8], within: Range<usize>, place: Range<usize>, kinds: Kinds, site: Site) -> Option<Self> {
        const BEFORE: usize = 24;
        const AFTER: usize = 12;
        // Surroundings end at the line's end, and at labels, which the subject never printed.
        let is_printed = |it: &char| !it.is_control() && !['‹', '›', char::REPLACEMENT_CHARACTER].contains(it);
        let last_mark = text[..place.end].rfind("‹");
        let is_in_label = last_mark.is_some_and(|at| at >= place.start || !text[at..place.start].contains_str("›"));
        if is_in_label || kinds.pattern().is_none() {
            return None;
        }
        let before = text[within.start..place.start].chars().rev().take_while(is_printed).take(BEFORE).collect_vec();
        let before: String = before.into_iter().rev().collect();
        let after: String = text[place.end..within.end].chars().take_while(is_printed).take(AFTER).collect();
        let head = &text[..place.start - before.len()];
        if head.lines().next_back() == Some(INPUT_MARK.trim_end().as_bytes()) && !head.ends_with(b"\n") {
            return None;
        }
        let spot = Self {
            before: Surrounding { reaches_line_end: head.is_empty() || head.ends_with(b"\n"), text: before },
            after: Surrounding { reaches_line_end: text.get(place.end + after.len()) == Some(&b'\n'), text: after },
            kinds,
            scope: Scope::of(site),
        };
        mask_over(std::slice::from_ref(&spot)).is_some().then_some(spot)
    }

    /// Spots that have the same one are the same place in other tests.
    pub fn likeness(&self) -> String {
        format!("{}\n{}", with_any_numbers(&self.before.text), with_any_numbers(&self.after.text))
    }

    fn needs_scope(&self) -> bool {
        let letters = self.before.text.chars().chain(self.after.text.chars()).filter(|it| it.is_alphabetic());
        letters.count() < TELLING_LETTERS || self.scope.as_ref().is_some_and(|scope| scope.key == FILES)
    }
}

/// The TOML of one mask that hides all of `spots`, and other values of their kinds in the same surroundings.
pub fn mask_over(spots: &[Spot]) -> Option<String> {
    let pattern = pattern_over(spots)?;
    let quoted = if pattern.contains('\'') { Value::from(&pattern).to_string() } else { format!("'{pattern}'") };
    let mut toml = format!("[[mask]]\npattern = {quoted}\n");
    if spots.iter().any(Spot::needs_scope) {
        toml += &scope_lines(spots.iter().map(|spot| spot.scope.as_ref()).collect::<Option<Vec<_>>>()?);
    }
    Some(toml)
}

fn pattern_over(spots: &[Spot]) -> Option<String> {
    let kinds = spots.iter().map(|spot| spot.kinds).reduce(Kinds::with)?;
    let before = any_of(spots.iter().map(|spot| &spot.before), |text| format!("^{text}"));
    let after = any_of(spots.iter().map(|spot| &spot.after), |text| format!("{text}$"));
    Some(format!("{before}(?<mask>{}){after}", kinds.widened().pattern()?))
}

/// A regex for each of `surroundings`. Where they differ, it is for any numbers in them.
fn any_of<'a>(surroundings: impl Iterator<Item = &'a Surrounding> + Clone, anchored: fn(&str) -> String) -> String {
    let is_one = surroundings.clone().map(|it| &it.text).all_equal();
    let regex = |surrounding: &Surrounding| {
        let text = &surrounding.text;
        // The hour beside a noisy second will not last.
        let has_time = text.as_bytes().windows(2).any(|pair| matches!(pair, [b'0'..=b'9', b':'] | [b':', b'0'..=b'9']));
        let text = with_any_padding(&if is_one && !has_time { regex::escape(text) } else { with_any_numbers(text) });
        if surrounding.reaches_line_end { anchored(&text) } else { text }
    };
    let choices: BTreeSet<_> = surroundings.map(regex).collect();
    if choices.len() == 1 { choices.into_iter().collect() } else { format!("(?:{})", choices.into_iter().join("|")) }
}

/// A column's padding gives way to a longer value.
fn with_any_padding(regex: &str) -> String {
    let runs = regex.as_bytes().chunk_by(|one, next| (*one == b' ') == (*next == b' '));
    runs.map(|run| if run.starts_with(b"  ") { " +".into() } else { run.to_str_lossy() }).collect()
}

/// A regex for `text`, with any number in place of each of its own.
fn with_any_numbers(text: &str) -> String {
    let runs = text.chars().chunk_by(char::is_ascii_digit);
    let piece = |(is_number, run): (bool, _)| {
        if is_number { r"\d+".to_owned() } else { regex::escape(&String::from_iter(run)) }
    };
    runs.into_iter().map(piece).collect()
}

const GRAINS: &str = "grains";
const FILES: &str = "files";

impl Scope {
    fn of(site: Site) -> Option<Self> {
        let (key, name) = match site {
            Site::Grain(name) | Site::ServerLog(name) => (GRAINS, name.to_owned()),
            Site::File(file) => (FILES, String::try_from(file.label()).ok().filter(|label| !label.contains('‹'))?),
            Site::View(name) => (FILES, name.to_owned()),
            Site::Elsewhere => return None,
        };
        let anchor = if name.contains('/') { "" } else { "/" };
        Some(Self { key, glob: format!("{anchor}{}", globset::escape(&name)) })
    }
}

fn scope_lines<'a>(scopes: impl IntoIterator<Item = &'a Scope>) -> String {
    let scopes: BTreeSet<_> = scopes.into_iter().collect();
    let lists = scopes.into_iter().chunk_by(|scope| scope.key);
    let line = |(key, scopes): (&str, _)| {
        format!("{key} = {}\n", Array::from_iter(Iterator::map(scopes, |it: &Scope| &it.glob)))
    };
    lists.into_iter().map(line).collect()
}
