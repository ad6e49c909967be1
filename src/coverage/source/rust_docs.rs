//! Which macros get to read a Rust item's attributes and doc comments. One may turn them into code, as a derive for a
//! command line's help does.

use tree_sitter::Node;

use super::{Token, descend};

const PLAIN_DERIVES: &[&str] =
    &["Clone", "Copy", "Debug", "Default", "PartialEq", "Eq", "PartialOrd", "Ord", "Hash", "Serialize", "Deserialize"];

/// The compiler's attributes, and well-known ones that neither read doc comments nor register anything.
const PLAIN_ATTRIBUTES: &[&str] = &[
    "allow",
    "async_trait",
    "automatically_derived",
    "bench",
    "cfg",
    "clippy",
    "cold",
    "default",
    "deny",
    "deprecated",
    "diagnostic",
    "doc",
    "expect",
    "forbid",
    "ignore",
    "inline",
    "macro_export",
    "macro_use",
    "must_use",
    "non_exhaustive",
    "path",
    "repr",
    "rustfmt",
    "serde",
    "should_panic",
    "target_feature",
    "test",
    "tokio",
    "tracing",
    "track_caller",
    "warn",
];

/// Each can do more than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reader {
    Nobody,
    /// What it makes is reached through the item.
    Derive,
    /// It may make items of any name, or enter this one in a table.
    AttributeMacro,
}

/// The mightiest reader among the attributes in `tokens`.
pub(super) fn reader(tokens: &[Token]) -> Reader {
    let mut mightiest = Reader::Nobody;
    let mut has_derive = false;
    for attribute in attributes(tokens) {
        let mut words = attribute.iter().filter_map(Token::word);
        let name = words.next().unwrap_or_default();
        let reader = if name == "derive" {
            has_derive = true;
            if words.all(|word| is_plain_derive(&word)) { Reader::Nobody } else { Reader::Derive }
        } else if PLAIN_ATTRIBUTES.contains(&name.as_str()) {
            Reader::Nobody
        } else if has_derive {
            // After a derive, it is most likely one of that derive's settings.
            Reader::Derive
        } else {
            Reader::AttributeMacro
        };
        mightiest = mightiest.max(reader);
    }
    mightiest
}

fn is_plain_derive(word: &str) -> bool {
    word == "serde" || PLAIN_DERIVES.contains(&word)
}

/// What stands in each `#[…]`. A `cfg_attr` gives the attributes that it may apply.
fn attributes<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let openings = tokens.windows(2).enumerate().filter(|(_, two)| two[0].is("#") && two[1].is("["));
    let mut pending: Vec<_> = openings.flat_map(|(index, _)| list(&tokens[index + 2..])).collect();
    pending.reverse();
    let mut found = Vec::new();
    while let Some(attribute) = pending.pop() {
        match attribute {
            [name, _, arguments @ ..] if name.is("cfg_attr") => {
                pending.extend(list(arguments).into_iter().skip(1).rev());
            }
            _ => found.push(attribute),
        }
    }
    found
}

/// What stands between the commas, up to the bracket that closes the list.
fn list<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            b"(" | b"[" | b"{" => depth += 1,
            b")" | b"]" | b"}" => depth -= 1,
            _ => {}
        }
        if depth < 0 || depth == 0 && token.is(",") {
            parts.push(&tokens[start..index]);
            start = index + 1;
        }
        if depth < 0 {
            break;
        }
    }
    parts.retain(|part| !part.is_empty());
    parts
}

/// Where the doc comments start that are not handed to a macro as its arguments. Those that are count as code.
pub(super) fn free_docs(root: Node) -> Vec<usize> {
    let mut starts = Vec::new();
    descend(root, |node| {
        if is_doc(node) {
            starts.push(node.start_byte());
        }
        node.kind() != "token_tree"
    });
    starts
}

pub(super) fn is_doc(node: Node) -> bool {
    node.kind().ends_with("_comment") && ["outer", "inner"].iter().any(|it| node.child_by_field_name(it).is_some())
}
