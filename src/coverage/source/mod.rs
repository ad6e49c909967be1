//! A source file as a list of items, each with what it defines, what it mentions, and a hash that ignores comments
//! and layout.

mod c;
mod c_specifiers;
mod c_tokens;
mod rust;
mod rust_docs;

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use bstr::ByteSlice;
use tree_sitter::{Node, Parser, Tree};

pub use self::c_specifiers::Expansions;
use crate::model::Hash;

/// What an item mentions if its meaning depends on the line where it stands.
pub const LINE: &str = "__LINE__";
/// What an item mentions if it turns its arguments into text, spaces and all.
pub const STRINGIFY: &str = "stringify";
/// What an item defines if everything in its file depends on it.
pub const WHOLE_FILE: &str = "*";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
    Rust,
}

impl Language {
    /// `headers` is the language of `.h` files.
    pub fn of(path: &str, headers: Self) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "c" => Some(Self::C),
            "h" => Some(headers),
            "cc" | "cpp" | "cxx" | "C" | "hh" | "hpp" | "hxx" | "ipp" | "tcc" => Some(Self::Cpp),
            "rs" => Some(Self::Rust),
            _ => None,
        }
    }

    pub fn items(self, text: &[u8]) -> Vec<Item> {
        // A byte-order mark would be a part of the first word, which would then lie in no item.
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        if self == Self::Rust { rust::items(text) } else { c::items(text, self) }
    }

    fn parse(self, text: &[u8]) -> Tree {
        let grammar = match self {
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).expect("the grammars suit the library");
        parser.parse(text, None).expect("a parser with a language and no time limit gives a tree")
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Coverage tells who runs it.
    Function {
        /// The names whose meaning can change if it comes or goes.
        rivals: Vec<String>,
        /// Of what decides which calls go to it. With another heading, one function has gone and another has come.
        heading: Hash,
        signature: Signature,
    },
    Variable,
    /// A type or a prototype.
    Declaration,
    /// `pastes` are the fixed parts of the names that it forms with `##`, if it forms any.
    Macro {
        pastes: Option<Vec<Paste>>,
        /// In C and C++, the tokens after its name.
        body: Vec<String>,
    },
    /// An `#include` of the file with this name, or of one that a macro names.
    Include(Option<String>),
    /// A `use` of these names.
    Import(Vec<String>),
    /// It bears on all of its file.
    Setting,
    /// Nothing can be said of what it bears on, for this reason.
    Opaque(&'static str),
}

/// The fixed part of the names that one `##` forms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Paste {
    Start(String),
    End(String),
    /// Where two parameters meet, it is empty, and so is in every name.
    Within(String),
}

impl Paste {
    pub fn fits(&self, name: &str) -> bool {
        match self {
            Self::Start(part) => name.starts_with(part),
            Self::End(part) => name.ends_with(part),
            Self::Within(part) => name.contains(part),
        }
    }
}

/// What other code can tell of a function without running it, as `sizeof`, `decltype` and type inference do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub hash: Hash,
    pub mentions: BTreeSet<String>,
    /// Code that uses the function mentions one of these.
    pub names: Vec<String>,
}

impl Signature {
    fn new(tokens: &[Token], surroundings: &[Token], names: Vec<String>) -> Self {
        let hash = hash_of(surroundings.iter().chain(tokens));
        Self { hash, mentions: tokens.iter().filter_map(Token::word).collect(), names }
    }
}

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: Kind,
    /// What to call it.
    pub name: String,
    /// The names that mean something else once it does. A function that only runs has none.
    pub defines: Vec<String>,
    /// Whether other compiled files cannot see those names.
    pub is_private: bool,
    pub parses: bool,
    /// The words before its types that were taken for macros, and hidden from the parser.
    pub specifiers: Vec<String>,
    pub mentions: BTreeSet<String>,
    /// Of its tokens, and of what surrounds it and bears on it.
    pub hash: Hash,
    /// Of the lines where its tokens stand.
    pub placement: Hash,
    /// Of which of its tokens touch.
    pub spacing: Hash,
    pub lines: RangeInclusive<u32>,
}

const DEFINES_ANYTHING: &str = "may define anything";
const DOES_NOT_PARSE: &str = "does not parse";
const RUNS_UNCALLED: &str = "can run without being called";

#[derive(Clone, Copy, Debug)]
struct Token<'a> {
    text: &'a [u8],
    start: usize,
    line: u32,
}

impl Token<'_> {
    fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    fn word(&self) -> Option<String> {
        let text = without_raw_mark(self.text);
        let is_word = text.iter().all(|byte| is_in_word(*byte));
        (is_word && !text.first()?.is_ascii_digit()).then(|| text.to_str_lossy().into_owned())
    }
}

/// In Rust, `r#name` is `name`.
fn without_raw_mark(word: &[u8]) -> &[u8] {
    word.strip_prefix(b"r#").unwrap_or(word)
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl Item {
    /// `surroundings` are the tokens of the conditions, namespaces and `impl` headings that it stands under.
    fn new(kind: Kind, name: String, tokens: &[Token], surroundings: &[Token]) -> Self {
        let all = || surroundings.iter().chain(tokens);
        let line = |token: Option<&Token>| token.map_or(0, |token| token.line);
        let touch = |two: &[Token]| two[0].start + two[0].text.len() == two[1].start;
        Self {
            kind,
            name,
            defines: Vec::new(),
            is_private: false,
            parses: true,
            specifiers: Vec::new(),
            mentions: all().filter_map(Token::word).collect(),
            hash: hash_of(all()),
            placement: Hash::of_value(&tokens.iter().map(|token| token.line).collect::<Vec<_>>()),
            spacing: Hash::of_value(&tokens.windows(2).map(touch).collect::<Vec<_>>()),
            lines: line(tokens.first())..=line(tokens.last()),
        }
    }

    pub fn is_function(&self) -> bool {
        matches!(self.kind, Kind::Function { .. })
    }

    pub fn heading(&self) -> Option<Hash> {
        if let Kind::Function { heading, .. } = self.kind { Some(heading) } else { None }
    }

    pub fn signature(&self) -> Option<&Signature> {
        if let Kind::Function { signature, .. } = &self.kind { Some(signature) } else { None }
    }

    pub fn mentions_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.mentions.contains(*name))
    }
}

fn hash_of<'a>(tokens: impl Iterator<Item = &'a Token<'a>>) -> Hash {
    Hash::of_value(&tokens.map(|token| token.text).collect::<Vec<_>>())
}

/// The indexes of the tokens that start within `bytes`.
fn within(tokens: &[Token], bytes: Range<usize>) -> Range<usize> {
    let index = |offset| tokens.partition_point(|token| token.start < offset);
    index(bytes.start)..index(bytes.end)
}

/// The tokens of `function` that stand before its body, less those that start at one of `parameter_names`.
fn before_body<'a>(function: Node, tokens: &[Token<'a>], parameter_names: &[usize]) -> Vec<Token<'a>> {
    let end = function.child_by_field_name("body").map_or(function.end_byte(), |body| body.start_byte());
    tokens.iter().filter(|token| token.start < end && !parameter_names.contains(&token.start)).copied().collect()
}

fn text_of(node: Node, text: &[u8]) -> String {
    without_raw_mark(&text[node.byte_range()]).to_str_lossy().into_owned()
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

/// Visits `node` and, wherever `visit` says so, what is below it, in the order of the text.
fn descend<'t>(node: Node<'t>, mut visit: impl FnMut(Node<'t>) -> bool) {
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        if visit(node) {
            pending.extend(children(node).into_iter().rev());
        }
    }
}
