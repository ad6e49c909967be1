//! Groups are causes: what is peeled off, what stays one change, and on what evidence changes are joined.

use gristmill::report::Report;
use gristmill::store::Store;
use gristmill::workspace::Workspace;

use crate::listed;
use crate::project::{Project, assert_contains, named};

/// A tool whose answers are files. Each row has a test's name, the tool's argument, and the old and the new answer.
/// An answer that starts with `error` goes to standard error, with the exit status 1.
fn answering(rows: &[[&str; 4]]) -> Project {
    let project = Project::tool(
        "answer=$(dirname \"$0\")/$V-$2; if grep -q ^error \"$answer\"; then cat \"$answer\" >&2; exit 1; fi; cat \"$answer\"",
    );
    for (number, [name, argument, old, new]) in rows.iter().enumerate() {
        project.grain(name, format!("tool '{argument}' {number}\n"));
        project.write(&format!("old/old-{number}"), format!("{old}\n"));
        project.write(&format!("new/new-{number}"), format!("{new}\n"));
    }
    project
}

fn groups(rows: &[[&str; 4]]) -> Vec<String> {
    listed(&answering(rows).run("all"))
}

#[test]
fn an_error_that_became_a_result_is_one_change_known_by_what_was_missing() {
    let found = groups(&[
        ["a", "gap(1, 2)", "error: no such function: gap\n  gap(1, 2)\n  ^", "1"],
        ["b", "length(gap(5, 50))", "error: no such function: gap\n  length(gap(5, 50))\n         ^", "2"],
        ["c", "has(gap, 1)", "false", "true"],
        ["d", "unhex(41)", "error: no such function: unhex", "A"],
    ]);
    let expected = [
        "gap: was “no such function: gap”, now works: a.gr b.gr c.gr",
        "unhex: was “no such function: unhex”, now works: d.gr",
    ];
    assert_eq!(found, expected);
}

#[test]
fn failures_are_not_joined_by_the_subjects_name_or_across_options() {
    let found = groups(&[
        ["a", "$case/tool", "error: tool: function not found: gap", "1"],
        ["b", "show(tool)", "7", "8"],
        ["c", "--wide", "error: option \"--wide\" not recognized", "2"],
        ["d", "--tall", "error: option \"--tall\" not recognized", "3"],
    ]);
    assert_eq!(found.len(), 4, "{found:#?}");
}

#[test]
fn lines_that_are_written_in_another_notation_are_one_change_whatever_their_words() {
    let found = groups(&[
        ["a", "tree(a)", "* plus sign\n* local variable", "[kind:Operator] [at:Start]\n[kind:Name] [at:End]"],
        ["b", "dump(b)", "* while loop\n* empty block", "[kind:Repeat] [at:Head]\n[kind:Nothing] [at:Body]"],
        ["c", "tree(c)", "* broken node", "Cannot draw this"],
    ]);
    assert_eq!(found.len(), 2, "{found:#?}");
    assert!(found[0].ends_with(": a.gr b.gr"), "{found:#?}");
}

#[test]
fn bare_values_are_joined_only_under_one_function() {
    let found = groups(&[
        ["a", "round(2.675)", "2.68", "2.67"],
        ["b", "print(round(1.005))", "1.01", "1.0"],
        ["c", "print(day(29))", "2023-02-29", "2023-03-01"],
        ["d", "count(1)", "2.68", "2.67"],
    ]);
    let expected = [
        "round: 1.01 → 1.0, and the like: a.gr b.gr",
        "day: 2023-02-29 → 2023-03-01: c.gr",
        "count: 2.68 → 2.67: d.gr",
    ];
    assert_eq!(found, expected);
}

#[test]
fn an_exit_status_is_never_joined_with_a_printed_number() {
    let project = Project::tool("[ $V = new ] && n=2 || n=1; [ $2 = say ] && echo $n || exit $n");
    project.grain("a", "tool count say\n").grain("b", "tool count leave\n");
    assert_eq!(
        listed(&project.run("all")),
        ["tool count leave: exit status 1 → 2: b.gr", "tool count say: 1 → 2: a.gr"]
    );
}

#[test]
fn a_line_that_a_rewrite_explains_only_in_part_is_not_put_down_to_it() {
    let found = groups(&[
        ["a", "buy(1)", "Note: the mill is shut", "Hint: the mill is shut"],
        ["b", "sell(1)", "Note: your barn is bare", "Hint: your barn is bare"],
        ["c", "lend(1)", "Note: you owe 5 marks", "Hint: you owe 50 marks"],
    ]);
    assert_eq!(found, ["lend: Note: you owe 5 → Hint: you owe 50: c.gr", "buy, sell: Note → Hint: a.gr b.gr"]);
}

#[test]
fn the_rows_of_a_table_are_one_group_and_a_stray_column_is_another() {
    let table = |rows: &str| format!("name  made  most  cost\n{rows}");
    let [a_old, a_new] = ["rye   291   374   5", "rye   290   373   5"].map(table);
    let [b_old, b_new] =
        ["oats  145   187   6\nbran  40    41    7", "oats  144   186   6\nbran  38    41    7"].map(table);
    let [c_old, c_new] =
        ["rye   291   374   5\nmalt  1     1     8", "rye   290   373   5\nmalt  1     1     80"].map(table);
    let found = groups(&[
        ["a", "stock(1)", &a_old, &a_new],
        ["b", "stock(2)", &b_old, &b_new],
        ["c", "stock(3)", &c_old, &c_new],
    ]);
    assert_eq!(found, ["stock: values in 2 columns: made, most: a.gr b.gr c.gr", "stock: cost 8 → 80: c.gr"]);
}

#[test]
fn a_title_spends_nothing_on_escape_codes() {
    let project = answering(&[
        ["a", "size(1)", "\x1b[1;39m[\x1b[0;39m5\x1b[0m]", "\x1b[1;39m[\x1b[0;39m6\x1b[0m]"],
        ["b", "void(1)", "\x1b[1;30mnull\x1b[0m", "\x1b[0;90mnull\x1b[0m"],
    ]);
    let run = project.run("all");
    assert_eq!(listed(&run), ["size: [5] → [6]: a.gr", "void: colour of null: bold black → bright black: b.gr"]);
    assert_contains(run["tests"][0]["summary"].as_str().unwrap(), ": [5] → [6]");
}

/// A ledger whose new version starts with another `work` and a column less, and pays twice for `bonus`.
fn ledger(view: &str) -> Project {
    let project = Project::tool(
        "case $1 in
         init) [ $V = old ] && printf 'id host work cash\\n1 h 0 5\\n2 h 0 7\\n' >db || printf 'id work cash\\n1 100 5\\n2 100 7\\n' >db;;
         pay) sed -i 's/ 5$/ 6/' db;;
         bonus) [ $V = old ] && sed -i 's/ 7$/ 8/' db || sed -i 's/ 7$/ 9/' db;;
         esac",
    );
    project.configure(&format!("[prepare]\ntest = 'init.gr'\n{view}"));
    project.grain("init", "tool init\n").grain("pay", "tool pay\n").grain("bonus", "tool bonus\n");
    project.write("suites/s.suite", "pay.gr\nbonus.gr\n");
    project
}

#[test]
fn the_start_state_is_reported_once_also_where_a_test_changed_the_same_line() {
    for view in
        ["", "[[view]]\nname = 'dump'\ncommand = 'cat {data}/db'", "[[view]]\nfiles = ['db']\ncommand = 'cat {file}'"]
    {
        let run = ledger(view).run("s");
        assert_eq!(named(&run, "differs"), ["bonus.gr"], "{view}");
        let file = if view.contains("dump") { "dump" } else { "db" };
        let expected = [
            format!("start state: {file}: columns gone: host: (start state)"),
            format!("start state: {file}: work 0 → 100: (start state)"),
            format!("tool bonus: {file}: cash 8 → 9: bonus.gr"),
        ];
        assert_eq!(listed(&run), expected, "{view}");
    }
}

#[test]
fn changes_whose_titles_are_cut_alike_are_listed_apart() {
    let warning = |end: &str| format!("done\nwarning: the option that you have given is deprecated and {end}");
    let project = answering(&[
        ["a", "keep(1)", "done", &warning("will be ignored")],
        ["b", "keep(2)", "done", &warning("all data was deleted")],
    ]);
    assert_contains(&listed(&project.run("all"))[0], "…, and the like: a.gr b.gr");
    assert_contains(&project.gristmill(&["groups", "1"]).stdout, "change 2");
}

#[test]
fn a_file_that_both_versions_copy_brings_no_difference_of_the_start_states() {
    let project = ledger("");
    project.grain("copy", "tool none; cp db db.bak\n").expect("copy", "same");
}

#[test]
fn a_changed_function_that_is_known_outranks_the_names_in_the_input() {
    let project = answering(&[["a", "area(1)", "1", "2"], ["b", "volume(1)", "3", "4"], ["c", "area(2)", "5", "6"]]);
    project.run("all");
    let workspace = Workspace::load_config(project.root()).unwrap();
    let store = Store::open(&workspace.state_folder()).unwrap();
    let mut results = Report::load(&workspace, &store, None).unwrap().results.to_vec();
    for (result, function) in results.iter_mut().zip(["multiply", "multiply", "parse"]) {
        result.samples.changed_function = Some(function.to_owned());
    }
    let groups = gristmill::triage::groups(&results);
    let tests = |group: &gristmill::triage::Group| group.members.iter().map(|member| member.result).collect::<Vec<_>>();
    assert_eq!(groups.iter().map(tests).collect::<Vec<_>>(), [vec![0, 1], vec![2]]);
}
