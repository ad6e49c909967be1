//! The tokens of C and C++, as the preprocessor sees them. The grammar takes a macro's body for one piece of text,
//! comments and all, so whether anything changed is decided here.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::Token;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?xs-u)
        /\*.*?\*/ | //(?:\\\r?\n|[^\n])* | \\\r?\n | \n
        | (?:u8|[uUL])?R"[^\s()\\"]{0,16}\(
        | (?:u8|[uUL])?(?:"(?:\\\r\n|\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*')
        | \.?\d(?:[eEpP][+-]|'\w|[\w.])* | [\w$\x80-\xff]+
        | \.\.\. | <=> | <<=? | >>=? | ->\*? | \+\+ | -- | && | \|\| | \#\# | :: | [-+*/%&|^<>=!]= | \S"#;
    Regex::new(pattern).expect("a valid regex")
});

/// The tokens, and the text with its comments blanked. The line end that closes a directive is a token.
pub(super) fn lex(text: &[u8]) -> (Vec<Token<'_>>, Vec<u8>) {
    let (mut tokens, mut blanked) = (Vec::<Token>::new(), text.to_vec());
    let (mut offset, mut line, mut is_in_directive) = (0, 1, false);
    while let Some(found) = TOKEN.find_at(text, offset) {
        let start = found.start();
        offset = raw_string_end(found.as_bytes(), text, found.end()).unwrap_or(found.end());
        let mut token = Token { text: &text[start..offset], start, line };
        line += token.text.iter().filter(|byte| **byte == b'\n').count() as u32;
        match token.text {
            [b'/', b'*' | b'/', ..] => blanked[start..offset].fill(b' '),
            [b'\\', .., b'\n'] => {}
            b"\n" if std::mem::take(&mut is_in_directive) => {
                // The grammar takes the next line for the body of a macro that has only blanks after its name.
                let directive = tokens.iter().rev().take_while(|token| !token.is("#")).last();
                if directive.is_some_and(|word| word.is("define")) && blanked[..start].ends_with(b"  ") {
                    blanked[start - 1] = b'0';
                }
                tokens.push(token);
            }
            b"\n" => {}
            _ => {
                // The one place where a space means something: `#define F (x)` takes no parameters.
                if let [.., hash, define, name] = tokens[..]
                    && hash.is("#")
                    && define.is("define")
                    && token.is("(")
                    && name.start + name.text.len() < start
                {
                    token.text = b" (";
                }
                is_in_directive |= token.is("#");
                tokens.push(token);
            }
        }
    }
    blanked.push(b'\n');
    tokens.extend(is_in_directive.then_some(Token { text: b"\n", start: text.len(), line }));
    (tokens, blanked)
}

/// Where the raw string ends, if `opening` starts one.
fn raw_string_end(opening: &[u8], text: &[u8], from: usize) -> Option<usize> {
    let (_, delimiter) = opening.strip_suffix(b"(").filter(|it| !it.starts_with(b"/"))?.split_once_str("\"")?;
    let closing = [b")", delimiter, b"\""].concat();
    text[from..].find(&closing).map(|at| from + at + closing.len())
}
