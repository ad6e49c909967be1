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
    /// A keyword, a number or a sign, in capitals.
    Word(String),
}

/// The tokens of `text` from `offset` on, each with its place.
pub(super) fn tokens(text: &str, offset: usize) -> Vec<(Token, Range<usize>)> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"#.*|\[((?:\\.|[^\]\\\n])*)\]|"((?:\\.|[^"\\\n])*)"|([\w.+-]+|<>|<=|>=|\S)"#)
            .expect("a valid regex")
    });
    let token = |found: regex::Captures| {
        let token = match (found.get(1), found.get(2)) {
            (Some(name), _) => Token::Option(unescaped(name.as_str().trim())),
            (_, Some(text)) => Token::Text(unescaped(text.as_str())),
            _ => Token::Word(found.get(3)?.as_str().to_uppercase()),
        };
        Some((token, offset + found.get_match().start()..offset + found.get_match().end()))
    };
    TOKEN.captures_iter(&text[offset..]).filter_map(token).collect()
}

fn unescaped(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\\([\\"\]])"#).expect("a valid regex"));
    ESCAPE.replace_all(text, "$1").into_owned()
}
