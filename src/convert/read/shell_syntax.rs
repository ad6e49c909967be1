//! Questions about shell code, answered from its syntax tree.

use std::cell::RefCell;

use tree_sitter::{Node, Parser, Tree};

/// Commands that only bash has.
const BASH_COMMANDS: [&str; 10] =
    ["source", "pushd", "popd", "shopt", "mapfile", "readarray", "let", "disown", "builtin", "compgen"];
/// Nodes and tokens that only bash has.
const BASH_SYNTAX: [&str; 17] = [
    "[[",
    "((",
    "&>",
    "&>>",
    "|&",
    "+=",
    "function",
    "declare",
    "typeset",
    "select",
    "array",
    "subscript",
    "ansi_c_string",
    "brace_expression",
    "herestring_redirect",
    "process_substitution",
    "c_style_for_statement",
];
const BASH_VARIABLES: [&str; 4] = ["RANDOM", "PIPESTATUS", "BASH_REMATCH", "SECONDS"];
/// The statuses by which a test passes, or says that it is skipped.
const HARMLESS_STATUSES: [&str; 3] = ["0", "77", "80"];

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar suits the library");
        parser
    });
}

pub(in crate::convert) fn parse(code: &str) -> Tree {
    PARSER.with_borrow_mut(|parser| parser.parse(code, None)).expect("a parser with no time limit gives a tree")
}

/// `top` and all below it, in the order of the text.
pub(in crate::convert) fn nodes(top: Node<'_>) -> Vec<Node<'_>> {
    let mut cursor = top.walk();
    let mut found = Vec::new();
    loop {
        found.push(cursor.node());
        if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return found;
            }
        }
    }
}

/// Whether every line of `code` is blank or a comment.
pub(in crate::convert) fn is_comment(code: &str) -> bool {
    code.lines().map(str::trim_start).all(|line| line.is_empty() || line.starts_with('#'))
}

/// Whether a shell would run `code` without asking for more.
pub(in crate::convert) fn is_complete(code: &str) -> bool {
    if code.ends_with('\\') {
        return false;
    }
    let code = format!("{code}\n");
    let tree = parse(&code);
    let is_unended = |node: &Node| node.kind() == "heredoc_end" && code[node.byte_range()].trim().is_empty();
    !tree.root_node().has_error() && !nodes(tree.root_node()).iter().any(is_unended)
}

/// How some code can end the shell that runs it. A later variant includes the earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::convert) enum Exits {
    #[default]
    Never,
    /// By `exit 0`, or with a status that means "skipped".
    Harmlessly,
    /// By another `exit`, or by `set -u`.
    OnPurpose,
    /// By `set -e`.
    AtAnyFailure,
}

/// What matters about a piece of shell code.
#[derive(Debug, Default)]
pub(in crate::convert) struct Traits {
    pub needs_bash: bool,
    pub exits: Exits,
    /// Whether it may read the status of the command before it.
    pub reads_status: bool,
    /// The words of each simple command, as they are written.
    pub commands: Vec<Vec<String>>,
}

impl Traits {
    pub fn of(code: &str) -> Self {
        let code = format!("{code}\n");
        let tree = parse(&code);
        let mut traits = Self::default();
        for node in nodes(tree.root_node()) {
            let text = &code[node.byte_range()];
            match node.kind() {
                "command" => traits.add_command(words_of(node, &code)),
                "special_variable_name" if text == "?" => traits.reads_status |= is_in_first_command(node),
                "variable_name" if BASH_VARIABLES.contains(&text) => {
                    traits.needs_bash = true;
                    traits.reads_status |= text == "PIPESTATUS";
                }
                "/" | "//" | "^^" | ",," | ":" => traits.needs_bash |= is_below(node, "expansion"),
                "==" => traits.needs_bash |= node.parent().is_some_and(|test| is_below(test, "test_command")),
                kind => traits.needs_bash |= BASH_SYNTAX.contains(&kind),
            }
        }
        traits
    }

    fn add_command(&mut self, words: Vec<String>) {
        let Some((name, arguments)) = words.split_first() else { return };
        let has = |word: &str| arguments.iter().any(|argument| argument == word);
        let has_option = |letter| arguments.iter().any(|word| word.starts_with('-') && word.contains(letter));
        let exits = match name.as_str() {
            "set" if has_option('e') || has("errexit") => Exits::AtAnyFailure,
            "set" if has_option('u') || has("nounset") => Exits::OnPurpose,
            "exit" if HARMLESS_STATUSES.iter().any(|status| has(status)) => Exits::Harmlessly,
            "exit" => Exits::OnPurpose,
            "exec" if !arguments.is_empty() => Exits::Harmlessly,
            _ => Exits::Never,
        };
        self.exits = self.exits.max(exits);
        self.needs_bash |= BASH_COMMANDS.contains(&name.as_str());
        self.needs_bash |= (name == "set" && has("pipefail")) || (name == "echo" && has("-e"));
        self.commands.push(words);
    }
}

fn words_of(command: Node, code: &str) -> Vec<String> {
    let mut cursor = command.walk();
    let name = command.child_by_field_name("name");
    let words = name.into_iter().chain(command.children_by_field_name("argument", &mut cursor));
    words.map(|word| code[word.byte_range()].to_owned()).collect()
}

fn is_below(node: Node, kind: &str) -> bool {
    node.parent().is_some_and(|parent| parent.kind() == kind)
}

/// Whether `node` stands on the first line, and outside any function.
fn is_in_first_command(node: Node) -> bool {
    let mut ancestors = std::iter::successors(node.parent(), Node::parent);
    node.start_position().row == 0 && ancestors.all(|ancestor| ancestor.kind() != "function_definition")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bash_is_needed_for_its_syntax_and_not_for_quoted_text() {
        for code in ["source x", "[[ a ]]", "diff <(a) b", "a <<< b", "x=(1)", "echo ${x//a/b}", "[ a == b ]"] {
            assert!(Traits::of(code).needs_bash, "{code}");
        }
        for code in ["jq '[[1]] | .a += 1'", ". ./x", "echo $((1 + 2)) ${x%/*} ${x:-a}", "cat <<E\n[[ a ]]\nE"] {
            assert!(!Traits::of(code).needs_bash, "{code}");
        }
    }

    #[test]
    fn an_open_quote_block_or_here_document_is_not_complete() {
        for code in ["a \\", "a |", "a 'b", "cat <<EOF", "cat <<EOF\na", "for a in b; do"] {
            assert!(!is_complete(code), "{code}");
        }
        for code in ["a", "cat <<EOF\na\nEOF", "cat > f <<'EOF'\nEOF", "a # it's"] {
            assert!(is_complete(code), "{code}");
        }
    }
}
