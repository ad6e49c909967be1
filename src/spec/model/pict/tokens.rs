//! The words of PICT's constraints.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// `[name]`.
    Option(String),
    /// `"text"`.
    Text(String),
    /// `IsNegative(name)`, in which the name may be empty.
    IsNegative(String),
    IsPositive(String),
    /// A keyword, a number or a sign, in capitals.
    Word(String),
}

/// The tokens of `text` from `offset` on, each with its place.
pub(super) fn tokens(text: &str, offset: usize) -> Vec<(Token, Range<usize>)> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"#.*",
            r"\[(?<option>(?:\\.|[^\]\\\n])*)\]",
            r#""(?<text>(?:\\.|[^"\\\n])*)""#,
            r"(?i:IsNegative)\s*\((?<negative>[^)\n]*)\)",
            r"(?i:IsPositive)\s*\((?<positive>[^)\n]*)\)",
            r"(?<word>[\w.+-]+|<>|<=|>=|\S)",
        ];
        Regex::new(&forms.join("|")).expect("a valid regex")
    });
    let token = |found: regex::Captures| {
        let group = |name| found.name(name).map(|group| group.as_str());
        let token = if let Some(name) = group("option") {
            Token::Option(unescaped(name.trim()))
        } else if let Some(text) = group("text") {
            Token::Text(unescaped(text))
        } else if let Some(name) = group("negative") {
            Token::IsNegative(name.trim().to_owned())
        } else if let Some(name) = group("positive") {
            Token::IsPositive(name.trim().to_owned())
        } else {
            Token::Word(group("word")?.to_uppercase())
        };
        Some((token, offset + found.get_match().start()..offset + found.get_match().end()))
    };
    TOKEN.captures_iter(&text[offset..]).filter_map(token).collect()
}

fn unescaped(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\\([\\"\]])"#).expect("a valid regex"));
    ESCAPE.replace_all(text, "$1").into_owned()
}
