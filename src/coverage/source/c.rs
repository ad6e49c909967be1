//! The items of a C or C++ file. Every token belongs to an item, or to the surroundings of some.

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::Node;

use super::c_specifiers::hide;
use super::c_tokens::lex;
use super::{
    DEFINES_ANYTHING, DOES_NOT_PARSE, Item, Kind, Language, Paste, RUNS_UNCALLED, STRINGIFY, Signature, Token,
    before_body, children, descend, hash_of, text_of, within,
};
use crate::model::Hash;

/// Past this, blocks within blocks are not looked into.
const DEEPEST: usize = 64;
/// The language or its library calls functions of these names where the project's code does not name them.
const CALLED_UNNAMED: [&str; 4] = ["begin", "end", "get", "swap"];

pub(super) fn items(text: &[u8], language: Language) -> Vec<Item> {
    let (tokens, mut blanked) = lex(text);
    let specifiers = if language == Language::C { hide(&tokens, &mut blanked) } else { Vec::new() };
    let tree = language.parse(&blanked);
    let mut file = File { text: &blanked, tokens: &tokens, specifiers, language, items: Vec::new() };
    file.block(tree.root_node(), &[], 0);
    tie_to_earlier_directives(&mut file.items);
    file.items
}

struct File<'a> {
    text: &'a [u8],
    tokens: &'a [Token<'a>],
    /// Where the macros start that were hidden from the parser.
    specifiers: Vec<usize>,
    language: Language,
    items: Vec<Item>,
}

impl<'a> File<'a> {
    fn tokens_in(&self, bytes: Range<usize>) -> &'a [Token<'a>] {
        &self.tokens[within(self.tokens, bytes)]
    }

    /// The file, a conditional, a namespace or an `extern "C"`.
    fn block(&mut self, node: Node, surroundings: &[Token<'a>], depth: usize) {
        let (mut surroundings, mut read_to) = (surroundings.to_vec(), node.start_byte());
        let heading = ["name", "condition", "value"].map(|field| node.child_by_field_name(field));
        let is_item = |child: &Node| child.is_named() && child.kind() != "comment" && !heading.contains(&Some(*child));
        for child in children(node).into_iter().filter(is_item) {
            let between = self.tokens_in(read_to..child.start_byte());
            surroundings.extend(between.iter().filter(|token| !token.is(";") && !token.is("\n")));
            read_to = child.end_byte();
            let kind = child.kind();
            let is_block = ["preproc_if", "preproc_el"].iter().any(|start| kind.starts_with(start))
                || matches!(kind, "namespace_definition" | "linkage_specification" | "declaration_list");
            if is_block && depth < DEEPEST {
                self.block(child, &surroundings, depth + 1);
            } else if kind.starts_with("preproc_") && !is_block {
                self.directive(child, &surroundings);
            } else {
                self.code(child, &surroundings);
            }
        }
        let rest = self.tokens_in(read_to..node.end_byte());
        let is_closing = |token: &Token| ["#", "endif", "else", "\n", "}", "{", ";"].iter().any(|it| token.is(it));
        if read_to > node.start_byte() && !rest.iter().all(is_closing) {
            self.items.push(Item::new(Kind::Opaque(DOES_NOT_PARSE), String::new(), rest, &surroundings));
        }
    }

    fn directive(&mut self, node: Node, surroundings: &[Token]) {
        let tokens = self.tokens_in(node.byte_range());
        let name = tokens.get(2).and_then(Token::word).unwrap_or_default();
        let is_one_line = tokens.iter().rev().skip(1).all(|token| !token.is("\n"));
        let kind = match tokens.get(1).map_or(&b""[..], |token| token.text) {
            _ if !is_one_line => Kind::Opaque(DOES_NOT_PARSE),
            b"define" | b"undef" => Kind::Macro { pastes: pastes(tokens), body: macro_body(tokens) },
            b"include" | b"include_next" => Kind::Include(included(&tokens[2..])),
            _ => Kind::Setting,
        };
        let mut item = Item::new(kind, name, tokens, surroundings);
        item.defines.extend(matches!(item.kind, Kind::Macro { .. }).then(|| item.name.clone()));
        item.mentions.extend(tokens.iter().skip(1).any(|token| token.is("#")).then(|| STRINGIFY.to_owned()));
        self.items.push(Item { is_private: true, ..item });
    }

    fn code(&mut self, node: Node, surroundings: &[Token]) {
        let tokens = self.tokens_in(node.byte_range());
        if tokens.iter().all(|token| token.is(";")) {
            return;
        }
        let mut inner = node;
        while let Some(last) = children(inner).pop().filter(|_| inner.kind() == "template_declaration") {
            let before_semicolon = last.prev_named_sibling().filter(|_| !last.is_named());
            inner = before_semicolon.unwrap_or(last);
        }
        let mut item = match inner.kind() {
            "function_definition" => self.function(inner, tokens, surroundings),
            _ => self.declaration(inner, tokens, surroundings),
        };
        let hidden = tokens.iter().filter(|token| self.specifiers.binary_search(&token.start).is_ok());
        item.specifiers = hidden.filter_map(Token::word).collect();
        let is_table = self.language == Language::C && is_one_table(tokens);
        let has_sure_bounds = !node.has_error() || item.is_function() && closes_at_its_end(tokens);
        // Of a body or a table only the tokens are needed, and macros often keep them from parsing.
        item.parses = !node.has_error() || (has_sure_bounds || is_table) && has_errors_only_in_braces(node, tokens);
        if !has_sure_bounds && !item.parses {
            item.kind = Kind::Opaque(DOES_NOT_PARSE);
        }
        // As in `COMMAND(buy) { … }`, where the macro may also enter the function in a table.
        if let Some(call) = macro_heading(tokens).filter(|_| item.is_function()) {
            self.items.push(Item::new(Kind::Opaque(DEFINES_ANYTHING), item.name.clone(), call, surroundings));
        }
        self.push(item, tokens);
    }

    /// Adds an item, with what any directives inside it do.
    fn push(&mut self, mut item: Item, tokens: &[Token]) {
        for (index, pair) in tokens.windows(2).enumerate().filter(|(_, pair)| pair[0].is("#")) {
            let rest = &tokens[index + 2..];
            if pair[1].is("define") || pair[1].is("undef") {
                item.defines.extend(rest.first().and_then(Token::word));
            } else if pair[1].is("include") {
                item.mentions.insert(format!("#{}", included(rest).unwrap_or_default()));
            }
        }
        if item.mentions_any(&["__attribute__", "gnu"]) && item.mentions_any(&["constructor", "destructor", "section"])
        {
            item.kind = Kind::Opaque(RUNS_UNCALLED);
        }
        self.items.push(item);
    }

    fn function(&self, node: Node, tokens: &[Token], surroundings: &[Token]) -> Item {
        let declarator = node.child_by_field_name("declarator");
        let name = declarator.map(innermost);
        // Less its scopes and its template arguments.
        let bare = std::iter::successors(name, |name| name.child_by_field_name("name")).last();
        let [full, short] = [name, bare].map(|name| name.map(|name| text_of(name, self.text)).unwrap_or_default());
        let signature = tokens.iter().take_while(|token| declarator.is_some_and(|it| token.start < it.end_byte()));
        // An operator is used without its name, but not without its operands.
        let is_operator = self.language == Language::Cpp && full.contains("operator");
        let is_called_unnamed = is_operator || self.language == Language::Cpp && CALLED_UNNAMED.contains(&&*short);
        // A destructor runs wherever its class is used.
        let mut names = vec![short.trim_start_matches('~').to_owned()];
        if is_called_unnamed {
            names.extend(declarator.map(|it| self.type_names(it)).unwrap_or_default());
        }
        let rivals = if is_operator { signature.clone().filter_map(Token::word).collect() } else { names.clone() };
        let is_private = is_static(node, self.text) && surroundings.iter().all(|token| !token.is("{"));
        let heading = match self.language {
            Language::Cpp => hash_of(surroundings.iter().chain(signature)),
            _ => Hash::of_value(&(&full, is_private)),
        };
        let signature = Signature::new(&self.typing_tokens(node, tokens), surroundings, names);
        let kind = Kind::Function { rivals: rivals.clone(), heading, signature };
        let mut item = Item::new(kind, full, tokens, surroundings);
        // What the compiler runs, or inlines even at -O0, leaves no coverage.
        if item.mentions_any(&["constexpr", "consteval", "always_inline"]) {
            item.defines = rivals;
        }
        Item { is_private, ..item }
    }

    /// The tokens that decide a function's type.
    fn typing_tokens<'t>(&self, function: Node, tokens: &[Token<'t>]) -> Vec<Token<'t>> {
        let declarator = function.child_by_field_name("declarator").filter(|it| !it.has_error());
        let heading = before_body(function, tokens, &declarator.map(parameter_names).unwrap_or_default());
        let has = |text: &str| heading.iter().any(|token| token.is(text));
        // The body decides a return type that is deduced.
        if self.language == Language::Cpp && has("auto") { tokens.to_vec() } else { heading }
    }

    fn type_names(&self, declarator: Node) -> Vec<String> {
        let mut names = Vec::new();
        descend(declarator, |node| {
            if node.kind() == "type_identifier" {
                names.push(text_of(node, self.text));
            }
            true
        });
        names
    }

    fn declaration(&mut self, node: Node, tokens: &[Token], surroundings: &[Token]) -> Item {
        let declarators: Vec<_> = node.children_by_field_name("declarator", &mut node.walk()).collect();
        let mut defines: Vec<_> = declarators.iter().map(|it| text_of(innermost(*it), self.text)).collect();
        let mut methods = Vec::new();
        descend(node, |inner| {
            let is_type = inner.kind().ends_with("_specifier") && (inner == node || has_field(inner, "body"));
            if is_type || matches!(inner.kind(), "enumerator" | "alias_declaration" | "concept_definition") {
                defines.extend(inner.child_by_field_name("name").map(|name| text_of(name, self.text)));
            }
            let is_method = inner.kind() == "function_definition" && has_field(inner, "body");
            methods.extend(is_method.then_some(inner));
            !is_method
        });
        let words = |name: &String| name.split([':', '<', '>', ' ']).map(str::to_owned).collect::<Vec<_>>();
        let defines: Vec<_> = defines.iter().flat_map(words).filter(|word| !word.is_empty()).collect();
        let name = defines.first().cloned().unwrap_or_default();

        // A method's body is an item of its own, and its heading stays a part of the class.
        let heading = tokens.iter().take_while(|token| !token.is("{"));
        let around: Vec<_> = surroundings.iter().chain(heading).copied().collect();
        let mut own = tokens.to_vec();
        for method in methods {
            let body = method.child_by_field_name("body").map_or(0..0, |body| body.byte_range());
            own.retain(|token| !body.contains(&token.start));
            let tokens = self.tokens_in(method.byte_range());
            let item = self.function(method, tokens, &around);
            let name = format!("{name}::{}", item.name);
            self.push(Item { name, is_private: false, parses: !method.has_error(), ..item }, tokens);
        }

        let is_prototype = |it: &Node| innermost(*it).parent().is_some_and(|it| it.kind() == "function_declarator");
        let type_kind = node.child_by_field_name("type").map_or("", |it| it.kind());
        let is_built_in = matches!(type_kind, "primitive_type" | "sized_type_specifier");
        let may_construct = self.language == Language::Cpp && !is_built_in && declarators.iter().any(takes_bare_names);
        let is_variable = node.kind() == "declaration" && (may_construct || !declarators.iter().all(is_prototype));
        let is_plain = is_built_in && !own.iter().any(|it| it.is("("));
        let is_inert = is_plain || own.iter().take(3).any(|token| token.is("extern") || token.is("constexpr"));
        let kind = if tokens[0].is("_Static_assert") || tokens[0].is("static_assert") {
            Kind::Declaration
        } else if node.kind() == "using_declaration" {
            Kind::Setting
        } else if defines.is_empty() || type_kind == "macro_type_specifier" {
            Kind::Opaque(DEFINES_ANYTHING)
        } else if !is_variable {
            Kind::Declaration
        } else if self.language == Language::Cpp && !is_inert {
            Kind::Opaque(RUNS_UNCALLED)
        } else {
            Kind::Variable
        };
        let is_private = is_static(node, self.text) || (declarators.is_empty() && self.language == Language::C);
        Item { defines, is_private, ..Item::new(kind, name, &own, surroundings) }
    }
}

fn has_field(node: Node, field: &str) -> bool {
    node.child_by_field_name(field).is_some()
}

fn has_errors_only_in_braces(node: Node, tokens: &[Token]) -> bool {
    let Some(brace) = tokens.iter().find(|token| token.is("{")) else { return false };
    let mut is_clean = true;
    descend(node, |inner| {
        let is_before = inner.start_byte() <= brace.start;
        is_clean &= !(is_before && (inner.is_error() || inner.is_missing()));
        is_before
    });
    is_clean
}

/// As in `int rows[] = { … };`.
fn is_one_table(tokens: &[Token]) -> bool {
    let [rest @ .., last] = tokens else { return false };
    let before_brace = rest.iter().take_while(|token| !token.is("{")).last();
    last.is(";") && before_brace.is_some_and(|token| token.is("=")) && closes_at_its_end(rest)
}

fn is_static(node: Node, text: &[u8]) -> bool {
    children(node).into_iter().any(|it| it.kind() == "storage_class_specifier" && text_of(it, text) == "static")
}

/// The name in a declarator.
fn innermost(mut node: Node) -> Node {
    while node.kind().ends_with("declarator") {
        let unnamed = || {
            children(node).into_iter().find(|it| it.kind().ends_with("declarator") || it.kind().ends_with("identifier"))
        };
        let Some(inner) = node.child_by_field_name("declarator").or_else(unnamed) else { break };
        node = inner;
    }
    node
}

/// Where the names of a function's parameters start.
fn parameter_names(declarator: Node) -> Vec<usize> {
    let mut starts = Vec::new();
    descend(declarator, |node| {
        if node.kind() == "parameter_declaration"
            && let Some(name) = node.child_by_field_name("declarator").map(innermost)
            && name.kind() == "identifier"
        {
            starts.push(name.start_byte());
        }
        true
    });
    starts
}

/// `Registrar buy(handler);` reads as a prototype, and is an object if `handler` is not a type.
fn takes_bare_names(declarator: &Node) -> bool {
    let is_bare = |parameter: Node| {
        parameter.child_count() == 1 && parameter.child(0).is_some_and(|it| it.kind().ends_with("identifier"))
    };
    let list = declarator.child_by_field_name("parameters");
    list.is_some_and(|list| list.named_child_count() > 0 && list.named_children(&mut list.walk()).all(is_bare))
}

/// All that stands before a function's body, if that is one call of a name in capitals.
fn macro_heading<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    let is_in_capitals = !tokens.first()?.word()?.contains(char::is_lowercase);
    let mut depth = 0;
    let end = 2 + tokens[1..].iter().position(|token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0
    })?;
    (is_in_capitals && tokens[1].is("(") && tokens.get(end)?.is("{")).then(|| &tokens[..end])
}

/// Whether the first brace that opens is closed by the last token, so that nothing else was swallowed.
fn closes_at_its_end(tokens: &[Token]) -> bool {
    let mut depth = 0;
    let closing = tokens.iter().position(|token| {
        depth += i32::from(token.is("{")) - i32::from(token.is("}"));
        depth == 0 && (token.is("}") || token.is(";"))
    });
    closing.is_some_and(|index| index + 1 == tokens.len())
}

/// The file name, without its folders, in what follows `#include`.
fn included(tokens: &[Token]) -> Option<String> {
    let path: Vec<u8> = tokens.iter().take_while(|token| !token.is("\n")).flat_map(|it| it.text).copied().collect();
    let [b'"' | b'<', path @ .., _] = &path[..] else { return None };
    path.rsplit_str("/").next().map(|name| name.to_str_lossy().into_owned())
}

/// The tokens after the name in a `#define`.
fn macro_body(tokens: &[Token]) -> Vec<String> {
    let body = tokens.iter().skip(3).filter(|token| !token.is("\n"));
    body.map(|token| token.text.trim_ascii().to_str_lossy().into_owned()).collect()
}

/// See [`Kind::Macro`].
fn pastes(tokens: &[Token]) -> Option<Vec<Paste>> {
    let has_parameters = tokens.get(3)?.is("(");
    let parameters: Vec<_> = tokens[3..].iter().take_while(|token| has_parameters && !token.is(")")).collect();
    let is_fixed = |token: &&Token| !token.is("__VA_ARGS__") && parameters.iter().all(|it| it.text != token.text);
    let is_joint = |index: usize| tokens.get(index).is_some_and(|token| token.is("##"));
    let mut parts = Vec::new();
    for joint in (2..tokens.len() - 1).filter(|index| is_joint(*index) && !tokens[index - 1].is(",")) {
        // What `__VA_OPT__(…)` pastes is not its brackets.
        let is_plain = |token: &&Token| is_fixed(token) && !token.is(")") && !token.is("__VA_OPT__");
        let fixed = |index: usize| Some(&tokens[index]).filter(is_plain).map(|it| it.text.to_str_lossy().into_owned());
        parts.push(match (fixed(joint - 1), fixed(joint + 1)) {
            (Some(left), _) if !is_joint(joint - 2) => Paste::Start(left),
            (_, Some(right)) if !is_joint(joint + 2) => Paste::End(right),
            (left, right) => Paste::Within(left.or(right).unwrap_or_default()),
        });
    }
    (!parts.is_empty()).then_some(parts)
}

/// Moving an item past a directive that bears on it changes it, though its tokens stay the same.
fn tie_to_earlier_directives(items: &mut [Item]) {
    let mut includes_left = items.iter().filter(|item| matches!(item.kind, Kind::Include(_))).count();
    let (mut macros, mut settings) = (HashMap::<String, usize>::new(), 0);
    for item in items {
        let earlier: Vec<_> = item.mentions.iter().filter_map(|name| macros.get_key_value(name)).collect();
        let is_directive = matches!(item.kind, Kind::Include(_) | Kind::Macro { .. });
        item.hash = Hash::of_value(&(item.hash, earlier, settings, is_directive.then_some(includes_left)));
        match item.kind {
            Kind::Include(_) => includes_left -= 1,
            Kind::Setting => settings += 1,
            Kind::Macro { .. } => *macros.entry(item.name.clone()).or_default() += 1,
            _ => {}
        }
        // Headers from outside the project may look at it. At a name such as _GNU_SOURCE they do wherever it stands.
        let is_for_the_system = item.name.starts_with('_') || item.name == "NDEBUG";
        if matches!(item.kind, Kind::Macro { .. }) && (includes_left > 0 || is_for_the_system) {
            item.defines.push(super::WHOLE_FILE.to_owned());
        }
    }
}
