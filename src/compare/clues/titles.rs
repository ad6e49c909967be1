//! Saying in a few words what changed in a line. All that is quoted was printed, and a cut is marked.

use std::ops::Range;

use bstr::ByteSlice;

pub(super) use crate::compare::summary::excerpt;
use crate::compare::summary::first_change;
use crate::compare::tokens::{is_word, tokens};
use crate::model::{Pair, text};

/// An edit is widened to the spaces around it, if that takes no more bytes than this on either side.
const REACH: usize = 14;

/// `2.68 → 2.67`, for two lines that fit whole.
pub(super) fn of_short_lines(lines: Pair<&[u8]>) -> Option<String> {
    let shown = lines.map(|line| if line.trim_ascii().is_empty() { "(blank)".to_owned() } else { excerpt(line) });
    let is_whole = shown.iter().all(|line| !line.ends_with('…'));
    (is_whole && shown.old != shown.new).then(|| format!("{} → {}", shown.old, shown.new))
}

/// `Error → Sorry`, `added “Did you mean”`
pub(super) fn of_words(lines: Pair<&[u8]>, edit: &Pair<Range<usize>>) -> String {
    let changed = Pair::from_fn(|side| lines[side][edit[side].clone()].trim_ascii());
    let has_word = changed.iter().any(|text| tokens(text).any(|token| is_word(&text[token])));
    let starts_with_word = |text: &[u8]| tokens(text).next().is_some_and(|first| is_word(&text[first]));
    match [changed.old, changed.new] {
        [[], added] if has_word => format!("added “{}”", excerpt(added)),
        [removed, []] if has_word => format!("removed “{}”", excerpt(removed)),
        [old, new] if has_word && starts_with_word(old) && starts_with_word(new) && excerpt(old) != excerpt(new) => {
            format!("{} → {}", excerpt(old), excerpt(new))
        }
        _ => in_context(lines, edit),
    }
}

/// `built for $600 → $660`
pub(super) fn of_value(lines: Pair<&[u8]>, edit: &Pair<Range<usize>>) -> String {
    let field = widened(lines.old, &edit.old);
    let joined = &lines.old[field.start..edit.old.start.max(field.start)];
    let has_label = joined.windows(2).any(|letters| letters.iter().all(u8::is_ascii_alphabetic));
    let is_plain = |word: &&[u8]| !word.iter().any(u8::is_ascii_digit) && !word.contains_str("›");
    let before = lines.old[..field.start].fields().collect::<Vec<_>>();
    let is_whole_field = lines.old[..field.start].last().is_none_or(u8::is_ascii_whitespace);
    let wanted = if has_label { 0 } else { 2 };
    let mut words: Vec<_> =
        before.into_iter().rev().take(wanted).take_while(is_plain).filter(|_| is_whole_field).map(excerpt).collect();
    let is_brief = words.len() < wanted;
    words.reverse();
    words.push(in_context(lines, edit));
    let next =
        lines.old[field.end..].fields().next().filter(|word| is_brief && word.iter().all(u8::is_ascii_alphabetic));
    words.extend(next.map(excerpt));
    words.join(" ")
}

/// The edit with what is joined to it, such as the rest of a date.
pub(super) fn in_context(lines: Pair<&[u8]>, edit: &Pair<Range<usize>>) -> String {
    let shown = Pair::from_fn(|side| {
        let line = lines[side];
        let field = widened(line, &edit[side]);
        let is_cut = |byte: Option<&u8>| byte.is_some_and(|byte| !byte.is_ascii_whitespace());
        let start = if is_cut(line[..field.start].last()) { "…" } else { "" };
        let end = if is_cut(line.get(field.end)) { "…" } else { "" };
        let text = excerpt(line[field].trim_end_with(|character| matches!(character, '.' | ',' | '\n')));
        if text.is_empty() { "(nothing)".to_owned() } else { format!("{start}{text}{end}") }
    });
    if shown.old == shown.new {
        // Both were cut before they part.
        return first_change(&lines.old[edit.old.clone()], &lines.new[edit.new.clone()]);
    }
    format!("{} → {}", shown.old, shown.new)
}

/// As far as the spaces around `edit`, if they are near. A placeholder is never cut.
fn widened(line: &[u8], edit: &Range<usize>) -> Range<usize> {
    let changed = &line[edit.clone()];
    let mut start = edit.start + (changed.len() - changed.trim_ascii_start().len());
    let mut end = start + changed.trim_ascii().len();
    if let Some(opening) = line[..start].rfind("‹").filter(|opening| !line[*opening..start].contains_str("›")) {
        start = opening;
    }
    if line[start..end].rfind("‹") > line[start..end].rfind("›") {
        end += line[end..].find("›").map_or(0, |closing| closing + "›".len());
    }
    let is_solid = |byte: &&u8| !byte.is_ascii_whitespace();
    let before = line[..start].iter().rev().take(REACH + 1).take_while(is_solid).count();
    let after = line[end..].iter().take(REACH + 1).take_while(is_solid).count();
    let is_whole = |text: &[u8]| !text.contains_str("‹") && !text.contains_str("›");
    if before <= REACH && is_whole(&line[start - before..start]) {
        start -= before;
    }
    if after <= REACH && is_whole(&line[end..end + after]) {
        end += after;
    }
    start..end
}

/// `a, b, c and 4 more`
pub(super) fn listed(names: &[&[u8]]) -> String {
    text::listed(&names.iter().map(|name| excerpt(name)).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::emphasis;

    fn title(old: &str, new: &str) -> String {
        let (old_edit, new_edit) = emphasis(old.as_bytes(), new.as_bytes()).remove(0);
        of_value(Pair { old, new }.map(str::as_bytes), &Pair { old: old_edit, new: new_edit })
    }

    #[test]
    fn a_value_is_quoted_with_all_that_is_joined_to_it() {
        assert_eq!(title("due on 2023-02-29.\n", "due on 2023-03-01.\n"), "due on 2023-02-29 → 2023-03-01");
        assert_eq!(title("took ‹0.1 to 1›\n", "took ‹10 to 1›\n"), "took ‹0.1 to 1› → ‹10 to 1›");
        let long = |number: u8| format!("[1000,2000,3000,4000,{number},5000,6000,7000,8000]\n");
        assert_eq!(title(&long(1), &long(2)), "…1… → …2…");
    }
}
