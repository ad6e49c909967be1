//! Getting through a run's groups: marks, filters, other lists, custom groups, and what other tabs then show.

use insta::assert_snapshot;

use crate::headless::Headless;
use crate::mill::{mill_after, pictures};
use crate::project::{Project, assert_contains};

/// The mill's four groups, of which the first is the price, in three tests.
fn in_triage() -> (Project, Headless) {
    let project = mill_after("v1,v2");
    let mut workbench = Headless::open(project.root());
    assert_contains(&wide(workbench.press("4")), "4 groups, 6 tests · 4 left");
    (project, workbench)
}

fn wide(workbench: &mut Headless) -> String {
    workbench.screen(160, 48)
}

/// The verdict of each group, in order.
fn verdicts(project: &Project) -> Vec<String> {
    let groups = project.json(&["groups"]).0["groups"].take();
    groups.as_array().unwrap().iter().map(|group| group["verdict"].as_str().unwrap_or("-").to_owned()).collect()
}

#[test]
fn one_key_decides_each_group_even_if_typed_ahead_and_the_end_is_said() {
    let (project, mut workbench) = in_triage();
    assert_contains(&wide(workbench.press_at_once("j r K i")), "· 1 left");
    // The last verdict went round to the first group.
    assert_snapshot!("finished", pictures(workbench.press("i")));
    assert_contains(&wide(&mut workbench), "Every group is decided: 1 regression, 1 known, 2 intended.");
    assert_eq!(verdicts(&project), ["intended", "regression", "known", "intended"]);
    assert_contains(&wide(workbench.press("u")), "· 1 left");
}

#[test]
fn marked_groups_get_one_verdict_and_one_note() {
    let (project, mut workbench) = in_triage();
    assert_snapshot!("marked", pictures(workbench.press("space j space")));
    workbench.press("K e").write("next release").press("enter");
    assert_eq!(verdicts(&project), ["known", "-", "known", "-"]);
    assert_eq!(project.read("verdicts.toml").matches("next release").count(), 2);

    workbench.press("* i");
    assert_eq!(verdicts(&project), ["known", "intended", "known", "intended"]);
    assert_contains(&wide(workbench.press("*")), "Nothing that is listed needs a verdict");
    assert_contains(&wide(workbench.press("g space space space space e")), "give all of it one verdict first");
    workbench.press("c");
    assert_eq!(verdicts(&project), ["-"; 4]);
}

#[test]
fn a_filter_narrows_what_is_marked_and_escape_decides_nothing() {
    let (project, mut workbench) = in_triage();
    assert_contains(&wide(workbench.press("/").write("no such words")), "Nothing matches.");
    assert_contains(&wide(workbench.press("ctrl-u").write("WHEAT").press("enter *")), "● 1 marked");
    assert!(!wide(workbench.press("esc esc")).contains("marked"));
    assert!(!project.path("verdicts.toml").exists());
    workbench.press("/").write("wheat").press("enter * r");
    assert_eq!(verdicts(&project), ["regression", "-", "-", "-"]);
}

#[test]
fn what_is_decided_is_hidden_and_passed_over() {
    let (_project, mut workbench) = in_triage();
    assert!(wide(workbench.press("i g")).contains("3 tests: 3 intended"));
    assert!(!wide(workbench.press("D g")).contains("3 intended"));
    let screen = wide(workbench.press("D g j").press(&"N ".repeat(8)));
    assert!(!screen.contains("3 intended"), "{screen}");
}

#[test]
fn a_verdict_on_a_folder_or_on_a_group_of_a_test_covers_just_that() {
    let (project, mut workbench) = in_triage();
    assert_contains(&wide(workbench.press("V")), " commands, 6 tests");
    assert_snapshot!("by_folder", pictures(workbench.press("V")));
    workbench.press("i");
    let listed = project.json(&["verdict", "list"]).0["verdicts"].take();
    assert_eq!(listed[0]["tests"], serde_json::json!(["price/rye.gr", "price/wheat.gr"]));

    assert_snapshot!("by_test", pictures(workbench.press("V g right j")));
    workbench.press("i");
    assert_eq!(verdicts(&project), ["intended", "-", "-", "-"]);
}

#[test]
fn groups_are_merged_retitled_split_and_reset() {
    let (project, mut workbench) = in_triage();
    assert_contains(&wide(workbench.press("space M")), "3 groups, 6 tests");
    workbench.press("R ctrl-u").write("the new miller").press("enter");
    assert_snapshot!("changes", pictures(workbench.press("C G k k k W")));
    assert_contains(&wide(workbench.press("W X")), "4 groups, 6 tests");
    assert_contains(&wide(&mut workbench), "group 5, custom");
    assert_contains(&project.gristmill(&["groups"]).stdout, "the new miller");

    assert_contains(&wide(workbench.press("U")), "3 groups, 6 tests");
    assert!(!wide(workbench.press("U esc")).contains("the new miller"));
    assert_contains(&wide(workbench.press("u esc")), "the new miller");
}

#[test]
fn each_pair_of_a_sequence_has_its_own_list() {
    let project = mill_after("v1,v2,v3");
    let mut workbench = Headless::open(project.root());
    let screen = wide(workbench.press("4"));
    assert!(screen.contains("pair 1 of 2") && !screen.contains("SIGSEGV"), "{screen}");
    assert_contains(&wide(workbench.press("* i")), "v2 → v3 is not: } leads there.");
    let screen = wide(workbench.press("}"));
    assert!(screen.contains("SIGSEGV") && screen.contains(" left"), "{screen}");
    assert_contains(screen.lines().next().unwrap(), "v2 → v3");
}

#[test]
fn other_tabs_know_about_verdicts() {
    let (_project, mut workbench) = in_triage();
    assert_contains(&wide(workbench.press("3 4 r 3")), "✗ 4 new  ▼ 2 regression");
    let screen = wide(workbench.press("4 g c * i 3"));
    for text in ["✓ 6 intended", "all decided", "✓ refuse.gr"] {
        assert_contains(&screen, text);
    }
    assert_contains(&wide(workbench.press("o")), "decided ✓1 ~1 6 excused");
    assert_contains(&wide(workbench.press("esc 1 /").write("refuse.gr").press("enter")), "✓ intended v1 → v2");
}

#[test]
fn the_run_that_is_shown_follows_a_rename_and_its_undoing() {
    let (project, mut workbench) = in_triage();
    assert_eq!(project.gristmill(&["verdict", "regression", "refuse"]).code, 0);
    workbench.press("3 1 /").write("refuse.gr").press("enter m ctrl-u").write("deny").press("enter");
    assert_contains(&wide(workbench.press("3")), "▼ deny.gr");
    assert_contains(&wide(workbench.press("4 V V V")), "▼ 1  deny.gr");
    assert_contains(&wide(workbench.press("u")), "▼ 1  refuse.gr");
    assert_contains(&wide(workbench.press("3")), "▼ refuse.gr");
}

#[test]
fn a_broken_file_of_verdicts_is_shown_until_it_is_mended() {
    let (project, mut workbench) = in_triage();
    project.write("verdicts.toml", "[group.a]\nanchors.x = ['nonsense']\n");
    assert_contains(&wide(workbench.press("ctrl-l")), "is not the fingerprint of a change");
    project.write("verdicts.toml", "");
    assert_contains(&wide(workbench.press("ctrl-l")), "· 4 left");
}

#[test]
fn panes_are_resized_and_long_names_keep_both_ends() {
    let project = Project::doing("echo one", "echo two");
    project.grain(&format!("start-{}-end", "long".repeat(30)), "go\n").run("all");
    let mut workbench = Headless::open(project.root());
    let width = |screen: String| screen.lines().nth(1).unwrap().chars().position(|it| it == '╮').unwrap();
    let usual = width(wide(workbench.press("4 t")));
    assert!(width(wide(workbench.press(">"))) > usual);
    assert!(width(wide(workbench.press("< <"))) < usual);
    let screen = workbench.screen(80, 24);
    assert!(screen.lines().any(|line| line.contains("✗ start-") && line.contains("-end.gr")), "{screen}");
    let height = |screen: String| screen.lines().position(|line| line.starts_with('╰')).unwrap();
    assert!(height(workbench.press(">").screen(80, 24)) > height(screen));
}

#[test]
fn notes_and_links_that_differ_stay_until_another_is_written() {
    let (project, mut workbench) = in_triage();
    project.gristmill(&["verdict", "known", "--group", "1", "--note", "dearer", "--link", "https://example.com/1"]);
    project.gristmill(&["verdict", "known", "price/rye", "--note", "taxed", "--link", "https://example.com/2"]);
    let before = project.read("verdicts.toml");
    assert_contains(&wide(workbench.press("ctrl-l").press("g e")), "Their notes and links differ.");
    workbench.press("enter");
    assert_eq!(project.read("verdicts.toml"), before);

    workbench.press("e").write("rounded").press("enter");
    let after = project.read("verdicts.toml");
    assert!(!after.contains("dearer") && !after.contains("taxed"), "{after}");
    for text in ["rounded", "example.com/1", "example.com/2"] {
        assert_contains(&after, text);
    }
}

#[test]
fn the_decided_share_of_a_group_is_neither_marked_with_all_nor_touched_while_hidden() {
    for keys in ["* i", "D * i", "D g i", "D g space i", "D g c i"] {
        let (project, mut workbench) = in_triage();
        project.gristmill(&["verdict", "known", "price/rye"]);
        workbench.press("ctrl-l").press(keys);
        assert_contains(&project.gristmill(&["groups"]).stdout, "[1 known, 2 intended]");
    }
}

#[test]
fn keys_that_need_the_tab_say_so_in_a_diff_on_the_whole_screen() {
    let (project, mut workbench) = in_triage();
    assert_contains(&wide(workbench.press("i enter u")), "back out to a tab first");
    assert_contains(&wide(workbench.press("K")), "Verdicts are given in the Triage tab");
    assert_eq!(verdicts(&project), ["intended", "-", "-", "-"]);
}

#[test]
fn a_diff_opens_at_the_character_that_changed_in_a_long_word() {
    let echo = |middle: &str| format!("echo {0}{middle}{0}", "x".repeat(4000));
    let project = Project::doing(&echo("Q"), &echo("Z"));
    project.grain("long", "go\n").run("all");
    let screen = wide(Headless::open(project.root()).press("4 enter"));
    assert!(screen.contains("xQ") || screen.contains("Qx"), "{screen}");
}
