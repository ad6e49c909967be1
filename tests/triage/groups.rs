use crate::project::{Project, assert_contains};
use crate::{done, listed, printing, refused};

#[test]
fn numbers_and_names_may_vary_and_a_test_with_two_changes_shows_under_both() {
    let project = printing(&[
        ("a", "Ship 4, a frigate, built for $600.", "Ship 4, a frigate, built for $660."),
        ("b", "Ship 17, a cutter, built for $2000.", "Ship 17, a cutter, built for $2200."),
        ("c", "Error: no iron", "Sorry: no iron"),
        ("d", "Error: who is bob?", "Sorry: who is bob?"),
        ("e", "Error: a sloop built for $10 sinks", "Sorry: a sloop built for $11 sinks"),
        ("f", "Error: no oil", "Sorry: no oil"),
        ("g", "Bought 3 oil for $90.", "Bought 3 oil for $91."),
    ]);
    let expected = [
        "show: built for $600 → $660: a.gr b.gr e.gr",
        "show: oil for $90 → $91: g.gr",
        "show: Error → Sorry: c.gr d.gr e.gr f.gr",
    ];
    assert_eq!(listed(&project.run("all")), expected);
    let summary = project.gristmill(&["run", "all"]).stdout;
    assert!(summary.starts_with("✗  1.   3 tests  show: built for $600 → $660"), "{summary}");
    assert_contains(&summary, "f.gr");
    assert_contains(&project.gristmill(&["groups", "3"]).stdout, "+Sorry: no oil");
    refused(&project, &["groups", "4"], "has no group 4");
}

#[test]
fn a_frame_is_one_group_and_a_change_inside_it_is_another() {
    let project = printing(&[
        ("a", "bran|7", "+------+---+\n| name | n |\n+------+---+\n| bran | 7 |\n+------+---+"),
        ("b", "1\n2", "+----+\n| id |\n+----+\n|  1 |\n|  2 |\n+----+"),
        ("c", "rye|120", "+-----+-----+\n| a   | b   |\n+-----+-----+\n| rye | 121 |\n+-----+-----+"),
        ("d", "x+y", "+-----+\n| sum |\n+-----+\n| x*y |\n+-----+"),
    ]);
    let expected =
        ["show: 120 → 121: c.gr", "show: + → *: d.gr", "show: now drawn in a frame: +---: a.gr b.gr c.gr d.gr"];
    assert_eq!(listed(&project.run("all")), expected);
}

#[test]
fn moved_lines_added_lines_and_padding() {
    let project = printing(&[
        ("a", "one\ntwo\nthree", "three\none\ntwo"),
        ("b", "ships", "ships\n2 berths in use by alice"),
        ("c", "fleet", "fleet\n15 berths in use by bob"),
        ("d", "gold   99 left", "gold  100 left"),
        ("e", "a b", "a  b"),
    ]);
    let expected = [
        "show: gold 99 → 100 left: d.gr",
        "show: line added: 15 berths in use by bob: b.gr c.gr",
        "show: lines in another order: a.gr",
        "show: spacing changed: e.gr",
    ];
    assert_eq!(listed(&project.run("all")), expected);
}

#[test]
fn a_crash_takes_what_follows_from_it_but_not_what_came_before() {
    let project = Project::shell(
        "hi() { echo hello; }; die() { echo fine; echo 1 > saved; }",
        "hi() { echo howdy; }; die() { kill -$1 $$; }",
    );
    project.grain("hi", "hi\n").grain("segv", "die SEGV\n").grain("abort", "die ABRT\n").grain("write", "echo 2 > f\n");
    project.write("universe/story.ts", "hi.gr\nsegv.gr\nwrite.gr\nhi.gr\n");
    let expected = [
        "die SEGV: crash: SIGSEGV: segv.gr story.ts",
        "die ABRT: crash: SIGABRT: abort.gr",
        "hi: hello → howdy: hi.gr story.ts",
    ];
    assert_eq!(listed(&project.run("**")), expected);
}

#[test]
fn a_trace_in_the_data_goes_with_the_output_that_it_always_comes_with() {
    let library =
        |fee| format!("pay() {{ echo \"paid $(($1 + {fee}))\"; echo \"cash=$((90 - $1 - {fee}))\" > bank; }}");
    let project = Project::shell(&library(1), &library(2));
    project.grain("a", "pay 5\n").grain("b", "pay 30\n");
    assert_eq!(listed(&project.run("all")), ["pay: paid 6 → 7 (and 1 more): a.gr b.gr"]);
}

#[test]
fn each_cause_that_is_planted_in_the_demo_is_one_group() {
    let project = Project::demo();
    let tests = "navy/build-*\nnavy/fleet.gr\nland/explore-*\nmarket/sell-all-*\ntrade/*\nrealm/land-rush.ts\n";
    project.write("suites/planted.suite", tests);
    let (run, _) = project.json(&["run", "planted", "--versions", "v1,v2,v3,v4,v5"]);
    let titles = |pair: &serde_json::Value| {
        pair["groups"].as_array().unwrap().iter().map(|it| it["title"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let expected: [&[&str]; 4] = [
        &["build: built for $200 → $220", "explore: sectors.dat: founder=1 → founder=0", "Error → Sorry"],
        &["sell: crash: the server got SIGSEGV", "build: built for $220 → $200"],
        &["sell: no more crash: the server got SIGSEGV"],
        &["fleet: line added: 2 of 6 berths in use."],
    ];
    assert_eq!(run["pairs"].as_array().unwrap().iter().map(titles).collect::<Vec<_>>(), expected);

    // What a crash leaves undone holds clocks, and its verdict must carry over all the same.
    done(&project, &["verdict", "known", "--group", "4,5"]);
    done(&project, &["run", "planted", "--versions", "v2,v3", "--fresh"]);
}

#[test]
fn a_mask_is_made_from_a_change_and_previewed() {
    let project = printing(&[
        ("a", "query took 12 ms", "query took 15 ms"),
        ("b", "query took 7 ms", "query took 7 ms"),
        ("c", "query took 1 ms\nok", "query took 9 ms\nfailed"),
    ]);
    project.run("all");
    let before = project.read("gristmill.toml");
    let (preview, _) = project.json(&["mask", "a"]);
    assert_eq!(preview["hidden"], serde_json::json!(["a.gr", "c.gr"]));
    assert_eq!(preview["matches"][1], serde_json::json!({"test": "b.gr", "texts": ["7"]}));
    assert_eq!(project.read("gristmill.toml"), before);
    done(&project, &["mask", "--group", "1", "--save"]);
    assert_eq!(listed(&project.json(&["diff"]).0["pairs"][0]), ["show: ok → failed: c.gr"]);
    refused(&project, &["mask", "--pattern", "("], "the new rule");
}

#[test]
fn the_diff_of_one_test_gives_its_group_the_number_that_it_has_in_the_run() {
    let project = printing(&[("a", "costs 5", "costs 6"), ("b", "Error", "Sorry")]);
    assert_eq!(listed(&project.run("all")), ["show: costs 5 → 6: a.gr", "show: Error → Sorry: b.gr"]);
    let pair = &project.json(&["diff", "b"]).0["pairs"][0];
    assert_eq!(listed(pair), ["show: Error → Sorry: b.gr"]);
    assert_eq!([&pair["groups"][0]["group"], &pair["tests"][0]["groups"][0]], [2, 2]);
}
