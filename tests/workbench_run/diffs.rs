//! What the viewer must make visible, and what the Triage tab's decisions do to a stored run.

use crossterm::event::Event;
use unicode_width::UnicodeWidthStr;

use crate::headless::Headless;
use crate::mill::{mill_after, open};
use crate::project::{Project, assert_contains};

/// The full-screen diff of a grain that runs `old` on one version and `new` on the other.
fn diff_of(old: &str, new: &str) -> (Project, Headless) {
    let project = Project::doing(old, new);
    project.expect("g.gr", "differs");
    let mut workbench = Headless::open(project.root());
    workbench.press("3 enter");
    (project, workbench)
}

#[test]
fn a_change_at_the_end_of_a_long_line_is_in_view_wrapped_or_not() {
    let (_project, mut workbench) = diff_of("printf '%012000d before\\n' 0", "printf '%012000d after\\n' 0");
    for keys in ["", "w"] {
        let screen = workbench.press(keys).screen(120, 24);
        assert!(screen.contains("before") && screen.contains("after"), "{screen}");
    }
}

#[test]
fn wide_characters_leave_the_columns_aligned() {
    let (_project, mut workbench) = diff_of("echo '日本語 🚢 a'; echo plain", "echo '日本語 🚢 b'; echo plain");
    let screen = workbench.screen(120, 24);
    // The second cell of a wide character is blank here, so cells are characters.
    let divider =
        |text: &str| screen.lines().find(|line| line.contains(text)).unwrap().chars().skip(1).position(|it| it == '│');
    assert_eq!(divider("🚢"), divider("plain"), "{screen}");
    assert_eq!(screen.lines().find(|line| line.contains("plain")).unwrap().width(), 120);
}

#[test]
fn invisible_differences_show_and_escapes_stay_text() {
    let (_project, mut workbench) =
        diff_of("echo a; echo b; echo c; printf 'x\\n' > f", "echo 'a '; printf 'b\\r\\n\\033[2Jc\\n'; printf x > f");
    let screen = workbench.screen(120, 24);
    for text in ["+a·", "+b␍", "+␛[2Jc"] {
        assert_contains(&screen, text);
    }
    assert_contains(&workbench.press("n").screen(120, 24), "+x‹no newline›");
}

#[test]
fn a_search_opens_the_fold_that_holds_its_match() {
    let (_project, mut workbench) = diff_of("seq -f 'row %g.' 500; echo a", "seq -f 'row %g.' 500; echo b");
    assert_contains(&workbench.screen(120, 24), "⋯ 497 equal lines");
    let screen = workbench.press("/").write("ROW 250.").press("enter").screen(120, 24);
    assert!(screen.contains("row 249.") && screen.contains("1 of 1"), "{screen}");
}

#[test]
fn next_goes_through_every_change_of_every_test_and_back() {
    let project = mill_after("v1,v2");
    let mut workbench = Headless::open(project.root());
    let first = workbench.press("3 enter").screen(160, 48);
    let mut screens = vec![first.clone()];
    while !workbench.press("n").screen(160, 48).contains("That was the last change") {
        screens.push(workbench.screen(160, 48));
    }
    // One each in five grains, and in the test two in its output and one in its data.
    assert_eq!(screens.len(), 8);
    assert_eq!(workbench.press(&"N ".repeat(7)).screen(160, 48), first);
}

#[test]
fn a_mask_from_a_change_hides_it_at_once_and_can_be_undone() {
    let project = mill_after("v1,v2");
    let (config, mut workbench) = (project.read("gristmill.toml"), Headless::open(project.root()));
    assert_contains(&workbench.press("4 m").screen(160, 48), "hide a difference in 3 tests");
    assert_contains(&workbench.press("ctrl-s").screen(160, 48), "3 groups, 4 tests");
    assert_contains(&workbench.press("u").screen(160, 48), "4 groups, 6 tests");
    assert_eq!(project.read("gristmill.toml"), config);
    assert_contains(&workbench.press("G A 3").screen(160, 48), "✓ ticket.gr");
}

#[test]
fn a_mask_takes_pasted_lines_is_not_lost_and_is_added_once() {
    let (project, mut workbench) = diff_of("echo took 1", "echo took 2");
    assert!(!workbench.press("m esc").screen(120, 24).contains("Discard"));
    // Terminals paste a line end as a carriage return.
    workbench.press("m").input(Event::Paste("\r[[mask]]\rpattern = 'rye'".to_owned()));
    assert_contains(&workbench.press("esc").screen(120, 24), "Discard the mask?");
    workbench.press("n").press_at_once("ctrl-s ctrl-s");
    let config = project.read("gristmill.toml");
    assert_eq!(config.matches("[[mask]]\npattern = 'rye'").count(), 1, "{config}");
}

#[test]
fn a_new_mask_shows_in_the_grid_of_configurations() {
    let project = Project::doing("echo took 1", "echo took 2");
    project.write("m.pict", "tone: x, y\n").configure("[configurations]\nmodel = 'm.pict'\nenv = { T = '{tone}' }");
    assert_eq!(project.gristmill(&["run", "all", "--sample", "1"]).code, 1);
    let mut workbench = Headless::open(project.root());
    assert_contains(&workbench.press("3 c").screen(120, 24), "[✗] ✗");
    project.configure("\n[[mask]]\npattern = 'took \\d'");
    assert_contains(&workbench.press("ctrl-l").screen(120, 24), "[✓] ✓");
}

#[test]
fn a_verdict_on_one_test_leaves_the_rest_of_its_group_new() {
    let project = mill_after("v1,v2");
    let mut workbench = Headless::open(project.root());
    assert_contains(&workbench.press("4 t j i g").screen(160, 48), "3 tests: 2 new, 1 intended");
    workbench.press("K e").write("Rounding https://localhost/7").press("enter");
    let (verdicts, _) = project.json(&["verdict", "list"]);
    let only = &verdicts["verdicts"].as_array().unwrap()[..];
    assert!(matches!(only, [it] if it["note"] == "Rounding" && it["link"] == "https://localhost/7"), "{verdicts}");
    assert_contains(&workbench.press("g c").screen(160, 48), "3 tests: 3 new");
}

#[test]
fn an_exported_run_opens_without_the_subject() {
    let (project, elsewhere) = (mill_after("v1,v2"), Project::empty());
    let mut workbench = Headless::open(project.root());
    workbench.press("4 E enter enter E").write("whole").press("enter enter");
    assert_contains(&project.read("run-1-group-1.md"), "660");
    assert_contains(&workbench.press("E enter enter").screen(160, 48), "Replace run-1-group-1.md?");
    assert_contains(&workbench.press("n I").write("run-1.gristmill").press("enter").screen(160, 48), "run 2 · v1 → v2");

    assert_eq!(elsewhere.gristmill(&["import", project.path("run-1.gristmill").to_str().unwrap()]).code, 0);
    drop((workbench, project));
    assert_contains(&Headless::open(elsewhere.root()).press("4").screen(160, 48), "+A sack of rye costs $660");
}

#[test]
fn the_mouse_opens_a_fold_scrolls_and_picks_a_change_a_pane_and_a_file() {
    let rows = "seq -f 'row %g.' 99";
    let files = |text| format!("echo {text} in f > f; echo {text} in g > g");
    let [old, new] = ["old", "new"].map(|text| format!("echo {text} top; {rows}; echo {text} end; {}", files(text)));
    let project = Project::doing(&old, &new);
    project.expect("g.gr", "differs");
    let mut terminal = open(&project);
    terminal.press("3").wait_for("change 1 of 2").click("new end").wait_for("change 2 of 2");
    terminal.click("93 equal lines").wait_for("row 30.").wait_for("new top");
    terminal.write("\x1b[<65;100;20M").wait_for_no("new top");
    terminal.click("Data (2)").wait_for("+new in f").click("± g").wait_for("+new in g");
}

#[test]
fn a_verdict_on_a_group_asks_before_it_overrules_a_regression() {
    let project = mill_after("v1,v2");
    assert_eq!(project.gristmill(&["verdict", "regression", "price/rye", "--note", "too dear"]).code, 0);
    let mut workbench = Headless::open(project.root());
    assert_contains(&workbench.press("4 i").screen(160, 48), "This group has a regression in 1 test");
    assert_contains(&workbench.press("esc").screen(160, 48), "3 tests: 2 new, 1 regression");
    assert_contains(&workbench.press("i enter").screen(160, 48), "left the regression of 1 test alone");
    assert_contains(&workbench.press("g").screen(160, 48), "3 tests: 1 regression, 2 intended");
    workbench.press("i down enter");
    let text = project.read("verdicts.toml");
    assert!(!text.contains("regression") && text.matches("too dear").count() == 1, "{text}");
}

#[test]
fn a_report_never_replaces_a_file_of_the_workspace() {
    let project = mill_after("v1,v2");
    let mut workbench = Headless::open(project.root());
    workbench.press("4 E enter ctrl-u").write("gristmill.toml").press("enter");
    assert_contains(&workbench.screen(160, 48), "would be written as the workspace's gristmill.toml");
}

#[test]
fn a_rename_follows_a_reference_that_a_command_has_just_made() {
    let project = Project::shell("", "");
    project.grain("a", "true\n").write("universe/t.ts", "a.gr\n");
    let mut workbench = Headless::open(project.root());
    workbench.press("j m ctrl-u").write("b");
    assert_eq!(project.gristmill(&["cp", "t.ts", "u.ts"]).code, 0);
    workbench.press("enter");
    assert_eq!([project.read("universe/t.ts"), project.read("universe/u.ts")], ["b.gr\n", "b.gr\n"]);
}
