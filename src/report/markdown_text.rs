//! Putting any text into Markdown so that it stays text: no markup, HTML, mention or link comes of it.

use itertools::Itertools;

use super::groups::is_web_link;
use crate::model::text::{one_line, visible};

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|character| character != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

pub(super) fn code(text: &str) -> String {
    let text = if text.is_empty() { visible(" ") } else { one_line(text) };
    let fence = fence(&text, 1);
    // A span loses one space at each end, if it has one at both.
    let has_spaces = text.starts_with(' ') && text.ends_with(' ') && !text.trim().is_empty();
    let pad = if text.starts_with('`') || text.ends_with('`') || has_spaces { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

pub(super) fn fenced(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{text}\n{fence}")
}

/// A verdict's note or link.
pub(super) fn link_or_code(remark: &str) -> String {
    if is_web_link(remark) { format!("<{remark}>") } else { code(remark) }
}

/// As [`link_or_code`], but only the words that could be taken for markup stand in code spans. It must not start a line.
pub(super) fn link_or_prose(remark: &str) -> String {
    if is_web_link(remark) {
        return format!("<{remark}>");
    }
    let remark = one_line(remark);
    if remark.matches('`').count() % 2 == 1 {
        return code(&remark);
    }
    let mut prose = String::new();
    for (index, stretch) in remark.split('`').enumerate() {
        let is_code = index % 2 == 1;
        let shown = if is_code { code(stretch) } else { stretch.split(' ').map(word_or_code).join(" ") };
        // Two spans that touch would be read as one longer fence.
        if prose.ends_with('`') && shown.starts_with('`') {
            prose.push(' ');
        }
        prose.push_str(&shown);
    }
    prose
}

fn word_or_code(word: &str) -> String {
    let core = word.trim_start_matches(['(', '"']).trim_end_matches(['.', ',', ';', ':', '?', '!', ')', '"']);
    let is_plain = core.chars().all(|character| character.is_alphanumeric() || "-'.,%=+→".contains(character));
    let is_linked = ["www.", "gh-"].iter().any(|start| core.to_lowercase().contains(start));
    if is_plain && !is_linked { word.to_owned() } else { word.replacen(core, &code(core), 1) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backticks_cannot_end_a_span_or_a_block() {
        assert_eq!(code("`a` <b>\n# c"), "`` `a` <b> · # c ``");
        assert_eq!(fenced("diff", "````\nx"), "`````diff\n````\nx\n`````");
    }

    #[test]
    fn a_note_reads_as_prose_and_makes_no_markup() {
        assert_eq!(link_or_prose("Now `a b` is 5% faster (it's new)."), "Now `a b` is 5% faster (it's new).");
        assert_eq!(
            link_or_prose("Ask @all, see #7 or www.example.com: <b>[x](y)"),
            "Ask `@all`, see `#7` or `www.example.com`: `<b>[x](y`)"
        );
        assert_eq!(link_or_prose("@a`@b`@c"), "`@a` `@b` `@c`");
        assert_eq!(link_or_prose("one ` @all"), "``one ` @all``");
    }
}
