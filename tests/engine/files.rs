//! Workspace files as people save them, and as they get them wrong.

use crate::project::{Project, SHELL_CLIENT, assert_contains};

#[test]
fn line_ends_marks_spaces_and_names_make_no_difference() {
    let result = |save: fn(&str) -> String| {
        let project = Project::doing("echo old $1", "echo new $1");
        project.write("gristmill.toml", save(&project.read("gristmill.toml")));
        project.grain("größe/mein Befehl", save("#@ tags: a\ngo é\n")).grain("g", save("go\n"));
        project.write("universe/ein Test.ts", save("# why\n\n  größe/mein Befehl.gr   bob \n\tg.gr\n"));
        project.write("suites/s.suite", save("\n  ein Test.ts  \n# comment\n g.gr # too\n\n"));
        assert_eq!(project.run("s")["counts"]["differs"], 2);
        project.gristmill(&["diff"]).stdout
    };
    let clean = result(str::to_owned);
    assert_contains(&clean, "+new é");
    assert_eq!(result(|text| text.replace('\n', "\r\n")), clean);
    assert_eq!(result(|text| format!("\u{feff}{text}")), clean);
    assert_eq!(result(|text| text.trim_end_matches('\n').to_owned()), clean);
}

#[test]
fn a_file_in_another_encoding_is_refused_with_its_cause() {
    let project = Project::shell("", "");
    project
        .grain("latin", b"echo a\necho caf\xe9\n")
        .grain("wide", b"e\0c\0h\0o\0\n\0")
        .grain("mac", "echo a\recho b\r");
    let output = project.gristmill(&["run", "all"]);
    assert_eq!(output.code, 2);
    for it in ["latin.gr:2", "not UTF-8", "not UTF-16", "end lines with LF or CRLF"] {
        assert_contains(&output.stderr, it);
    }
}

#[test]
fn all_problems_are_reported_at_once_with_file_line_and_nearest_name() {
    let project = Project::doing(":", ":");
    project.configure("timeuot = '1s'\n[[mask]]\npattern = 'a(b'");
    project.write("universe/t.ts", "g.gr\ngg.gr\n").write("suites/s.suite", "t.ts\ntt.ts\n");
    let (report, code) = project.json(&["run", "s", "--versions", "old,nwe"]);
    let problem = |it: &serde_json::Value| {
        format!("{}:{} {} {}", it["file"], it["line"], it["cause"], it["hint"]).replace('"', "")
    };
    let problems: Vec<_> = report["problems"].as_array().unwrap().iter().map(problem).collect();
    let expected = [
        "gristmill.toml:13 unknown key `timeuot` did you mean `timeout`?",
        "gristmill.toml:15 bad regex: unclosed group put `\\\\` before a character that stands for itself",
        "suites/s.suite:2 unknown test `tt.ts` did you mean `t.ts`?",
        "universe/t.ts:2 unknown grain `gg.gr` did you mean `g.gr`?",
        "null:null unknown version `nwe` did you mean `new`?",
    ];
    assert_eq!((code, problems), (2, expected.map(str::to_owned).to_vec()));
    assert!(!project.path(".gristmill").exists());
}

#[test]
fn a_bad_file_that_the_suite_does_not_use_stops_only_check() {
    let project = Project::doing(":", ":");
    project.grain("bad", "#@ nonsense: 1\n");
    assert_eq!((project.gristmill(&["run", "g"]).code, project.gristmill(&["check"]).code), (0, 2));
}

#[test]
fn no_damage_to_the_configuration_causes_a_panic() {
    let project = Project::demo();
    let text = project.read("gristmill.toml");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut damaged = text.clone();
        for _ in 0..random.usize(1..4) {
            let start = damaged.floor_char_boundary(random.usize(..damaged.len()));
            let end = damaged.floor_char_boundary(start + random.usize(..12));
            damaged.replace_range(start..end, ["", "é", "[", "\"", "\n", "{", "=1", "\r", "'"][random.usize(..9)]);
        }
        project.write("gristmill.toml", &damaged);
        let problems = gristmill::workspace::Workspace::load_config(project.root()).unwrap().config_problems;
        assert!(problems.iter().all(|problem| problem.location.is_some()), "{problems:?}");
        gristmill::report::render_trouble(&gristmill::model::Trouble(problems));
    }
}

#[test]
fn files_past_a_limit_are_refused() {
    let project = Project::doing(":", ":");
    project.write("universe/long.ts", "g.gr\n".repeat(100_001));
    std::fs::File::create(project.path("universe/grains/huge.gr")).unwrap().set_len(1 << 34).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, project.path("universe/grains/pipe.gr"), 0o600.into()).unwrap();
    let output = project.gristmill(&["check", "--no-run"]);
    assert_eq!(output.code, 2);
    for it in ["the limit is 100000", "limit of 16 MiB", "pipe.gr is not a plain file"] {
        assert_contains(&output.stderr, it);
    }
}

#[test]
fn the_empire_papers_tree_runs_unchanged() {
    let project = Project::shell("says=1", "says=2");
    let paths =
        "[paths]\nuniverse = 'Universe'\ngrains = 'Universe/Grains'\nsuites = 'Suites'\nversions = 'versions'\n";
    project.write("gristmill.toml", format!("{paths}{SHELL_CLIENT}env = {{ WHO = '{{user}}/{{password}}' }}"));
    project.write("versions", "old\nnew\n").write("Universe/Grains/build1.gr", "echo $WHO $says\n");
    project.write("Universe/build1.ts", "build1.gr 1 foo\nbuild1.gr 3 bar\n").write("Suites/suite1", "build1.ts\n");
    assert_eq!(project.gristmill(&["run", "suite1"]).code, 1);
    assert_contains(&project.gristmill(&["diff", "build1.ts"]).stdout, "+3/bar 2");
}
