//! Changed functions, on small programs whose every function is taken to be compiled, and the orders.

use fixedbitset::FixedBitSet;

use super::source::Language;
use super::*;
use crate::model::Coverage;

/// What replacing `from` with `to` in `files` changes: functions as `file:name`, or `everything`.
#[track_caller]
fn changed(files: &[(&str, &str)], from: &str, to: &str) -> Vec<String> {
    assert!(files.iter().any(|(_, text)| text.contains(from)));
    let (mut old, mut new, mut map) = (Sources::default(), Sources::default(), Map::default());
    for (path, text) in files {
        old.add((*path).to_owned(), text.as_bytes().to_vec());
        new.add((*path).to_owned(), text.replace(from, to).into_bytes());
        let items = Language::of(path, Language::C).map(|it| it.items(text.as_bytes())).unwrap_or_default();
        let compiled = items.into_iter().filter(|item| item.is_function() && !item.name.starts_with("inlined"));
        let function =
            |it: source::Item| Function { name: it.name, file: format!("/b/{path}"), line: *it.lines.start() };
        map.functions.extend(compiled.map(function));
    }
    let impact = Impact::between(&old, &new, &map, |change| !change.is_paper);
    if !impact.unexplained.is_empty() {
        return vec!["everything".to_owned()];
    }
    let names = impact.bits().into_ones().map(|bit| &map.functions[bit]);
    names.map(|function| format!("{}:{}", &function.file[3..], function.name)).collect()
}

const NOTHING: [&str; 0] = [];

const C: &[(&str, &str)] = &[
    (
        "a.h",
        "#ifndef A_H\n#define A_H\n#define BASE 1 /* one */\n#define TWICE(x) (x * BASE)\n#define COST(k) k##_COST\n\
         #define SHIP_COST 7\ntypedef struct { int x; } Point;\nextern int limit;\nenum { RED, BLUE };\n\
         static inline int inlined(void) { return 11; }\n#endif\n",
    ),
    (
        "a.c",
        "#include \"a.h\"\nint limit = 5;\nstatic int size = 2;\nstatic int helper(void) { return size; }\n\
         int twice(void) { return TWICE(3); }\nint cost(void) { return COST(SHIP); }\n\
         static const int table[] = { BLUE, 9 };\nint look(void) { return table[0] - -1; }\n\
         int text(void) { return puts(\"a /* b */  c\"); }\n",
    ),
    (
        "b.c",
        "#include \"a.h\"\nstatic int size = 4;\nstatic int helper(void) { return size + 0; }\n\
         int check(void) { return limit; }\nint get(Point *p) { return p->x; }\nint call(void) { return inlined(); }\n\
         #if FAST\nint quick(void) { return 1; }\n#endif\n",
    ),
    ("c.c", "#include <stdio.h>\n// top\n#define HERE __LINE__\nint place(void) { return HERE; }\nint opterr = 0;\n"),
    ("Makefile", "CFLAGS = -O1\n"),
    ("README.md", "Words.\n"),
];

#[test]
fn comments_and_layout_do_not_count() {
    assert_eq!(changed(C, "/* one */", "/* uno,\n eins */"), NOTHING);
    assert_eq!(changed(C, "(x * BASE)", "( x \\\n * /* by */ BASE )"), NOTHING);
    assert_eq!(changed(C, "{ return size; }", "\n{\n\t// why\n\treturn size ;\n}"), NOTHING);
    assert_eq!(changed(C, "Words.", "Other words."), NOTHING);
}

#[test]
fn spacing_counts_where_a_macro_turns_it_into_text() {
    let text = "#define TEXT(x) #x\n#define SAY(x) puts(TEXT(x))\nvoid say(void) { SAY(a+b); }\nint add(void) { return a+b; }\n";
    assert_eq!(changed(&[("a.c", text)], "a+b", "a + b"), ["a.c:say"]);
}

#[test]
fn order_counts_for_counters_and_for_what_runs_before_main() {
    let (one, two) = ("int one(void) { return NEXT; }\n", "int two(void) { return NEXT; }\n");
    let text = format!("#define NEXT __COUNTER__\n{one}{two}int other(void) {{ return 7; }}\n");
    assert_eq!(changed(&[("a.c", &text)], &[one, two].concat(), &[two, one].concat()), ["a.c:one", "a.c:two"]);
    assert_eq!(changed(&[("a.c", &text)], "7", "8"), ["a.c:other"]);
    let (one, two) = ("Entry one(1);\n", "Entry two(2);\n");
    assert_eq!(changed(&[("a.cc", &[one, two].concat())], &[one, two].concat(), &[two, one].concat()), ["everything"]);
}

#[test]
fn a_raw_name_is_the_name_itself() {
    let text = "const r#LIMIT: u8 = 1;\nfn raw() -> u8 { r#LIMIT }\nfn plain() -> u8 { LIMIT }\nfn other() {}\n";
    assert_eq!(changed(&[("a.rs", text)], "= 1", "= 2"), ["a.rs:raw", "a.rs:plain"]);
}

#[test]
fn what_only_looks_like_layout_counts() {
    assert_eq!(changed(C, "b */  c", "b */ c"), ["a.c:text"]);
    assert_eq!(changed(C, "/* b */", "/* d */"), ["a.c:text"]);
    assert_eq!(changed(C, "- -1", "+ +1"), ["a.c:look"]);
    assert_eq!(changed(C, "TWICE(x)", "TWICE (x)"), ["a.c:twice"]);
    assert_eq!(changed(C, "// top", "// top\n"), ["c.c:place"]);
}

#[test]
fn static_names_are_kept_apart() {
    assert_eq!(changed(C, "size + 0", "size + 1"), ["b.c:helper"]);
    assert_eq!(changed(C, "size = 2", "size = 3"), ["a.c:helper"]);
}

#[test]
fn a_change_outside_functions_counts_for_those_that_depend_on_it() {
    assert_eq!(changed(C, "BASE 1", "BASE 2"), ["a.c:twice"]);
    assert_eq!(changed(C, "SHIP_COST 7", "SHIP_COST 8"), ["a.c:cost"]);
    assert_eq!(changed(C, "limit = 5", "limit = 6"), ["b.c:check"]);
    assert_eq!(changed(C, "int x;", "long x;"), ["b.c:get"]);
    assert_eq!(changed(C, "BLUE, 9", "BLUE, 8"), ["a.c:look"]);
    assert_eq!(changed(C, "RED, BLUE", "RED, GREEN, BLUE"), ["a.c:look"]);
    assert_eq!(changed(C, "return 11", "return 12"), ["b.c:call"]);
    assert_eq!(changed(C, "#if FAST", "#if !FAST"), ["b.c:quick"]);
    assert_eq!(changed(C, "<stdio.h>", "<stdlib.h>"), ["c.c:place"]);
}

#[test]
fn a_new_function_counts_for_those_that_called_another_of_its_name() {
    assert_eq!(changed(C, "int check(", "int puts(const char *s) { return 0; }\nint check("), ["a.c:text"]);
}

#[test]
fn what_coverage_cannot_explain_selects_everything() {
    let constructor = "__attribute__((constructor)) static void early(void) { }\nint check(";
    for (from, to) in [
        ("-O1", "-O2"),
        ("check(void)", "check(void @)"),
        ("return limit;", "{ return limit;"),
        ("opterr = 0", "opterr = 1"),
        ("int check(", constructor),
    ] {
        assert_eq!(changed(C, from, to), ["everything"], "{to}");
    }
    assert_eq!(
        changed(&[("a.c", "void *f(void) { return fopen(\"README\", \"r\"); }"), ("README", "old")], "old", "new"),
        ["everything"]
    );
}

#[test]
fn a_header_that_is_pasted_into_a_table_counts_for_its_readers() {
    let files = [
        ("rows.h", "#define ROW 1\n"),
        ("a.c", "int f(void) {\n#include \"rows.h\"\nreturn 0; }\nint g(void) { return 0; }\n"),
    ];
    assert_eq!(changed(&files, "ROW 1", "ROW 2"), ["a.c:f"]);
}

#[test]
fn cpp_methods_are_functions_and_classes_are_types() {
    let text = "namespace n {\nclass Box {\n int side = 1;\npublic:\n int area() { return side * side; }\n int edge();\n};\n\
                int Box::edge() { return side; }\nconstexpr int three() { return 3; }\nint use() { return three(); }\n\
                template <class T> T same(T t) { return t; }\nconst char *raw() { return R\"(a // \"b\")\"; }\n}\n";
    let files = [("a.cpp", text)];
    assert_eq!(changed(&files, "side * side", "side + side"), ["a.cpp:Box::area"]);
    assert_eq!(changed(&files, "side = 1", "side = 2"), ["a.cpp:Box::area", "a.cpp:Box::edge"]);
    assert_eq!(changed(&files, "return 3", "return 4"), ["a.cpp:three", "a.cpp:use"]);
    assert_eq!(changed(&files, "return t;", "return -t;"), ["a.cpp:same"]);
    assert_eq!(changed(&files, "\"b\"", "\"c\""), ["a.cpp:raw"]);
    assert_eq!(changed(&files, "namespace n {", "Registrar r(1);\nnamespace n {"), ["everything"]);
}

#[test]
fn rust_items_spread_by_name() {
    let text = "use std::fmt::Write;\n/// The most.\nconst MOST: u32 = 3;\nstruct Pot(u32);\n\
                impl Pot {\n fn fill(&self) -> u32 { self.0 }\n}\nfn show() { println!(\"{MOST}\"); }\n\
                macro_rules! two { () => { 2 } }\nfn double() -> u32 { two!() }\n\
                #[derive(Parser)]\n/// Helps.\nstruct Flags;\nfn flags() { Flags::parse(); }\n";
    let files = [("src/main.rs", text), ("build.rs", "fn main() { 7; }")];
    assert_eq!(changed(&files, "The most.", "The /* very */ most.\n// Truly."), NOTHING);
    assert_eq!(changed(&files, "= 3", "= 4"), ["src/main.rs:show"]);
    assert_eq!(changed(&files, "Pot(u32)", "Pot(u8)"), ["src/main.rs:fill"]);
    assert_eq!(changed(&files, "{ 2 }", "{ 3 }"), ["src/main.rs:double"]);
    assert_eq!(changed(&files, "Helps.", "Aids."), ["src/main.rs:flags"]);
    assert_eq!(
        changed(&files, "fn show", "impl Drop for Pot { fn drop(&mut self) {} }\nfn show"),
        ["src/main.rs:fill"]
    );
    assert_eq!(changed(&files, "7;", "8;"), ["everything"]);
}

#[test]
fn moving_code_counts_wherever_it_can_tell_its_line() {
    let twins = "// top\nint a(void) { return __LINE__; }\nint b(void) { return __LINE__; }\n";
    assert_eq!(changed(&[("a.c", twins)], "top", "top\n"), ["a.c:a", "a.c:b"]);
    let cpp = "void say(std::source_location at = std::source_location::current());\n// top\n\
               void f() { say(); }\nvoid g() { }\n";
    assert_eq!(changed(&[("a.cpp", cpp)], "top", "top\n"), ["a.cpp:f"]);
    let rust = "#[track_caller]\nfn say() { Location::caller(); }\n// top\nfn f() { say(); }\nfn g() { }\n";
    assert_eq!(changed(&[("a.rs", rust)], "top", "top\n"), ["a.rs:f"]);
}

#[test]
fn a_function_that_takes_over_calls_counts_for_their_callers() {
    let overloads =
        [("a.cpp", "int f(long n) { return 1; }\nint f(char *n) { return 2; }\nint g() { return f(1); }\n")];
    assert_eq!(changed(&overloads, "char *n", "int n"), ["a.cpp:f", "a.cpp:f", "a.cpp:g"]);
    assert_eq!(changed(&overloads, "return 2", "return 3"), ["a.cpp:f", "a.cpp:f"]);

    let template =
        [("a.hpp", "template <class T> int f(T t) { return 1; }\n// here\n"), ("a.cpp", "int g() { f(s); }\n")];
    let special = "template <> int f<std::string>(std::string t) { return 2; }";
    assert_eq!(changed(&template, "// here", special), ["a.hpp:f", "a.cpp:g"]);

    let rust =
        "impl Noise for Cat { fn say(&self) { } }\nimpl Noise for Dog { }\nfn g() { pet().say(); }\nfn h() { }\n";
    let (from, to) = ("fn say(&self) { } }\nimpl Noise for Dog {", "}\nimpl Noise for Dog { fn say(&self) { }");
    assert_eq!(changed(&[("a.rs", rust)], from, to), ["a.rs:say", "a.rs:g"]);
}

#[test]
fn a_function_that_is_always_inlined_counts_for_its_callers() {
    let text = "__attribute__((always_inline)) int one(void) { return 1; }\nint f(void) { return one(); }\n";
    assert_eq!(changed(&[("a.c", text)], "return 1", "return 2"), ["a.c:one", "a.c:f"]);
}

#[test]
fn what_may_register_itself_selects_everything() {
    for path in ["a.c", "a.cpp"] {
        let files = [(path, "COMMAND(buy) { return 1; }\n// here\n")];
        assert_eq!(changed(&files, "// here", "COMMAND(sell) { return 2; }"), ["everything"], "{path}");
        assert_eq!(changed(&files, "buy", "get"), ["everything"], "{path}");
        assert_ne!(changed(&files, "return 1", "return 2"), ["everything"], "{path}");
    }
    let files = [("a.cpp", "int f() { return 1; }\n// here\n")];
    assert_eq!(changed(&files, "// here", "static Registrar buy(handler);"), ["everything"]);
    assert_eq!(changed(&files, "// here", "Box make(Size size);\nBox empty();\nint area(Box);"), NOTHING);
}

#[test]
fn a_macro_counts_where_no_function_mentions_it() {
    let listed = "#define COLOURS RED, BLUE\nenum { COLOURS };\nint f(void) { return BLUE; }\n";
    assert_eq!(changed(&[("a.c", listed)], "RED, BLUE", "BLUE, RED"), ["everything"]);

    let user = "#include \"config.h\"\n#include <string.h>\nint f(void) { return *basename(\"a/\"); }\n";
    assert_eq!(changed(&[("config.h", "// here\n"), ("a.c", user)], "// here", "#define _GNU_SOURCE"), ["a.c:f"]);

    let files = [
        ("a.c", "#include \"a.h\"\n#include \"prices.inc\"\nint f(void) { return prices[0]; }\n"),
        ("a.h", "#define PRICE 3\n#define TAX 5\n"),
        ("prices.inc", "static int prices[] = { PRICE };\n"),
        ("make.inc", "FLAGS += TAX\n"),
    ];
    assert_eq!(changed(&files, "PRICE 3", "PRICE 4"), ["a.c:f"]);
    assert_eq!(changed(&files, "TAX 5", "TAX 6"), NOTHING);
    assert_eq!(changed(&files, "static int prices", "static long prices"), ["everything"]);
}

#[test]
fn a_functions_type_counts_for_code_that_need_not_run_it() {
    let uses = [
        "return sizeof(g(1));",
        "typeof(g(1)) x = -1; return x > 0;",
        "return _Generic(&g, int (*)(int): 1, default: 2);",
        "return (0 ? g(1) : -1) > 0;",
        "return SIZE;",
        "return sizeof(Result);",
    ];
    for using in uses {
        let text = format!(
            "typedef int Count;\nCount g(int n) {{ return n; }}\n#define SIZE sizeof(g(1))\n\
             typedef char Result[sizeof(g(1))];\nint f(void) {{ {using} }}\nint other(void) {{ return 0; }}\n"
        );
        let files = [("a.c", text.as_str())];
        for (from, to) in [("Count g", "long g"), ("g(int n)", "g(long n)"), ("int Count", "long Count")] {
            let found = changed(&files, from, to);
            assert_eq!(found, ["a.c:g", "a.c:f"], "{using} {to}");
        }
    }
    let text = "static int g(int n) { return n; }\nstatic int (*const table[])(int) = { g };\n\
                int f(void) { return table[0](1); }\nint other(void) { return 0; }\n";
    let files = [("a.c", text)];
    assert_eq!(changed(&files, "int g(int n)", "int g(char n)"), ["a.c:g", "a.c:f"]);
    assert_eq!(changed(&files, "n) { return n;", "m) { return m + 1;"), ["a.c:g"]);
}

#[test]
fn a_type_that_is_inferred_counts_for_code_that_need_not_run_the_function() {
    let cpp = "auto g() { return 1; }\nauto h() { return g(); }\nint k() { return 3; }\n\
               int f() { return sizeof(decltype(h())); }\nbool n() { return noexcept(k()); }\n";
    assert_eq!(changed(&[("a.cpp", cpp)], "return 1", "return 1L"), ["a.cpp:g", "a.cpp:h", "a.cpp:f"]);
    assert_eq!(changed(&[("a.cpp", cpp)], "k() {", "k() noexcept {"), ["a.cpp:k", "a.cpp:n"]);
    assert_eq!(changed(&[("a.cpp", cpp)], "return 3", "return 4"), ["a.cpp:k"]);

    let rust = "type Count = u8;\nfn g(n: u8) -> Count { n.into() }\nfn h() -> impl Copy { 1_u8 }\n\
                fn f() -> usize { size_of_result(g) }\nfn k() -> usize { size_of_result(h) }\n";
    let files = [("a.rs", rust)];
    assert_eq!(changed(&files, "-> Count", "-> u64"), ["a.rs:g", "a.rs:f"]);
    assert_eq!(changed(&files, "= u8", "= u64"), ["a.rs:g", "a.rs:f"]);
    assert_eq!(changed(&files, "1_u8", "1_u64"), ["a.rs:h", "a.rs:k"]);
    assert_eq!(changed(&files, "n: u8) -> Count { n", "m: u8) -> Count { m"), ["a.rs:g"]);
}

#[test]
fn moving_a_declaration_past_its_user_counts_for_that_user() {
    let user = "int work() { return f(1) + x; }\n";
    let start = "int f(long) { return 1; }\nint x = 1;\n#define F f\nint other() { return 0; }\nnamespace n {\n";
    let declarations = [
        "int f(int) { return 2; }\n",
        "int f(int);\n",
        "template <class T> int f(T) { return 2; }\n",
        "int x = 2;\n",
        "enum { x = 2 };\n",
        "using namespace m;\n",
        "using m::f;\n",
        "#include \"more.h\"\n",
    ];
    for user in [user, &user.replace("f(1)", "F(1)")] {
        for declaration in declarations {
            let orders = [[user, declaration].concat(), [declaration, user].concat()];
            for (from, to) in [(&orders[0], &orders[1]), (&orders[1], &orders[0])] {
                let found = changed(&[("a.cpp", &format!("{start}{from}}}\n"))], from, to);
                assert!(found.contains(&"a.cpp:work".to_owned()), "{to}: {found:?}");
            }
        }
    }
    let text =
        "int f(long) { return 1; }\n// here\nint work() { return f(1); }\nint f(int);\nint other() { return 0; }\n";
    assert_eq!(changed(&[("a.cpp", text)], "// here", "int f(int);"), ["a.cpp:f", "a.cpp:work"]);
    let from = "int work() { return f(1); }\nint f(int) { return 2; }";
    let to = "int f(int) { return 3; }\nint work() { return f(1); }";
    assert!(changed(&[("a.cpp", from)], from, to).contains(&"a.cpp:work".to_owned()));
}

#[test]
fn in_rust_only_the_order_of_macros_counts() {
    let one = "fn one() -> u8 { two() }\n";
    let two = "fn two() -> u8 { 2 }\n";
    assert_eq!(changed(&[("a.rs", &[one, two].concat())], &[one, two].concat(), &[two, one].concat()), NOTHING);
    let user = "fn f() -> u8 { m!() }\n";
    let shadow = "macro_rules! m { () => { 2 } }\n";
    let text = format!("macro_rules! m {{ () => {{ 1 }} }}\n{user}{shadow}{two}");
    assert_eq!(changed(&[("a.rs", &text)], &[user, shadow].concat(), &[shadow, user].concat()), ["a.rs:f"]);
}

#[test]
fn a_doc_comment_counts_where_a_macro_can_read_it() {
    let edited = |text: &str| changed(&[("a.rs", &format!("{text}\nfn f() {{ T::new(); }}\n"))], "Old", "New");
    for anywhere in [
        "/// Old\n#[command]\nfn buy() {}",
        "#[cli::command(name = \"b\")]\n/** Old */\nfn buy() {}",
        "#[cfg_attr(all(unix, windows), inline, command)]\n/// Old\nfn buy() {}",
        "#[command]\n#[doc = \"Old\"]\nfn buy() {}",
        "#[commands]\nimpl Shop {\n/// Old\nfn buy() {}\n}",
        "#[commands]\nmod shop {\n//! Old\nfn buy() {}\n}",
        "#[settings]\n#[derive(Debug)]\nstruct S {\n/// Old\nn: u8 }",
        "commands! {\n/// Old\nbuy }",
    ] {
        assert_eq!(edited(anywhere), ["everything"], "{anywhere}");
    }
    for through_the_type in [
        "#[derive(Debug, clap::Parser)]\n#[command(about)]\nstruct T {\n/// Old\nn: u8 }",
        "#[cfg_attr(unix, derive(Display))]\nenum T {\n/// Old\nA }",
    ] {
        assert_eq!(edited(through_the_type), ["a.rs:f"], "{through_the_type}");
    }
    assert_eq!(edited("fn g() { help! {\n/// Old\n} }"), ["a.rs:g"]);
    assert_eq!(edited("/// Helps.\n#[command]\nfn buy() { say(\"Old\"); }"), ["a.rs:buy"]);
    for unread in [
        "//! Old\nfn g() {}",
        "/// Old\n#[inline]\n#[allow(unused)]\nfn g() {}",
        "/// Old\n#[derive(Clone, serde::Serialize)]\n#[serde(default)]\nstruct T;",
    ] {
        assert_eq!(edited(unread), NOTHING, "{unread}");
    }
}

#[test]
fn a_macro_before_a_type_is_read_if_it_only_sets_linkage() {
    let header = "#define EXPORT __attribute__((visibility(\"default\"))) extern\n#define MY_API EXPORT\n\
                  #define EMPTY /* nothing */\n#define EARLY __attribute__((constructor))\n\
                  #define TABLE int rows[] = { 1 };\ntypedef int Count;\nMY_API Count (get) (int n);\n";
    let text = "MY_API Count get(int n) { return 1; }\nEMPTY const char *name(void) { return va_arg(list, char *) + 2; }\n\
                int size(void) { return sizeof(get(0)); }\n// here\nTABLE int last(void) { return 3; }\n";
    let files = [("a.h", header), ("a.c", text)];
    assert_eq!(changed(&files, "return 1", "return 4"), ["a.c:get"]);
    assert_eq!(changed(&files, "+ 2", "+ 4"), ["a.c:name"]);
    assert_eq!(changed(&files, "int Count", "long Count"), ["a.c:get", "a.c:size"]);
    let called = "MY_API void added(void) { }\nstatic void caller(void) { added(); }";
    assert_eq!(changed(&files, "// here", called), NOTHING);
    assert_eq!(changed(&files, "{ 1 }", "{ 2 }"), ["everything"]);
    for unknown in ["EARLY void added(void) { }", "FOREIGN void added(void) { }", "FOREIGN int added = 1;"] {
        assert_eq!(changed(&files, "// here", unknown), ["everything"], "{unknown}");
    }
    assert_eq!(changed(&files, "EMPTY /* nothing */", "EMPTY EARLY"), ["everything"]);
}

#[test]
fn a_macro_that_forms_names_counts_only_for_names_that_it_can_form() {
    let text = "#define SINGLE(op) op##f\n#define KEY(a, b) a##_##b\n#define ROW(n) row_##n\n\
                #define sinf(x) 1\n#define half 2\n#define row_1 3\n#define arrow_1 4\n\
                int f(void) { return SINGLE(sin)(0); }\nint g(void) { return ROW(1); }\nint h(void) { return KEY(x, y); }\n";
    let files = [("a.c", text)];
    assert_eq!(changed(&files, "(x) 1", "(x) 5"), ["a.c:f"]);
    assert_eq!(changed(&files, "half 2", "half 5"), NOTHING);
    assert_eq!(changed(&files, "row_1 3", "row_1 5"), ["a.c:g", "a.c:h"]);
    assert_eq!(changed(&files, "row_1 4", "row_1 5"), ["a.c:h"]);
}

#[test]
fn a_table_with_conditions_in_it_counts_for_its_readers() {
    let text = "static const Row rows[] = {\n{ \"a\", 1 },\n#if defined(MORE)\n{ \"b\", 2 },\n#endif\n{ 0, 0 }\n};\n\
                int f(void) { return rows[0].n; }\nint g(void) { return 0; }\n";
    assert_eq!(changed(&[("a.c", text)], "1 }", "3 }"), ["a.c:f"]);
}

#[test]
fn no_token_is_lost() {
    let marked = [("a.c", "\u{feff}unsigned char most = 200;\r\nint f(void) { return most; }\r\n")];
    assert_eq!(changed(&marked, "unsigned", "signed"), ["a.c:f"]);
    let rust = "macro_rules! all { ($($x:expr),*) => { $($x)&&* } }\nfn f() -> bool { all!(true, false) }\n";
    assert_eq!(changed(&[("a.rs", rust)], "&&", "||"), ["a.rs:f"]);
}

#[test]
fn no_text_makes_the_analysis_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces: Vec<_> =
        "#define #include #if #endif \n \n ( ) { } ; ## \" R\"( /* int x < template class fn impl é \\"
            .split(' ')
            .collect();
    for language in [Language::C, Language::Cpp, Language::Rust].into_iter().cycle().take(600) {
        let text: Vec<_> = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let items = language.items(text.join(" ").as_bytes());
        assert!(items.iter().all(|item| item.lines.start() <= item.lines.end()), "{text:?}");
    }
}

fn ordered(order: Order, by_cost: bool) -> Vec<usize> {
    let sets = [vec![0], vec![0, 1, 2], vec![0, 1, 2, 3], vec![4, 5]].map(FixedBitSet::from_iter);
    let coverage = sets.map(|set| Coverage { functions: set.clone(), blocks: set, lack: None });
    let candidate = |index: usize| Candidate {
        coverage: Some(&coverage[index]),
        faults: FixedBitSet::from_iter([vec![], vec![0, 1], vec![0], vec![2]][index].clone()),
        recency: [1.0, 0.0, 0.5, 0.0][index],
        cost: Some(std::time::Duration::from_secs([1, 1, 10, 1][index])),
    };
    Ordering { order, by_cost, ..Ordering::default() }
        .apply(&[0, 1, 2, 3].map(candidate), &FixedBitSet::from_iter([3, 4]))
}

#[test]
fn each_order_puts_its_own_first() {
    assert_eq!(ordered(Order::Written, false), [0, 1, 2, 3]);
    assert_eq!(ordered(Order::Total, false), [2, 1, 3, 0]);
    assert_eq!(ordered(Order::Total, true), [1, 3, 0, 2]);
    assert_eq!(ordered(Order::Additional, false), [2, 3, 1, 0]);
    assert_eq!(ordered(Order::Changed, false), [2, 3, 0, 1]);
    assert_eq!(ordered(Order::Changed, true), [3, 2, 0, 1]);
    assert_eq!(ordered(Order::Exposing, false), [1, 3, 2, 0]);
    assert_eq!(ordered(Order::Recent, false), [0, 2, 1, 3]);
    assert_eq!(ordered(Order::Auto, false), [2, 3, 0, 1]);
}

#[test]
fn minimizing_finds_what_trying_every_subset_finds() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let sets: Vec<FixedBitSet> = (0..9).map(|_| (0..14).filter(|_| random.u8(..4) == 0).collect()).collect();
        let union =
            |chosen: &[usize]| FixedBitSet::from_iter(chosen.iter().flat_map(|it| sets[*it].ones())).count_ones(..);
        let all = union(&Vec::from_iter(0..9));
        let subsets = (0..1 << 9).map(|mask: u32| Vec::from_iter((0..9).filter(|bit| mask >> bit & 1 == 1)));
        let fewest = subsets.filter(|subset| union(subset) == all).map(|subset| subset.len()).min();
        let (chosen, is_proved) = minimize(&Vec::from_iter(&sets));
        assert_eq!((union(&chosen), Some(chosen.len()), is_proved), (all, fewest, true));
    }
}
