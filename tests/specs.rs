//! `frames` and `generate`, through the binary, and specs in the workbench.

#[path = "support/headless.rs"]
mod headless;
#[path = "support/orchard.rs"]
mod orchard;
#[path = "support/project.rs"]
#[allow(dead_code)]
mod project;

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use headless::Headless;
use insta::assert_snapshot;
use orchard::Orchard;
use project::{Project, assert_contains, named};

const LAMP: &str = "\
#@ command: lamp {colour} {state}
#@ tags: light
colour:
    'red'.
    blank.        [property listing]  #@ text:
    deep blue.    [single]            #@ text: #00f
state:
    on.           [if !listing]
    sideways.     [error] [if !listing]
fuse:
    whole.
    blown.        [if !listing]       #@ setup: blow.gr
";

const RED: &str = "universe/grains/generated/lamp/red_on.gr";

fn lamp_project() -> Project {
    let project = Project::shell("lamp() { echo \"$@\"; }", "lamp() { echo \"$@\" $blown; }");
    project.grain("blow", "blown=yes\n").write("specs/lamp.tsl", LAMP);
    project
}

fn suite(project: &Project) -> Vec<String> {
    project.read("suites/generated.suite").lines().skip(1).map(|it| it.replace("generated/lamp/", "")).collect()
}

#[test]
fn frames_needs_no_workspace_and_streams() {
    let project = Project::empty();
    project.write("huge.tsl", format!("digit:\n{}", "a.\n".repeat(10)).repeat(12));
    assert_eq!(project.gristmill(&["frames", "huge.tsl", "--count"]).stdout, "1000000000000\n");
    let mut child = project.command(&["frames", "huge.tsl"]).stdout(Stdio::piped()).spawn().unwrap();
    let second = BufReader::new(child.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    assert_contains(&second, "(Key = 1.1.1.");
    assert!(child.wait().unwrap().success());

    let (listed, _) = project.write("lamp.tsl", LAMP).json(&["frames", "lamp.tsl"]);
    assert_eq!((listed["frames"].as_array().unwrap().len(), &listed["frames"][1]["mark"]), (5, &"error".into()));
}

#[test]
fn frames_become_grains_and_tests_that_run() {
    let project = lamp_project();
    assert_eq!(project.gristmill(&["generate"]).code, 0);
    assert_eq!(suite(&project), ["deep-blue_on.gr", "red_sideways.gr", "red_on.gr", "red_on_blown.ts", "blank.gr"]);
    let body = |name: &str| project.read(&format!("universe/{name}")).split_once('\n').unwrap().1.to_owned();
    assert_eq!(body("grains/generated/lamp/deep-blue_on.gr"), "#@ tags: light\nlamp #00f on\n");
    assert_eq!(body("grains/generated/lamp/blank.gr"), "#@ tags: light\nlamp\n");
    assert_eq!(body("generated/lamp/red_on_blown.ts"), "blow.gr\ngenerated/lamp/red_on.gr\n");
    assert_eq!(named(&project.run("generated"), "differs"), ["generated/lamp/red_on_blown.ts"]);
    assert!(!project.transcript("generated/lamp/red_on_blown.ts").contains("an edit keeps"));
    assert_eq!(project.json(&["generate"]).0["written"], 0);
}

#[test]
fn generating_again_updates_and_removes_but_keeps_edits_and_what_is_in_use() {
    let project = lamp_project();
    project.gristmill(&["generate"]);
    let edited = format!("{}echo mine\n", project.read(RED));
    project.write(RED, &edited).write("universe/mine.ts", "generated/lamp/deep-blue_on.gr\n");
    let spec = LAMP.replace("lamp {", "lamp -v {").replace("deep blue", "navy").replace("sideways", "upward");
    let (report, _) = project.write("specs/lamp.tsl", spec).json(&["generate"]);
    assert_eq!((project.read(RED), &report["edited"][0]), (edited.clone(), &RED.into()));
    assert_contains(&project.read("universe/grains/generated/lamp/blank.gr"), "lamp -v\n");
    assert!(!project.path("universe/grains/generated/lamp/red_sideways.gr").exists());
    assert_eq!(report["in_use"][0], "universe/grains/generated/lamp/deep-blue_on.gr");

    std::fs::remove_file(project.path("specs/lamp.tsl")).unwrap();
    assert_eq!(project.gristmill(&["generate"]).code, 0);
    assert!(!project.path("universe/generated").exists() && !project.path("suites/generated.suite").exists());
    assert_eq!(project.read(RED), edited);
}

#[test]
fn a_stale_grain_stays_while_a_spec_or_the_start_state_needs_it() {
    let project = lamp_project();
    project.gristmill(&["generate"]);
    project.configure("[prepare]\ntest = 'generated/lamp/blank.gr'");
    let spec = "#@ command: lamp {n}\n#@ setup: generated/lamp/red_on.gr\nn:\none.\n";
    let (report, _) = project.write("specs/lamp.tsl", spec).json(&["generate"]);
    assert_eq!(report["in_use"], serde_json::json!(["universe/grains/generated/lamp/blank.gr", RED]));
    assert_eq!(project.gristmill(&["generate"]).code, 0);
}

#[test]
fn choices_that_read_alike_get_files_of_their_own() {
    let project = lamp_project();
    project.write("specs/lamp.tsl", "#@ command: lamp {n} {{n}} {\"a\": 1}\nn:\n<0.\n>0.\n../../0.\n");
    assert_eq!(project.json(&["generate"]).0["tests"], 3);
    assert_contains(&project.read("universe/grains/generated/lamp/0.gr"), "lamp <0 {n} {\"a\": 1}\n");
}

#[test]
fn a_bad_or_huge_spec_is_refused_before_any_file_is_written() {
    let huge = format!("#@ command: x\n{}", "c:\na.\nb.\n".repeat(40));
    for (spec, place, cause) in [
        (LAMP.replace("{state}", "{stat}"), "other.tsl:1", "did you mean `state`"),
        (LAMP.replace("blow.gr", "blew.gr"), "other.tsl:12", "unknown grain"),
        (LAMP.replace("#@ tags", "#@ tag"), "other.tsl:2", "unknown annotation"),
        (LAMP.replace("whole.", "whole"), "other.tsl:11", "no full stop"),
        (huge, "other.tsl:1", "1099511627776 frames"),
    ] {
        let project = lamp_project();
        let output = project.write("specs/other.tsl", spec).gristmill(&["generate"]);
        assert_eq!(output.code, 2);
        assert_contains(&output.stderr, place);
        assert_contains(&output.stderr, cause);
        assert!(!project.path("universe/grains/generated").exists());
    }
}

#[test]
fn the_shipped_specs_generate() {
    let empire = concat!(env!("CARGO_MANIFEST_DIR"), "/workspaces/empire");
    let mut command = std::process::Command::new(project::GRISTMILL);
    let planned = project::Output::of(command.args(["-C", empire, "generate", "--dry-run", "--format", "json"]));
    assert!(planned.json()["tests"].as_u64().is_some_and(|tests| tests > 1985), "{}", planned.stderr);
    let demo = Project::demo();
    assert!(demo.json(&["generate"]).0["written"].as_u64().is_some_and(|written| written > 50));
}

#[test]
fn a_spec_is_edited_beside_its_count_and_its_grains() {
    let orchard = Orchard::planted();
    let spec = LAMP.replace("blow.gr", "look.gr");
    orchard.write("specs/lamp.tsl", &spec);
    let mut workbench = Headless::open(&orchard.root());
    assert_snapshot!("spec", workbench.press("S enter").pictures());
    // The smallest sizes have scrolled the text sideways.
    workbench.press("esc S enter");
    assert_snapshot!("spec_half_typed", workbench.press("down down down end enter").write("    green").pictures());
    assert_contains(&workbench.write(".").screen(80, 24), "7 frames");

    orchard.write("specs/lamp.tsl", "theirs:\n    a.\n");
    assert_contains(&workbench.press("ctrl-g").screen(160, 48), "saves over it");
    assert_eq!(orchard.read("specs/lamp.tsl"), "theirs:\n    a.\n");
    assert_contains(&workbench.press("ctrl-o ctrl-g").screen(160, 48), "Generated 7 tests from 1 spec");
    assert_contains(&orchard.read("universe/grains/generated/lamp/green_on.gr"), "lamp green on\n");
    assert_snapshot!("hunt_unstarted", workbench.press("H").pictures());
}

#[test]
fn generating_removes_only_what_it_wrote_under_that_name() {
    let project = Project::shell("", "");
    let grain = |name: &str| format!("universe/grains/generated/p/{name}.gr");
    let generate = |choices: &str| {
        project.write("specs/p.tsl", format!("#@ command: buy {{n}}\nn:\n{choices}")).json(&["generate"]).0
    };
    generate("one.\ntwo.\nthree.\n");
    project.write(&grain("copied"), project.read(&grain("one"))).write(&grain("four"), project.read(&grain("one")));
    project.write("suites/generated/mine.suite", project.read("suites/generated.suite"));
    assert_eq!(project.gristmill(&["mv", "generated/p/two.gr", "generated/p/moved.gr"]).code, 0);
    let report = generate("one.\nfour.\n");
    assert_eq!(report["edited"], serde_json::json!([grain("four")]));
    assert!(["copied", "moved"].iter().all(|name| project.path(&grain(name)).exists()));
    assert_eq!(report["in_use"], serde_json::json!([grain("three")]), "the copied suite stays, and names it");
}

#[test]
fn files_that_the_release_generated_are_replaced_and_removed_but_not_their_copies() {
    let project = Project::shell("", "");
    project.write("specs/p.tsl", "#@ command: buy {n}\nn:\none.\ntwo.\n").gristmill(&["generate"]);
    let name_hash = regex::Regex::new(r"replaced\. \w{8}-").unwrap();
    let grain = |name: &str| format!("universe/grains/generated/p/{name}.gr");
    for file in [&grain("one"), &grain("two"), "suites/generated.suite", "suites/generated/p.suite"] {
        project.write(file, &*name_hash.replace(&project.read(file), "replaced. "));
    }
    project.write(&grain("copied"), project.read(&grain("one")));
    project.write("specs/p.tsl", "#@ command: sell {n}\nn:\none.\n").gristmill(&["generate"]);
    assert_contains(&project.read(&grain("one")), "sell one");
    assert_eq!(["two", "copied"].map(|name| project.path(&grain(name)).exists()), [false, true]);
}
