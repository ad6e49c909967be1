//! Coverage, selection, ordering, minimization and studies, through the real binary on programs that it builds.

#[path = "support/headless.rs"]
mod headless;
#[path = "support/project.rs"]
#[allow(dead_code)]
mod project;

use std::process::Command;

use headless::Headless;
use insta::assert_snapshot;
use project::{Project, assert_contains, named};
use serde_json::Value;

const TOOL: &str = r#"#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/wait.h>
#define PRICE 3
static int stock = 10;
static const char *const names[] = {"rye", "oats"};
static void price(void) { printf("%d\n", PRICE); }
static void count(void) { printf("%d\n", stock); }
static void name(int i) {
    if (i)
        puts(names[1]);
    else
        puts(names[0]);
}
static void unused(void) { puts("never"); }
static void last_words(void) { puts("bye"); fflush(stdout); _exit(0); }
static void in_child(void) { fflush(stdout); if (!fork()) last_words(); wait(0); }
static void prepare(void) { fputs("seed", fopen("start", "w")); }
static void store(void) { fprintf(fopen("kept", "w"), "%d", getpid()); }
static void view(void) { puts("a number"); }
int main(int argc, char **argv) {
    char line[99];
    if (argc > 1) { argv[1][0] == 'p' ? prepare() : view(); return 0; }
    while (printf("> "), fflush(stdout), fgets(line, sizeof line, stdin)) {
        switch (line[0]) {
        case 'p': price(); break;
        case 'c': count(); break;
        case 'n': name(line[1] == '1'); break;
        case 'u': unused(); break;
        case 'd': last_words(); break;
        case 'f': in_child(); break;
        case 's': store(); break;
        }
    }
}
"#;

const CONFIG: &str = "[build]\nrepo = 'repo'\ncommand = 'cc -o tool tool.c'\n\
    [coverage]\ncommand = 'cc --coverage -o tool tool.c'\n\
    [client]\ncommand = '{version}/tool'\nprompt = '> $'\n[prepare]\ncommands = ['{version}/tool prepare']\n\
    [[view]]\nfiles = ['kept']\ncommand = '{version}/tool view {file}'\n";

fn git(project: &Project, words: &[&str]) {
    let mut command = Command::new("git");
    command.arg("-C").arg(project.path("repo")).args(["-c", "user.name=T", "-c", "user.email=t@example.invalid"]);
    let output = command.args(words).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn commit(project: &Project, tag: &str) {
    git(project, &["add", "."]);
    git(project, &["commit", "--allow-empty", "-m", tag]);
    git(project, &["tag", "--force", tag]);
}

/// A repository whose tag `old` holds `text` as `file`, and a grain for each of `lines`.
fn subject(config: &str, (file, text): (&str, &str), lines: &[&str]) -> Project {
    let project = Project::empty();
    project.write("gristmill.toml", config).write(&format!("repo/{file}"), text);
    for line in lines {
        project.grain(line, format!("{line}\n"));
    }
    git(&project, &["init"]);
    commit(&project, "old");
    project
}

fn tool(lines: &[&str]) -> Project {
    subject(CONFIG, ("tool.c", TOOL), lines)
}

/// Makes `new` the tag `old` with one replacement in `file`.
fn change(project: &Project, file: &str, from: &str, to: &str) {
    git(project, &["checkout", "--detach", "old"]);
    let (file, text) = (format!("repo/{file}"), project.read(&format!("repo/{file}")));
    assert_contains(&text, from);
    project.write(&file, text.replace(from, to));
    commit(project, "new");
}

fn select(project: &Project) -> Value {
    let (report, code) = project.json(&["run", "all", "--versions", "old,new", "--select"]);
    assert!(code < 2, "{report:#}");
    report["pairs"][0].clone()
}

fn selected(pair: &Value) -> Vec<String> {
    ["same", "noisy", "differs", "error"].iter().flat_map(|outcome| named(pair, outcome)).collect()
}

fn reason(pair: &Value, test: &str) -> String {
    let test = pair["tests"].as_array().unwrap().iter().find(|it| it["name"] == test).unwrap();
    test["reason"].as_str().unwrap().to_owned()
}

#[test]
fn a_change_selects_the_tests_that_it_can_reach() {
    let project = tool(&["price", "count", "n0", "n1", "store"]);
    let cases: [(_, _, &[&str]); 4] = [
        ("PRICE 3", "PRICE 4", &["price.gr"]),
        ("stock = 10", "stock = 11", &["count.gr"]),
        ("\"oats\"", "\"barley\"", &["n0.gr", "n1.gr"]),
        ("a number", "digits", &["store.gr"]),
    ];
    for (from, to, expected) in cases {
        change(&project, "tool.c", from, to);
        let pair = select(&project);
        assert_eq!(selected(&pair), expected, "{pair:#}");
        assert_eq!(named(&pair, "differs").last().map(String::as_str), expected.last().copied());
    }
    change(&project, "tool.c", "never", "not ever");
    let output = project.gristmill(&["run", "all", "--versions", "old,new", "--select", "--why"]);
    assert_eq!(output.code, 0);
    assert_contains(&output.stdout, "No test reaches these changed functions:\n  unused (tool.c:16, edited)");
    assert_contains(&output.stdout, "skip price.gr  it reaches no changed function");
    assert_contains(&output.stdout, "5 skipped");
}

#[test]
fn a_test_in_doubt_is_selected_and_says_why() {
    let project = tool(&["price", "count", "n0", "die", "fork"]);
    project.grain("tagged", "#@ tags: always\nprice\n");
    change(&project, "tool.c", "bye", "farewell");
    let pair = select(&project);
    assert_eq!(named(&pair, "differs"), ["die.gr", "fork.gr"]);
    assert_eq!(named(&pair, "skipped"), ["count.gr", "n0.gr", "price.gr"]);
    assert_contains(&reason(&pair, "die.gr"), "the client left none");
    assert_contains(&reason(&pair, "fork.gr"), "forks");
    assert_contains(&reason(&pair, "tagged.gr"), "`always`");

    project.grain("count", "count\ncount\n").grain("n1", "n1\n");
    let pair = select(&project);
    assert_eq!(["count.gr", "n1.gr"].map(|test| reason(&pair, test)), ["it is new or edited"; 2]);
    assert_eq!(named(&select(&project), "skipped"), ["count.gr", "n0.gr", "n1.gr", "price.gr"]);
}

#[test]
fn what_bears_on_every_test_selects_them_all() {
    let project = tool(&["price", "count"]);
    change(&project, "tool.c", "seed", "grain");
    assert_contains(&reason(&select(&project), "price.gr"), "start state reaches prepare");

    project.configure("[[version]]\nname = 'new'\ngit = 'old'\nbuild = 'cc -O2 -o tool tool.c'");
    assert_contains(&reason(&select(&project), "price.gr"), "built by different commands");
    project.write("gristmill.toml", CONFIG.replace(" --coverage", ""));
    assert_contains(&reason(&select(&project), "price.gr"), "is instrumented");
}

#[test]
fn a_file_that_is_not_code_selects_only_where_the_build_or_a_session_used_it() {
    let config = command_config("cc FLAGS $(cat flags) -g -o tool tool.c", "--coverage");
    let text = "#include <stdio.h>\n#include <string.h>\nvoid a(void) { puts(\"a\"); }\nvoid b(void) { printf(\"%d\\n\", B); }\n\
                int main(int count, char **words) { if (*words[1] == 'a') a(); else b(); }\n";
    let project = subject(&config, ("tool.c", text), &[]);
    project.grain("a", "tool a\n").grain("b", "tool b\n").grain("data", "tool b; cat $version/data\n");
    project.write("repo/flags", "-DB=1").write("repo/data", "1").write("repo/qa/a.gr", "1");
    commit(&project, "old");
    let after = |edits: &[[&str; 2]]| {
        git(&project, &["checkout", "--detach", "old"]);
        for [file, text] in edits {
            project.write(&format!("repo/{file}"), text);
        }
        commit(&project, "new");
        select(&project)
    };
    let edited = text.replace("puts(\"a\")", "puts(\"A\")");
    assert_eq!(selected(&after(&[["tool.c", &edited], ["qa/a.gr", "2"], ["qa/new.gr", "3"]])), ["a.gr"]);
    assert_eq!(selected(&after(&[["tool.c", &edited], ["data", "2"]])), ["a.gr", "data.gr"]);
    assert_eq!(selected(&after(&[["flags", "-DB=1 -Wall"]])), [""; 0]);
    assert_contains(&reason(&after(&[["flags", "-DB=2"]]), "b.gr"), "flags changed");

    project.write("gristmill.toml", config.replace("[client]", "ignore = ['flags']\n[client]"));
    assert_eq!(selected(&select(&project)), [""; 0]);
}

#[test]
fn code_that_bears_on_a_test_without_being_executed_in_the_instrumented_build_selects_it() {
    let cases = [
        ("cc FLAGS -DN=$(wc -l <tool.c) -o tool tool.c", "int main(void) { return N; }\n", "\n", "\n\n"),
        (
            "cc FLAGS -rdynamic -o tool tool.c",
            "#include <dlfcn.h>\nint main(void) { return !dlsym(0, \"hook\"); }\n",
            "int main",
            "void hook(void) {}\nint main",
        ),
        (
            "cc -O2 FLAGS -o tool tool.c",
            "int quick(void) { return 1; }\nint main(void) {\n#ifdef __OPTIMIZE__\n return quick();\n#endif\n}\n",
            "return 1",
            "return 2",
        ),
    ];
    for (build, text, from, to) in cases {
        let project = subject(&command_config(build, "--coverage -O0"), ("tool.c", text), &["tool"]);
        change(&project, "tool.c", from, to);
        assert_eq!(named(&select(&project), "differs"), ["tool.gr"], "{build}");
    }
}

#[test]
fn each_pair_of_a_sequence_selects_for_itself() {
    let project = tool(&["price", "count"]);
    change(&project, "tool.c", "PRICE 3", "PRICE 4");
    project.write("repo/tool.c", project.read("repo/tool.c").replace("= 10", "= 11"));
    commit(&project, "newest");
    let (report, _) = project.json(&["run", "all", "--versions", "old,new,newest", "--select"]);
    let outcomes = |pair: usize| ["differs", "skipped"].map(|outcome| named(&report["pairs"][pair], outcome));
    assert_eq!([outcomes(0), outcomes(1)], [[["price.gr"], ["count.gr"]], [["count.gr"], ["price.gr"]]]);
}

#[test]
fn versions_in_folders_name_their_sources_and_instrumented_builds() {
    let project = Project::empty();
    project.grain("price", "price\n").grain("count", "count\n");
    project.write("gristmill.toml", &CONFIG[CONFIG.find("[client]").unwrap()..]);
    for (name, price) in [("old", "PRICE 3"), ("new", "PRICE 4")] {
        project.write(&format!("{name}-source/tool.c"), TOOL.replace("PRICE 3", price));
        let build = format!(
            "mkdir {name} {name}-counting && cc -o {name}/tool {name}-source/tool.c && \
             cd {name}-counting && cc --coverage -o tool ../{name}-source/tool.c"
        );
        assert!(Command::new("sh").args(["-c", &build]).current_dir(project.root()).status().unwrap().success());
        project.configure(&format!("[[version]]\nname = '{name}'\npath = '{name}'\nsource = '{name}-source'"));
    }
    assert_contains(&reason(&select(&project), "count.gr"), "it looks up tool, which differs");
    let refused = project.gristmill(&["run", "all", "--order", "total"]);
    assert_eq!(refused.code, 2);
    assert_contains(&refused.stderr, "set `instrumented` in its [[version]]");
    let config = project.read("gristmill.toml").replace("path = 'old'", "path = 'old'\ninstrumented = 'old-counting'");
    project.write("gristmill.toml", config);
    assert_eq!(selected(&select(&project)), ["price.gr"]);
    project.write("new-source/Makefile", "");
    assert_contains(&reason(&select(&project), "count.gr"), "Makefile changed");
}

#[test]
fn rust_is_covered_through_llvm() {
    let text = "use std::io::Write;\nconst PRICE: u32 = 3;\nfn price() { println!(\"{PRICE}\"); }\n\
                fn name(long: bool) { if long { println!(\"oats\") } else { println!(\"rye\") } }\n\
                fn prompt() { print!(\"> \"); std::io::stdout().flush().unwrap(); }\n\
                fn main() { prompt(); for line in std::io::stdin().lines() { match &*line.unwrap() {\n\
                \"price\" => price(), \"abort\" => std::process::abort(), line => name(line == \"n1\") }; prompt(); } }\n";
    let config = "[build]\nrepo = 'repo'\ncommand = 'rustc tool.rs'\n\
                  [coverage]\ncommand = 'rustc -C instrument-coverage tool.rs'\n\
                  [client]\ncommand = '{version}/tool'\nprompt = '> $'\n";
    let project = subject(config, ("tool.rs", text), &["price", "n0", "n1"]);
    change(&project, "tool.rs", "= 3", "= 4");
    assert_eq!(selected(&select(&project)), ["price.gr"]);
    project.grain("n2", "n2\n").grain("abort", "abort\n");
    let (small, _) = project.json(&["minimize", "small", "--versions", "old"]);
    assert_eq!(small["tests"], serde_json::json!(["abort.gr", "n0.gr", "n1.gr", "price.gr"]));
}

/// Commands that `build` makes as `tool`, with `FLAGS` in it replaced by `flags` for coverage.
fn command_config(build: &str, flags: &str) -> String {
    let (plain, counting) = (build.replace("FLAGS", ""), build.replace("FLAGS", flags));
    format!(
        "[build]\nrepo = 'repo'\ncommand = '{plain}'\n[coverage]\ncommand = '{counting}'\n\
         [client]\nkind = 'command'\ncommand = '{{version}}/tool'\n"
    )
}

#[test]
fn a_helper_that_is_started_with_a_clean_environment_is_noticed() {
    let c = "#include <stdio.h>\n#include <stdlib.h>\nvoid help(void) { puts(\"four\"); }\n\
             int main(int argc, char **argv) { char line[999];\n\
             if (argc == 1) help();\n\
             else if (*argv[1] == 'h') sprintf(line, \"env -i %s\", argv[0]), system(line); }\n";
    let rust = "fn help() { println!(\"four\"); }\n\
                fn main() { match std::env::args().nth(1).as_deref() { None => help(), Some(\"help\") => {\n\
                std::process::Command::new(\"env\").arg(\"-i\").arg(std::env::current_exe().unwrap()).status().unwrap(); }\n\
                _ => {} } }\n";
    let cases = [
        (command_config("cc FLAGS -o tool tool.c", "--coverage"), ("tool.c", c)),
        (command_config("rustc FLAGS tool.rs", "-C instrument-coverage"), ("tool.rs", rust)),
    ];
    for (config, source) in cases {
        let project = subject(&config, source, &["tool help", "tool idle"]);
        change(&project, source.0, "four", "five");
        // Sessions that overlap cannot tell whose helper it was.
        let (report, _) = project.json(&["run", "all", "--versions", "old,new", "--select", "--jobs", "1"]);
        let pair = &report["pairs"][0];
        assert_eq!(named(pair, "differs"), ["tool help.gr"], "{pair:#}");
        assert_contains(&reason(pair, "tool help.gr"), "lost its environment");
    }
}

#[test]
#[ignore = "needs clang"]
fn a_function_that_is_left_before_its_first_branch_counts_as_executed() {
    let text = "#include <setjmp.h>\n#include <stdio.h>\n#include <stdlib.h>\njmp_buf back;\n\
                void raise_it() { throw 1; }\nvoid jump() { longjmp(back, 1); }\nvoid quit() { exit(0); }\n\
                void thrown(int n) { puts(\"T1\"); raise_it(); if (n) puts(\"a\"); else puts(\"b\"); }\n\
                void jumped(int n) { puts(\"J1\"); jump(); if (n) puts(\"a\"); else puts(\"b\"); }\n\
                void exited(int n) { puts(\"E1\"); quit(); if (n) puts(\"a\"); else puts(\"b\"); }\n\
                void straight() { puts(\"S1\"); quit(); }\n\
                int main(int n, char **words) { switch (*words[1]) {\n\
                case 't': try { thrown(n); } catch (int) {} break;\n\
                case 'j': if (!setjmp(back)) jumped(n); break;\n\
                case 'e': exited(n); break;\ncase 's': straight(); } }\n";
    let compilers = [
        ("g++", "--coverage", true),
        ("clang++", "-fprofile-instr-generate -fcoverage-mapping", true),
        ("clang++", "--coverage", false),
    ];
    for (compiler, flags, is_exact) in compilers {
        let config = command_config(&format!("{compiler} FLAGS -o tool tool.cpp"), flags);
        let project = subject(&config, ("tool.cpp", text), &["tool t", "tool j", "tool e", "tool s"]);
        for (from, test) in [("T1", "tool t.gr"), ("J1", "tool j.gr"), ("E1", "tool e.gr"), ("S1", "tool s.gr")] {
            change(&project, "tool.cpp", from, "changed");
            let pair = select(&project);
            assert_eq!(named(&pair, "differs"), [test], "{compiler} {flags}: {pair:#}");
            if is_exact || from == "S1" {
                assert_eq!(selected(&pair), [test], "{compiler} {flags}: {pair:#}");
            }
        }
    }
}

#[test]
fn minimizing_keeps_the_coverage_and_never_replaces_a_written_suite() {
    let project = tool(&["price", "price again", "n0", "n1"]);
    let minimize = |name, level| project.json(&["minimize", name, "--versions", "old", "--level", level]);
    assert_eq!(minimize("small", "functions").0["tests"].as_array().unwrap().len(), 2);
    assert_eq!(minimize("small", "blocks").0["tests"].as_array().unwrap().len(), 3);
    let reached = |suite| project.json(&["coverage", suite, "--versions", "old"]).0["reached"].clone();
    assert_eq!(reached("small"), reached("all"));
    project.write("suites/mine.suite", "n0.gr\n");
    assert_eq!((minimize("mine", "blocks").1, project.read("suites/mine.suite").as_str()), (2, "n0.gr\n"));
    let shown = project.gristmill(&["coverage", "--versions", "old", "--function", "tool.c:name"]).stdout;
    assert_eq!(shown, "name (tool.c:10): 2 tests\n  n0.gr\n  n1.gr\n");
}

#[test]
fn the_default_order_starts_with_what_differed_last() {
    let project = Project::shell("say() { :; }", "say() { echo $1; }");
    let log = project.path("log");
    for (name, says) in [("a", ""), ("b", ""), ("c", "; say new")] {
        project.grain(name, format!("echo {name} >> {}{says}\n", log.display()));
    }
    let first = |order| {
        project.write("log", "").gristmill(&["run", "all", "--jobs", "1", "--order", order]);
        project.read("log").lines().next().map(str::to_owned)
    };
    assert_eq!(["auto", "auto", "written"].map(|order| first(order).unwrap()), ["a", "c", "a"]);
}

#[test]
fn a_study_measures_pairs_and_patches_and_takes_up_what_it_has() {
    let project = tool(&["price", "count", "n0", "n1"]);
    change(&project, "tool.c", "PRICE 3", "PRICE 4");
    let patch = "--- a/tool.c\n+++ b/tool.c\n@@ -6,2 +6,2 @@\n-static int stock = 10;\n+static int stock = 9;\n \
                 static const char *const names[] = {\"rye\", \"oats\"};\n";
    project.write("faults/stock.patch", patch).write("suites/=sum(1).suite", "*.gr\n");
    let design = "suites = ['=sum(1)']\ngranularities = [1, 4]\nversions = ['old', 'new']\npatches = 'faults'\n\
                  base = 'old'\ntechniques = ['safe', 'edited', 'written', 'changed', 'total/cost']\n";
    project.write("studies/small.toml", design);
    let (results, code) = project.json(&["study", "small"]);
    assert_eq!(code, 0, "{results:#}");
    let figure = |table: &str, (size, pair, technique): (usize, &str, &str), field: &str| {
        let is_it = |row: &&Value| row["granularity"] == size && row["pair"] == pair && row["technique"] == technique;
        results[table].as_array().unwrap().iter().find(is_it).unwrap()[field].as_f64().unwrap()
    };
    for pair in ["old → new", "old + patches"] {
        assert_eq!([1, 4].map(|size| figure("subsets", (size, pair, "safe"), "share")), [0.25, 1.0]);
        // Neither change is inside a function.
        assert_eq!(["safe", "edited"].map(|it| figure("subsets", (1, pair, it), "faults_found")), [1.0, 0.0]);
    }
    assert_eq!(["written", "changed"].map(|it| figure("orders", (1, "old → new", it), "apfd")), [0.125, 0.875]);
    assert_eq!(project.json(&["study", "small"]).0, results, "even the times are those that were kept");

    assert_contains(&project.read(".gristmill/studies/small/results.csv"), "\n'=sum(1),1,old → new,safe,4,0.25,");
    assert_contains(&project.read(".gristmill/studies/small/matrix.csv"), "stock.patch\ncount.gr,0,1\nprice.gr,1,0\n");
    assert_contains(&project.read(".gristmill/studies/small/plot.svg"), "total/cost");
    let exposing =
        project.gristmill(&["run", "all", "--versions", "old,new", "--order", "exposing", "--faults", "small"]);
    assert_eq!(exposing.code, 1, "{}", exposing.stderr);

    project.write("studies/small.toml", design.replace("'safe'", "'save'").replace("[1, 4]", "[0]"));
    let refused = project.gristmill(&["study", "small"]).stderr;
    for wanted in ["studies/small.toml:2", "did you mean `safe`?"] {
        assert_contains(&refused, wanted);
    }
}

#[test]
fn on_the_demo_a_comment_selects_nothing_and_a_handler_under_a_tenth() {
    let project = Project::demo();
    git(&project, &["tag", "old", "v5"]);
    change(&project, "src/world.h", "/* The state of a game", "\n/* All the state\n   of a game");
    assert_eq!(selected(&select(&project)), [""; 0]);
    change(&project, "src/cmd_army.c", "Enlisted", "Recruited");
    let pair = select(&project);
    assert!(selected(&pair).len() * 10 < pair["tests"].as_array().unwrap().len(), "{:?}", selected(&pair));
    assert_eq!(named(&pair, "differs"), named(&project.run("all"), "differs"));
    assert!(!named(&pair, "differs").is_empty());
}

/// The screens, less the header, which holds the name of the temporary folder.
fn pictures(workbench: &mut Headless) -> String {
    workbench.pictures().lines().filter(|line| !line.contains("1 Universe")).map(|line| format!("{line}\n")).collect()
}

#[test]
fn the_universe_tab_shows_what_a_grain_reaches_and_what_reaches_a_function() {
    let project = tool(&["price", "n0", "n1"]);
    assert_contains(&Headless::open(project.root()).press("F").screen(80, 24), "no coverage is on record");
    assert_eq!(project.gristmill(&["coverage", "--versions", "old"]).code, 0);
    let mut workbench = Headless::open(project.root());
    assert_snapshot!("functions", pictures(workbench.press("F")));
    assert_snapshot!("reaching", pictures(workbench.write("name").press("enter")));
    let screen = workbench.press("down enter").screen(160, 48);
    for it in ["╭ n1.gr", "Covers  2 functions and ", "Reaches name  and 1 that"] {
        assert_contains(&screen, it);
    }
}

#[test]
fn the_run_tab_says_why_each_test_was_run_or_skipped() {
    let project = Project::demo();
    project.gristmill(&["run", "smoke", "--versions", "v4,v5", "--select"]);
    assert_snapshot!("why", pictures(Headless::open(project.root()).press("3 W")));
}

fn study_tab(project: &Project) -> Headless {
    let mut workbench = Headless::open(project.root());
    let screen = workbench.screen(160, 48);
    workbench.press(&screen[screen.find(" Study").unwrap() - 1..][..1]);
    workbench
}

#[test]
fn the_study_tab_makes_a_study_and_shows_its_results() {
    let project = Project::shell("", "");
    project.grain("a", "true\n");
    let mut workbench = study_tab(&project);
    assert_snapshot!("study_none", pictures(&mut workbench));
    assert_snapshot!("study_new", pictures(workbench.press("n").write("sizes").press("enter")));
    assert_contains(&workbench.press("enter").screen(160, 48), "set `instrumented` in its [[version]]");

    let row = |size: u32, technique: &str, share: f64| {
        let (all, apfd) = (2.0 / f64::from(size).sqrt(), 1.0 - share / 2.0);
        serde_json::json!({
            "suite": "all", "granularity": size, "pair": "old → new", "technique": technique, "tests": 64 / size,
            "share": share, "seconds": all * share, "seconds_for_all": all, "faults_found": 3.0, "faults": 3.0,
            "edited_functions": 2.0, "errors": 0.0, "apfd": apfd,
        })
    };
    let subsets = [row(1, "retest-all", 1.0), row(1, "safe", 0.25), row(4, "retest-all", 1.0), row(4, "safe", 0.75)];
    let orders = [row(1, "random", 0.8), row(1, "changed", 0.1), row(4, "random", 0.6), row(4, "changed", 0.4)];
    let results =
        serde_json::json!({"study": "sizes", "is_complete": true, "subsets": subsets, "orders": orders, "matrix": []});
    project.write(".gristmill/studies/sizes/results.json", results.to_string());
    assert_snapshot!("study_results", pictures(&mut study_tab(&project)));
}
