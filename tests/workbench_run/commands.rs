//! A command's channels in the workbench and in reports, and tests that never run the subject.

use insta::assert_snapshot;

use crate::headless::Headless;
use crate::mill::{open, pictures, pictures_of};
use crate::project::{Project, TWO_VERSIONS, assert_contains};

/// The tool `weigh`, as these lines of shell in each version.
fn tool(old: &str, new: &str) -> Project {
    let project = Project::empty();
    project
        .write("gristmill.toml", format!("{TWO_VERSIONS}[client]\nkind = 'command'\ncommand = '{{version}}/weigh'\n"));
    project.script("old/weigh", &format!("#!/bin/sh\n{old}\n")).script("new/weigh", &format!("#!/bin/sh\n{new}\n"));
    project
}

/// After a run of `day.ts`, whose third grain differs in every channel and in two private files.
fn after_a_day() -> Project {
    let version = |unit: &str, status: u8| {
        format!(
            "[ $1 = rye ] || exec seq 3\necho weighs 5 {unit}; echo took {status}0 ms >&2\n\
             mkdir ~/.weigh; echo {unit} | tee ~/.weigh/unit >$TMPDIR/last; exit {status}"
        )
    };
    let project = tool(&version("lb", 1), &version("kg", 2));
    project.grain("oats", "weigh oats\n").grain("enter", "mkdir sub; cd sub\n").grain("rye", "weigh \\\n  rye\n");
    project.write("universe/day.ts", "enter.gr\noats.gr\nrye.gr\noats.gr\n");
    assert_eq!(project.gristmill(&["run", "day.ts"]).code, 1);
    project
}

#[test]
fn the_viewer_shows_a_script_once_above_its_channels() {
    let project = after_a_day();
    let mut workbench = Headless::open(project.root());
    assert_snapshot!("output", pictures(workbench.press("3 enter")));
    assert_contains(&workbench.press("/ m k d i r enter").screen(160, 48), "› mkdir sub");
    assert_snapshot!("data", pictures(workbench.press("esc d")));
}

#[test]
fn a_stream_can_be_masked_and_an_exit_status_cannot() {
    let project = after_a_day();
    let mut workbench = Headless::open(project.root());
    assert_contains(&workbench.press("3 enter n n m").screen(160, 48), "no mask can hide how a process ended");
    assert_contains(&workbench.press("N m").screen(160, 48), "took ");
    workbench.press("ctrl-s");
    let shown = project.gristmill(&["diff"]).stdout;
    assert!(shown.contains("rye.gr, stdout") && !shown.contains("rye.gr, stderr"), "{shown}");
}

#[test]
fn live_channels_stand_side_by_side() {
    let project = tool("echo one; echo two; echo careful >&2", "echo one; echo careful >&2; exit 5");
    project.configure("timeout = '60s'").grain("a", "weigh rye\n");
    project.grain("b", "case $version in *new) sleep 60;; esac\n").write("universe/day.ts", "a.gr\nb.gr\n");
    let mut terminal = open(&project);
    terminal.click("day.ts").wait_for("2  b.gr").press("t").wait_for("≠ in stdout").wait_for("old finished");
    terminal.wait_until("the second script", |it| it.text().matches("› case").count() == 2);
    assert_snapshot!("live", pictures_of(&mut terminal));
}

#[test]
fn every_report_shows_a_script_once() {
    let project = after_a_day();
    assert_snapshot!("diff", project.gristmill(&["diff"]).stdout);
    let (document, _) = project.json(&["diff"]);
    let stderr = &document["pairs"][0]["tests"][0]["differences"][1];
    assert_eq!(stderr["channel"], "stderr");
    assert_eq!(stderr["script"], "weigh \\\n  rye");

    write_reports(&project);
    assert_eq!(project.read("junit").matches("› weigh \\\n›   rye\n").count(), 1);
    assert_contains(&project.read("html"), "<pre>› weigh \\\n›   rye</pre>");
    let markdown = project.read("markdown");
    assert!(markdown.contains("# rye.gr\nweigh \\\n  rye\n") && !markdown.contains('›'), "{markdown}");
}

fn write_reports(project: &Project) {
    for format in ["junit", "html", "markdown"] {
        project.gristmill(&["report", &format!("--{format}"), project.path(format).to_str().unwrap()]);
    }
}

#[test]
fn tests_that_never_ran_the_subject_are_named_up_to_a_point() {
    let project = tool("echo 1", "echo 1");
    project.grain("weigh", "weigh\n");
    for number in 10..33 {
        project.grain(&format!("idle/{number}"), "echo weigh\n");
    }
    for command in [&["run", "all"][..], &["diff"]] {
        let output = project.gristmill(command);
        assert_eq!(output.code, 0);
        assert_contains(&output.stdout, "- skipped idle/29.gr  the subject never ran\n  … and 3 more");
        assert!(!output.stdout.contains("Nothing was compared"), "{}", output.stdout);
    }
}

#[test]
fn a_run_that_compared_nothing_says_so_everywhere() {
    const WHY: &str = "Nothing was compared: no test ran the subject";
    let project = tool("echo 1", "echo 2");
    project.grain("idle", "echo weigh\n");
    for command in [&["run", "all"][..], &["diff"], &["groups"]] {
        let output = project.gristmill(command);
        assert_eq!(output.code, 2);
        assert_contains(&output.stdout, WHY);
    }
    assert_eq!(project.json(&["diff"]).0["pairs"][0]["compared_nothing"], true);
    write_reports(&project);
    for format in ["junit", "html", "markdown"] {
        assert_contains(&project.read(format), WHY);
    }
    let mut workbench = Headless::open(project.root());
    assert_snapshot!("nothing_compared", pictures(workbench.press("3")));
    assert_contains(&workbench.press("4").screen(160, 48), WHY);
}
