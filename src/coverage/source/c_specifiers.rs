//! Macros that stand before a type in C, as in `API int open(void)`. The grammar does not know them, and a declaration
//! that does not parse could mean anything.

use std::collections::HashMap;

use super::{Item, Kind, Token};

/// What the parser is shown in their place.
const STAND_IN: &[u8] = b"const";
/// The keywords that could be taken for one. Those that are shorter than the stand-in cannot.
const KEYWORDS: &str = "const volatile static extern inline register typedef struct union signed unsigned short float \
                        double return sizeof while switch typeof constexpr thread_local _Thread_local _Noreturn _Atomic \
                        _Complex __inline __inline__ __extension__ __thread";
/// These neither define anything, nor make a function run uncalled or leave no coverage.
const HARMLESS: &str = "( ) extern static inline __inline __inline__ const _Noreturn __attribute__ __declspec dllexport \
                        dllimport visibility noreturn __noreturn__ noinline unused __unused__ cold hot";
/// Macros may name each other in a ring.
const DEEPEST: usize = 8;

fn is_among(token: &[u8], words: &str) -> bool {
    words.split(' ').any(|word| word.as_bytes() == token)
}

/// Replaces them in `text`, which keeps its length. Gives where they start, in order.
pub(super) fn hide(tokens: &[Token], text: &mut [u8]) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut begins_declaration = true;
    for (index, token) in tokens.iter().enumerate() {
        let may_be_macro = token.text.len() >= STAND_IN.len() && token.word().is_some();
        if begins_declaration && may_be_macro && !is_among(token.text, KEYWORDS) && declares(&tokens[index + 1..]) {
            let place = &mut text[token.start..token.start + token.text.len()];
            place.fill(b' ');
            place[..STAND_IN.len()].copy_from_slice(STAND_IN);
            starts.push(token.start);
        } else {
            let is_storage = begins_declaration && is_among(token.text, "static extern inline");
            begins_declaration = is_storage || is_among(token.text, "; { } \n");
        }
    }
    starts
}

/// Whether `tokens` start with a type and then a declarator, so that the word before them is not the type.
fn declares(tokens: &[Token]) -> bool {
    let qualifiers = tokens.iter().take_while(|token| is_among(token.text, "const volatile")).count();
    match &tokens[qualifiers..] {
        [first, ..] if first.word().is_none() => false,
        [_, next, ..] if next.is("*") || next.word().is_some() => true,
        // As in `int (name) (void)`.
        [_, open, _, close, list, ..] => open.is("(") && close.is(")") && list.is("("),
        _ => false,
    }
}

/// What the macros of a program expand to, in every definition that it has of them.
pub struct Expansions<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Expansions<'a> {
    pub fn of(items: impl Iterator<Item = &'a Item>) -> Self {
        let mut expansions = HashMap::<_, Vec<_>>::new();
        for item in items {
            if let Kind::Macro { body, .. } = &item.kind {
                expansions.entry(item.name.as_str()).or_default().extend(body.iter().map(String::as_str));
            }
        }
        Self(expansions)
    }

    /// Whether `item` means what it was read as, with its specifiers hidden.
    pub fn explain(&self, item: &Item) -> bool {
        item.specifiers.iter().all(|name| self.is_harmless(name, 0))
    }

    fn is_harmless(&self, name: &str, depth: usize) -> bool {
        let Some(body) = self.0.get(name).filter(|_| depth < DEEPEST) else { return false };
        let is_plain = |token: &str| token.starts_with('"') || is_among(token.as_bytes(), HARMLESS);
        body.iter().all(|token| is_plain(token) || self.is_harmless(token, depth + 1))
    }
}
