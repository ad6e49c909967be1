//! The items of a Rust file. Names are not resolved: one name stands for everything that has it.

use bstr::ByteSlice;
use tree_sitter::Node;

use super::rust_docs::{Reader, free_docs, is_doc, reader};
use super::{
    DEFINES_ANYTHING, DOES_NOT_PARSE, Item, Kind, LINE, Language, RUNS_UNCALLED, Signature, Token, before_body,
    children, descend, hash_of, is_in_word, text_of, within,
};
use crate::model::Hash;

const DEEPEST: usize = 64;

pub(super) fn items(text: &[u8]) -> Vec<Item> {
    let tree = Language::Rust.parse(text);
    let (mut tokens, mut read_to) = (Vec::new(), 0);
    descend(tree.root_node(), |node| {
        let is_comment = node.kind().ends_with("_comment");
        if !is_comment && node.child_count() > 0 && !node.kind().ends_with("string_literal") {
            return true;
        }
        let line = node.start_position().row as u32 + 1;
        // The grammar has no node for the separator in `$(...)&&*`.
        let skipped = text.get(read_to..node.start_byte()).unwrap_or_default().trim_ascii();
        tokens.extend((!skipped.is_empty()).then_some(Token { text: skipped, start: read_to, line }));
        if !is_comment || is_doc(node) {
            tokens.push(Token { text: &text[node.byte_range()], start: node.start_byte(), line });
        }
        read_to = node.end_byte();
        false
    });
    let mut file = File { text, tokens: &tokens, free_docs: free_docs(tree.root_node()), items: Vec::new() };
    file.block(tree.root_node(), &[], Reader::Nobody, 0);
    file.items
}

struct File<'a> {
    text: &'a [u8],
    /// With the doc comments.
    tokens: &'a [Token<'a>],
    /// Where the doc comments start that count only if a macro reads them. In order.
    free_docs: Vec<usize>,
    items: Vec<Item>,
}

impl<'a> File<'a> {
    /// `outer_reader` reads the whole block.
    fn block(&mut self, node: Node, surroundings: &[Token<'a>], outer_reader: Reader, depth: usize) {
        let mut start = None;
        for child in children(node).into_iter().filter(Node::is_named) {
            // Attributes and doc comments belong to what follows them.
            let first = *start.get_or_insert(child.start_byte());
            if child.kind() == "attribute_item" || child.kind().ends_with("_comment") {
                continue;
            }
            start = None;
            let is_block = matches!(child.kind(), "mod_item" | "impl_item" | "trait_item") && depth < DEEPEST;
            let body = child.child_by_field_name("body").filter(|_| is_block);
            let end = body.map_or(child.end_byte(), |body| body.start_byte());
            let mut tokens = self.tokens[within(self.tokens, first..end)].to_vec();
            let own_reader = outer_reader.max(reader(&tokens[within(&tokens, first..child.start_byte())]));
            if own_reader == Reader::AttributeMacro {
                self.items.push(self.macro_input(child, &tokens, surroundings));
            }
            if reader(&tokens) == Reader::Nobody {
                tokens.retain(|token| !self.is_free_doc(token));
            }
            let item = self.item(child, &tokens, surroundings);
            self.items.push(item);
            if let Some(body) = body {
                self.block(body, &[surroundings, &tokens].concat(), own_reader, depth + 1);
            }
        }
    }

    fn is_free_doc(&self, token: &Token) -> bool {
        self.free_docs.binary_search(&token.start).is_ok()
    }

    /// An item's attributes, doc comments and name. An attribute macro may put them where code that never uses the
    /// item finds them, as in a table of commands.
    fn macro_input(&self, node: Node, tokens: &[Token], surroundings: &[Token]) -> Item {
        let name = node.child_by_field_name("name");
        let is_name = |token: &Token| name.is_some_and(|name| name.start_byte() == token.start);
        let is_read = |token: &&Token| token.start < node.start_byte() || self.is_free_doc(token) || is_name(token);
        let read: Vec<_> = tokens.iter().filter(is_read).copied().collect();
        let title = name.map(|name| text_of(name, self.text)).unwrap_or_default();
        let mut item = Item::new(Kind::Opaque("is read by an attribute macro"), title, &read, surroundings);
        // The macro sees words, not what they stand for.
        item.mentions.retain(|word| *word != item.name);
        item
    }

    fn item(&self, node: Node, tokens: &[Token], surroundings: &[Token]) -> Item {
        let name = node.child_by_field_name("name").map(|name| text_of(name, self.text)).unwrap_or_default();
        let has = |text: &str| tokens.iter().any(|token| token.is(text));
        // A method can be called by code that is not in the project, but only for a type that the project names.
        let implemented = surroundings.iter().skip_while(|token| !token.is("impl"));
        let with_owner = |is_needed: bool| {
            let owner = implemented.clone().filter(|_| is_needed);
            owner.filter_map(type_name).chain([name.clone()]).collect::<Vec<_>>()
        };
        let (kind, defines) = match node.kind() {
            "function_item" => {
                let rivals = with_owner(implemented.clone().any(|token| token.is("for")));
                let mut qualifiers = tokens.iter().take_while(|token| !token.is("fn"));
                let heading = Hash::of_value(&(hash_of(surroundings.iter().chain(qualifiers.clone())), &name));
                let is_const = qualifiers.any(|token| token.is("const"));
                let signature = Signature::new(&typing_tokens(node, tokens), surroundings, vec![name.clone()]);
                (Kind::Function { rivals, heading, signature }, Vec::from_iter(is_const.then(|| name.clone())))
            }
            "impl_item" => (Kind::Declaration, tokens.iter().filter(|_| has("for")).filter_map(type_name).collect()),
            "use_declaration" if !has("*") => {
                let ends = tokens.windows(2).filter(|two| !two[1].is("::") || two[0].is("self"));
                let aliases = tokens.windows(2).filter(|two| two[0].is("as")).filter_map(|two| two[1].word());
                let names =
                    ends.filter_map(|two| two[0].word()).filter(|word| !["use", "pub", "as"].contains(&&**word));
                (Kind::Import(names.collect()), aliases.collect())
            }
            "macro_definition" => (Kind::Macro { pastes: None, body: Vec::new() }, vec![name.clone()]),
            "static_item" => (Kind::Variable, vec![name.clone()]),
            "enum_item" => (Kind::Declaration, [vec![name.clone()], self.variants(node)].concat()),
            "mod_item" if !has(";") => (Kind::Declaration, Vec::new()),
            "struct_item"
            | "union_item"
            | "const_item"
            | "type_item"
            | "trait_item"
            | "associated_type"
            | "function_signature_item" => (Kind::Declaration, with_owner(true)),
            "empty_statement" => (Kind::Declaration, Vec::new()),
            "mod_item" | "use_declaration" => (Kind::Opaque("changes which code is in reach"), Vec::new()),
            _ => (Kind::Opaque(DEFINES_ANYTHING), Vec::new()),
        };
        let mut item = Item { defines, parses: !node.has_error(), ..Item::new(kind, name, tokens, surroundings) };
        if matches!(node.kind(), "mod_item" | "use_declaration") && matches!(item.kind, Kind::Opaque(_)) {
            // It means the same whatever becomes of the names in it.
            item.mentions.clear();
        }
        if !item.parses {
            item.kind = Kind::Opaque(DOES_NOT_PARSE);
        } else if item.mentions_any(&["link_section", "global_allocator", "ctor", "no_mangle", "export_name"]) {
            item.kind = Kind::Opaque(RUNS_UNCALLED);
        }
        // A format string names what it prints.
        let captures =
            tokens.iter().filter(|token| token.text.contains(&b'"')).flat_map(|it| it.text.split_str("{").skip(1));
        let captured = captures
            .flat_map(|rest| rest.split_str("}").take(1))
            .flat_map(|it| it.split(|byte| !is_in_word(*byte) || *byte == b'$'));
        item.mentions.extend(captured.map(|word| word.to_str_lossy().into_owned()).filter(|word| !word.is_empty()));
        let tells_place = |two: &[Token]| ["line", "column", "dbg"].iter().any(|it| two[0].is(it)) && two[1].is("!");
        if tokens.windows(2).any(tells_place) {
            item.mentions.insert(LINE.to_owned());
        }
        item
    }

    fn variants(&self, node: Node) -> Vec<String> {
        let variants = node.child_by_field_name("body").map(children).unwrap_or_default();
        variants.iter().filter_map(|it| it.child_by_field_name("name")).map(|it| text_of(it, self.text)).collect()
    }
}

/// The tokens that decide a function's type.
fn typing_tokens<'a>(function: Node, tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let returned = function.child_by_field_name("return_type").map_or(0..0, |it| it.byte_range());
    // The body decides which type an `impl Trait` is.
    if tokens[within(tokens, returned)].iter().any(|token| token.is("impl")) {
        return tokens.to_vec();
    }
    let parameters = function.child_by_field_name("parameters").map(children).unwrap_or_default();
    let patterns = parameters.iter().filter_map(|parameter| parameter.child_by_field_name("pattern"));
    let names: Vec<_> = patterns.filter(|it| it.kind() == "identifier").map(|it| it.start_byte()).collect();
    before_body(function, tokens, &names)
}

fn type_name(token: &Token) -> Option<String> {
    token.word().filter(|word| !["impl", "for", "where", "dyn", "mut", "pub", "unsafe"].contains(&word.as_str()))
}
