//! `hunt`, through the binary, on subjects made of shell functions.

#[path = "support/project.rs"]
#[allow(dead_code)]
mod project;
#[path = "support/terminal.rs"]
mod terminal;

use std::process::Command;

use project::{Project, assert_contains, named};
use serde_json::{Value, json};

/// A kettle that keeps its state in files. In the new version, tea is cold after a refill.
const KETTLE: &str = r#"
fill() { if [ -e hot ]; then echo x > refilled; fi; echo "$1" > water; echo "filled with $1 cups"; }
boil() { if [ -e water ]; then echo x > hot; echo boiling; else echo 'error: no water'; fi; }
look() { echo 'a kettle'; }
roll() { od -An -N4 -tu4 /dev/urandom; }
"#;
const POUR: &str = "pour() { if [ -e hot ]; then echo 'hot tea'; else echo 'error: cold'; fi; }";
const BAD_POUR: &str = "pour() { if [ -e refilled ]; then echo 'cold tea'; elif [ -e hot ]; then echo 'hot tea'; else echo 'error: cold'; fi; }";

fn kettle() -> Project {
    let project = Project::shell(&format!("{KETTLE}{POUR}"), &format!("{KETTLE}{BAD_POUR}"));
    for command in ["fill 2", "boil", "look", "pour", "roll"] {
        project.grain(&command[..4], format!("{command}\n"));
    }
    project
}

fn hunt(project: &Project, versions: &str, more: &[&str]) -> (Value, i32) {
    project.json(&[&["hunt", "--versions", versions], more].concat())
}

fn findings(report: &Value) -> Vec<(&str, Vec<&str>)> {
    let found = report["hunt"]["findings"].as_array().unwrap_or_else(|| panic!("{report:#}")).iter();
    fn commands(finding: &Value) -> Vec<&str> {
        finding["commands"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect()
    }
    found.map(|finding| (finding["kind"].as_str().unwrap(), commands(finding))).collect()
}

#[test]
fn a_fault_that_needs_a_sequence_is_found_shrunk_stored_and_saved() {
    let project = kettle();
    assert_eq!(named(&project.run("all"), "differs"), [""; 0]);
    let (report, code) = hunt(&project, "old,new", &["--count", "100", "--findings", "1"]);
    assert_eq!((code, findings(&report)), (1, vec![("differs", vec!["fill 2", "boil", "fill 2", "pour"])]));
    assert_contains(&project.gristmill(&["diff"]).stdout, "cold tea");
    assert!(!project.path("universe/hunted").exists());

    assert_eq!(project.gristmill(&["hunt", "--run", report["run"].as_str().unwrap()]).code, 0);
    assert_eq!(named(&project.run("hunted"), "differs"), [report["hunt"]["findings"][0]["test"].as_str().unwrap()]);
    assert_eq!(project.gristmill(&["gc", "--keep", "1"]).code, 0);
    assert_eq!(std::fs::read_dir(project.path(".gristmill/hunts")).unwrap().count(), 0);
}

#[test]
fn a_version_against_itself_gives_no_finding_and_a_steady_suite_that_a_seed_repeats() {
    let project = kettle();
    let (first, code) = hunt(&project, "old,old", &["--count", "30", "--seed", "3", "--jobs", "1"]);
    assert_eq!((code, findings(&first).len(), &first["hunt"]["unsteady"]), (0, 0, &json!(1)));
    assert_eq!(first["hunt"]["sequences"], 30);
    let (other, _) = hunt(&project, "old,old", &["--count", "30", "--seed", "4"]);
    let (again, _) = hunt(&project, "old,old", &["--count", "30", "--seed", "3", "--save-steady"]);
    assert_eq!(first["hunt"]["steady"], again["hunt"]["steady"]);
    assert_ne!(first["hunt"]["steady"], other["hunt"]["steady"]);
    let (rerun, _) = project.json(&["run", "steady", "--versions", "old,old"]);
    assert_eq!(named(&rerun["pairs"][0], "same").len(), first["hunt"]["steady"].as_array().unwrap().len());
}

#[test]
fn a_boundary_value_crashes_a_single_version() {
    let project = Project::shell("share() { [ \"$1\" != 0 ] || kill -SEGV $$; echo shared; }", "");
    project.grain("share", "share 4\n");
    let (report, code) = hunt(&project, "old", &["--count", "60", "--findings", "1"]);
    assert_eq!((code, findings(&report)), (2, vec![("crash", vec!["share 0"])]));
}

#[test]
fn a_hang_is_paid_for_once() {
    let project = Project::shell("walk() { [ \"$1\" = 3 ] || sleep 600; echo there; }", "");
    project.configure("timeout = '1s'").grain("near", "walk 3\n").grain("far", "walk 4\n");
    let (report, code) = hunt(&project, "old", &["--count", "12"]);
    assert_eq!((code, findings(&report)), (2, vec![("hang", vec!["walk 4"])]));
    assert_eq!((&report["hunt"]["sequences"], &report["hunt"]["timeouts"]), (&json!(12), &json!(1)));
}

#[test]
fn confirming_is_bounded_too_and_what_it_leaves_can_be_saved() {
    let project = Project::doing("echo 1", "echo 2");
    // The search stores no run, so this waits only while the test is confirmed.
    let runs = format!("{} -C {} runs", project::GRISTMILL, project.root().display());
    project.write("new/lib.sh", format!("go() {{ case $({runs}) in *hunt*) sleep 900;; esac; echo 2; }}"));
    project.configure("timeout = '10m'");
    let output = project.gristmill(&["hunt", "--seconds", "12", "--count", "1", "--unconfined"]);
    assert_eq!(output.code, 2, "{}", output.stderr);
    assert_contains(&output.stdout, "Not confirmed in time\n  differs  g.gr");
    assert_contains(&output.stdout, "Found 0 tests in");
    assert_contains(&output.stderr, "Confirming was stopped after 12 s");
    assert!(project.read(".gristmill/hunts/1.json").contains("g.gr") && !project.has_survivors());
}

#[test]
fn only_a_changed_banner_is_called_a_finding() {
    let project = Project::shell("echo Welcome; go() { echo 1; }", "echo Hello; go() { echo 2; }");
    project.grain("g", "go\n");
    let output = project.gristmill(&["hunt", "--count", "1"]);
    assert_contains(&output.stdout, "Found 1 test in");
    assert_contains(&output.stdout, "1 differs; 1 finding");
    assert_eq!((output.stdout + &output.stderr).matches("finding").count(), 1);
}

#[test]
fn a_failure_to_save_is_trouble_and_leaves_one_json_document() {
    let project = Project::shell("share() { [ \"$1\" != 0 ] || echo none; }", "share() { :; }");
    project.grain("share", "share 4\n").write("universe/hunted", "not a folder");
    let (report, code) = hunt(&project, "old,new", &["--count", "60", "--findings", "1", "--save"]);
    assert_eq!((code, findings(&report)), (2, vec![("differs", vec!["share 0"])]));
}

#[test]
fn a_noisy_variant_is_no_finding_and_costs_few_sessions() {
    let deal = "deal() { if [ \"$1\" = 0 ]; then tr -dc 'a-z\\n' < /dev/urandom | head -n 40; else echo none; fi; }";
    let project = Project::shell(deal, deal);
    project.grain("deal", "deal 1\n");
    let (report, code) = hunt(&project, "old,new", &["--count", "5"]);
    assert_eq!((code, findings(&report)), (0, vec![]));
    assert!(report["hunt"]["sessions"].as_u64().is_some_and(|sessions| (16..60).contains(&sessions)), "{report:#}");
}

/// Of its many commands, only `knock` counts, and only coverage shows that it does.
const DOOR: &str = r#"#include <stdio.h>
#include <string.h>
static int knocks, echoes;
static const char *knock(void) {
    if (++knocks > 4)
        echoes++;
    return knocks == 15 ? "ANSWER" : "quiet";
}
int main(void) {
    char line[99];
    while (printf("> "), fflush(stdout), fgets(line, sizeof line, stdin))
        puts(strcmp(line, "knock\n") == 0 ? knock() : "quiet");
}
"#;

/// The versions `old` and `new` of a door, each with an instrumented build, in which `COUNTING` is defined.
fn doors(sources: [String; 2]) -> Project {
    let project = Project::empty();
    project.write("gristmill.toml", "[client]\ncommand = '{version}/door'\nprompt = '> $'\n");
    for (name, source) in ["old", "new"].into_iter().zip(sources) {
        project.write(&format!("{name}-source/door.c"), source);
        let build = format!(
            "mkdir {name} {name}-counting && cc -o {name}/door {name}-source/door.c && \
             cd {name}-counting && cc --coverage -DCOUNTING -o door ../{name}-source/door.c"
        );
        assert!(Command::new("sh").args(["-c", &build]).current_dir(project.root()).status().unwrap().success());
        project.configure(&format!(
            "[[version]]\nname = '{name}'\npath = '{name}'\nsource = '{name}-source'\ninstrumented = '{name}-counting'"
        ));
    }
    project
}

#[test]
fn a_crash_that_the_instrumented_build_lacks_is_found() {
    let crashing = DOOR.replace("    if (++knocks", "#ifndef COUNTING\n__builtin_trap();\n#endif\n    if (++knocks");
    let project = doors([crashing, DOOR.to_owned()]);
    project.grain("knock", "knock\n");
    let (report, code) = hunt(&project, "old,new", &["--count", "1"]);
    assert_eq!((code, findings(&report)), (1, vec![("crash", vec!["knock"])]));
    assert_eq!(report["hunt"]["coverage"], true);
}

#[test]
fn coverage_steers_toward_a_changed_function_and_picks_the_steady_suite() {
    let project = doors(["come in", "go away"].map(|answer| DOOR.replace("ANSWER", answer)));
    for number in 1..32 {
        project.grain(&format!("wait{number}"), format!("wait{number}\n"));
    }
    project.grain("knock", "knock\n");
    let (guided, _) = hunt(&project, "old,new", &["--count", "35", "--findings", "1"]);
    assert_eq!(findings(&guided), [("differs", vec!["knock"; 15])]);
    let (unguided, _) = hunt(&project, "old,new", &["--count", "35", "--no-coverage"]);
    assert_eq!((findings(&unguided), &unguided["hunt"]["coverage"]), (vec![], &json!(false)));

    let (alone, _) = hunt(&project, "old", &["--count", "60", "--save-steady"]);
    assert!((1..=2).contains(&alone["hunt"]["steady"].as_array().unwrap().len()), "{alone:#}");
    let reached = |suite| project.json(&["coverage", suite, "--versions", "old"]).0["reached"]["blocks"].as_u64();
    assert!(reached("steady") > reached("all"));
}

#[test]
fn commands_that_come_and_go_are_kept_apart_from_those_that_change() {
    let project = Project::shell("aged() { echo a; }\nkept() { echo 1; }", "born() { echo b; }\nkept() { echo 2; }");
    project.grain("aged", "aged\n").grain("born", "born\n").grain("kept", "kept\n");
    let (report, _) = hunt(&project, "old,new", &["--count", "10"]);
    assert_eq!(findings(&report), [("differs", vec!["kept"]), ("gone", vec!["aged"]), ("new", vec!["born"])]);
}

#[test]
fn a_tag_keeps_a_grain_out_even_as_part_of_a_test() {
    let project = Project::doing("echo 1", "echo 2");
    project.grain("g", "#@ tags: no-hunt\ngo\n").grain("slow", "#@ tags: slow\ngo\n").grain("hello", "echo hello\n");
    project.write("universe/story.ts", "hello.gr\ng.gr\n");
    assert_eq!(hunt(&project, "old,new", &["--count", "8", "--without", "slow"]).1, 0);
    assert_eq!(hunt(&project, "old,new", &["--count", "8"]).1, 1);
}

#[test]
fn a_hunt_writes_nothing_outside_its_sandbox_where_bubblewrap_is_installed() {
    let project = Project::shell("", "");
    project.grain("note", format!("echo x > {}; echo x > inside\n", project.path("outside").display()));
    let temporary = tempfile::tempdir().unwrap();
    let mut command = project.command(&["hunt", "--versions", "old", "--count", "1", "--format", "json"]);
    let report = project::Output::of(command.env("TMPDIR", temporary.path())).json();
    let has_bubblewrap = gristmill::session::bubblewrap().is_some();
    assert_eq!(
        (&report["hunt"]["confined"], project.path("outside").exists()),
        (&json!(has_bubblewrap), !has_bubblewrap)
    );
    assert_eq!(std::fs::read_dir(temporary.path()).unwrap().count(), 0);
    hunt(&project, "old", &["--count", "1", "--unconfined"]);
    assert!(project.path("outside").exists());
}

#[test]
fn bad_requests_are_refused() {
    let project = Project::shell("", "");
    for (words, cause) in [
        ("--versions old,new", "no grain to hunt with"),
        ("--versions old,new,old", "one version or two"),
        ("--versions olde", "did you mean `old`"),
        ("--seconds 0", "above 0"),
        ("--run 7", "is not a hunt"),
    ] {
        let output = project.gristmill(&["hunt"].into_iter().chain(words.split(' ')).collect::<Vec<_>>());
        assert_eq!(output.code, 2);
        assert_contains(&output.stderr, cause);
    }
}

#[test]
fn the_workbench_shows_a_hunt_as_it_goes_and_saves_its_findings() {
    let (project, home) = (kettle(), tempfile::tempdir().unwrap());
    let mut screen = terminal::Terminal::start(terminal::workbench(project.root(), home.path()), 80, 24);
    screen.wait_for("fill").press("H").wait_for("runs them for real").press("r");
    screen.wait_for(" 4 grains").press("x").wait_for("stored as run 1");
    // What depends on how long the hunt ran is left out of the pictures.
    let varying = regex::Regex::new(r"(?m)^.*(?:stored as run|sequences,|confined|Gristmill|Universe).*\n").unwrap();
    let small = varying.replace_all(&screen.wait_for("save findings").text(), "\n").into_owned();
    screen.resize(160, 48).wait_until("the wide layout", |it| it.text().contains("╮╭") && it.text().contains("? help"));
    insta::assert_snapshot!("hunt_done", format!("{small}\n{}", varying.replace_all(&screen.text(), "\n")));
    screen.press("s").wait_for("Saved 1 test");
    assert_eq!(named(&project.run("hunted"), "differs").len(), 1);
}
