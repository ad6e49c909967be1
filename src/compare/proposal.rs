//! Rules that would hide some noise, as TOML for `gristmill.toml`. Nothing here adopts one.

use std::ops::Range;

use bstr::ByteSlice;
use regex::bytes::RegexBuilder;
use toml_edit::Value;

use super::Part;
use super::edits::Form;
use super::mask::{Site, matches};
use super::noise::{Judgement, Kinds};
use super::render::INPUT_MARK;
use crate::model::Observation;

/// More masks than this for one part would hide too much to be a help.
const MOST_PROPOSALS: usize = 8;

pub(super) fn proposals(form: Form, reference: &[u8], judgement: &Judgement, site: Site) -> Vec<String> {
    if judgement.is_shuffled {
        return scope(site).map(|scope| format!("[[unordered]]\n{scope}")).into_iter().collect();
    }
    // With little around it, a mask can also fit text that is steady, and a regression could hide there.
    let hides_only_noise = |pattern: &str| {
        let is_noise =
            |at: Range<usize>| judgement.places.iter().any(|it| it.range.start < at.end && at.start < it.range.end);
        let pattern = RegexBuilder::new(pattern).multi_line(true).build();
        pattern.is_ok_and(|pattern| matches(&pattern, reference).all(is_noise))
    };
    let mut after = 0;
    let mut proposals = Vec::new();
    for (index, place) in judgement.places.iter().enumerate() {
        let before = judgement.places.get(index + 1).map_or(reference.len(), |next| next.range.start);
        let Range { start, end } = place.range;
        let proposal = match form {
            Form::Binary => {
                let is_file = matches!(site, Site::File(_) | Site::View(_));
                scope(site)
                    .filter(|_| is_file && start < end)
                    .map(|scope| format!("[[mask]]\nbytes = [{start}, {end}]\n{scope}"))
            }
            Form::Text => text_mask(reference, after..before, start..end, place.kinds, site)
                .filter(|mask| hides_only_noise(&mask.pattern))
                .map(|mask| mask.toml),
        };
        proposals.extend(proposal.filter(|proposal| !proposals.contains(proposal)));
        if proposals.len() > MOST_PROPOSALS {
            return Vec::new();
        }
        after = end;
    }
    proposals
}

/// A mask that hides the bytes `old_range` of a section's old text and also `new_value`, and others of their shape
/// in the same surroundings.
pub fn mask_for(
    observation: &Observation,
    part: &Part,
    old: &[u8],
    old_range: Range<usize>,
    new_value: &[u8],
) -> Option<String> {
    let kinds = Kinds::of_all(&[&old[old_range.clone()], new_value]);
    text_mask(old, 0..old.len(), old_range, kinds, Site::of(observation, part)).map(|mask| mask.toml)
}

struct TextMask {
    pattern: String,
    toml: String,
}

/// A mask for `place`, which takes its surroundings from the steady bytes `within`.
fn text_mask(text: &[u8], within: Range<usize>, place: Range<usize>, kinds: Kinds, site: Site) -> Option<TextMask> {
    const BEFORE: usize = 24;
    const AFTER: usize = 12;
    // Surroundings end at the line's end, and at labels, which the subject never printed.
    let is_edge = |character: char| ['\n', '‹', '›', char::REPLACEMENT_CHARACTER].contains(&character);
    let is_cut = |character: &char| is_edge(*character) || character.is_control();
    let mut before: Vec<char> =
        text[within.start..place.start].chars().rev().take_while(|it| !is_cut(it)).take(BEFORE).collect();
    before.reverse();
    let before = String::from_iter(before);
    let after: String = text[place.end..within.end].chars().take_while(|it| !is_cut(it)).take(AFTER).collect();
    let head = &text[..place.start - before.len()];
    if head.ends_with_str(INPUT_MARK.trim_end()) && head.lines().next_back() == Some(INPUT_MARK.trim_end().as_bytes()) {
        return None;
    }
    let start = if head.is_empty() || head.ends_with(b"\n") { "^" } else { "" };
    let end = if text.get(place.end + after.len()) == Some(&b'\n') { "$" } else { "" };
    let pattern =
        format!("{start}{}(?<mask>{}){}{end}", regex::escape(&before), kinds.pattern()?, regex::escape(&after));

    // With words around it, a mask is particular enough to serve every grain.
    let has_words = before.chars().chain(after.chars()).filter(|it| it.is_alphabetic()).count() >= 4;
    let scope = if has_words && !matches!(site, Site::File(_) | Site::View(_)) { String::new() } else { scope(site)? };
    let quoted = if pattern.contains('\'') { Value::from(&pattern).to_string() } else { format!("'{pattern}'") };
    Some(TextMask { toml: format!("[[mask]]\npattern = {quoted}\n{scope}"), pattern })
}

fn scope(site: Site) -> Option<String> {
    let (key, name) = match site {
        Site::Grain(name) | Site::ServerLog(name) => ("grains", name.to_owned()),
        Site::File(file) => ("files", String::try_from(file.label()).ok().filter(|label| !label.contains('‹'))?),
        Site::View(name) => ("files", name.to_owned()),
        Site::Elsewhere => return None,
    };
    let anchor = if name.contains('/') { "" } else { "/" };
    Some(format!("{key} = [{}]\n", Value::from(format!("{anchor}{}", globset::escape(&name)))))
}
