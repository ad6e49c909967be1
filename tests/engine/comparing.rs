//! Masks and the tester's other rules, clocks, and how differences are shown.

use crate::project::{Project, assert_contains};

#[test]
fn the_sessions_own_paths_are_masked_and_lookalikes_are_not() {
    let own = r#"pwd; echo $HOME $TMPDIR "$0"; tty; pwd >where"#;
    Project::doing(own, own).expect("g", "same");
    Project::doing("echo /tmp/gristmill-aaaaaa/data", "echo /tmp/gristmill-bbbbbb/data").expect("g", "differs");
    Project::doing("pwd", "echo $HOME").expect("g", "differs");
    Project::doing("pwd", "echo '‹sandbox›/data'").expect("g", "differs");
}

#[test]
fn a_new_mask_changes_a_stored_run_and_only_the_changed_line_is_marked() {
    let project = Project::doing("seq -f 'uptime %g' 1 9; echo gold 5", "seq -f 'uptime %g' 11 19; echo gold 6");
    assert_eq!(project.expect("g", "differs").matches(" +").count(), 10);
    let shown = project.configure("[[mask]]\npattern = 'uptime \\d+'").gristmill(&["diff"]).stdout;
    assert_eq!((shown.matches(" +").count(), shown.contains("+gold 6")), (1, true), "{shown}");
    assert_eq!(project.configure("[[mask]]\npattern = 'gold (?<mask>\\d)'").gristmill(&["diff"]).code, 0);
    assert_eq!(project.json(&["runs"]).0["runs"][0]["pairs"][0]["counts"]["same"], 1);
}

#[test]
fn numbered_masks_notice_a_broken_identity() {
    for (new, outcome) in
        [("echo id7; echo id7", "same"), ("echo id7; echo id8", "differs"), ("echo id1; echo id8", "differs")]
    {
        Project::doing("echo id1; echo id1", new)
            .configure("[[mask]]\npattern = 'id\\d'\nnumbered = true")
            .expect("g", outcome);
    }
}

#[test]
fn a_rule_applies_only_in_its_scope() {
    let project = Project::doing("echo n1; [ $1 ] && echo n1 >$1", "echo n2; [ $1 ] && echo n2 >$1");
    project.configure("[[mask]]\npattern = 'n\\d'\ngrains = ['in/*']\nfiles = ['*.tmp']");
    project.grain("in/a", "go a.tmp\n").grain("in/b", "go b.txt\n");
    for (test, outcome) in [("in/a", "same"), ("in/b", "differs"), ("g", "differs")] {
        project.expect(test, outcome);
    }
}

#[test]
fn no_mask_hides_a_crash() {
    Project::doing(":", "kill -SEGV $$").configure("[[mask]]\npattern = '(?s).+'").expect("g", "differs");
}

#[test]
fn unordered_lines_may_move_but_not_change() {
    for (new, outcome) in [("b a a", "same"), ("b b a", "differs")] {
        Project::doing("printf '%s\\n' a a b", &format!("printf '%s\\n' {new}"))
            .configure("[[unordered]]")
            .expect("g", outcome);
    }
}

#[test]
fn tolerance_is_absolute_or_relative() {
    for (rule, new, outcome) in [
        ("absolute = 0.1", "x=100.1 m", "same"),
        ("absolute = 0.1", "x=100.2 m", "differs"),
        ("relative = 0.01", "x=1.005e2 m", "same"),
        ("relative = 0.01", "x=102 m", "differs"),
        ("relative = 0.01", "x=100.5 km", "differs"),
    ] {
        Project::doing("echo x=100.0 m", &format!("echo {new}"))
            .configure(&format!("[[tolerance]]\n{rule}"))
            .expect("g", outcome);
    }
}

#[test]
fn the_time_is_masked_but_its_format_and_other_times_count() {
    let now = "date; date +%s%N; date --iso-8601=ns | tee stamp; touch made-$(date +%s%N)";
    Project::doing(now, now).expect("g", "same");
    Project::doing("date +%T", "date +%s").expect("g", "differs");
    Project::doing("date '+%F %T'", "date -d '1 hour ago' '+%F %T'").expect("g", "differs");
    Project::doing("echo 2001-02-03 04:05:06", "echo 2001-02-04 04:05:06").expect("g", "differs");
}

#[test]
fn the_time_of_preparing_is_masked() {
    let project = Project::doing("cat born; echo >>born", "cat born; echo >>born");
    let pair = project.configure("[prepare]\ncommands = ['date +%s%N >born']").run("g");
    assert_eq!((&pair["tests"][0]["outcome"], pair["findings"].as_array().unwrap().len()), (&"same".into(), 0));
}

#[test]
fn a_change_at_the_end_of_a_long_line_is_in_view() {
    let line = |end| format!("seq -s ' ' 3000 | tr -d '\\n'; echo ' {end}'");
    let shown = Project::doing(&line("old"), &line("new")).expect("g", "differs");
    assert_contains(&shown, "2999 3000 new\n");
    assert!(shown.len() < 1000, "{shown}");
}

#[test]
fn a_third_of_20000_lines_changing_marks_just_those() {
    let project = Project::doing("seq 20000", "seq 20000 | sed '0~3s/$/ changed/'");
    assert_eq!(project.expect("g", "differs").matches(" +").count(), 6666);
}

#[test]
fn check_lists_masks_that_match_nothing_or_nearly_everything() {
    let project = Project::doing("echo pid 12 of many", "echo pid 13 of many");
    project.configure("[[mask]]\npattern = 'absent'\n[[mask]]\npattern = '.+'\n[[mask]]\npattern = 'pid \\d+'");
    let (checkup, code) = project.json(&["check"]);
    let warnings: Vec<_> =
        checkup["warnings"].as_array().unwrap().iter().map(|it| it["cause"].as_str().unwrap()).collect();
    assert_eq!((code, warnings.len()), (0, 2), "{warnings:?}");
    assert_contains(warnings[0], "`absent` matches nothing");
    assert_contains(warnings[1], "`.+` matches nearly everything");
}
