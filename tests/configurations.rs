//! Models, samples, and runs in configurations, through the command line.

#[path = "support/headless.rs"]
mod headless;
#[path = "support/project.rs"]
#[allow(dead_code)]
mod project;

use std::collections::BTreeSet;

use gristmill::model::Verdict;
use gristmill::report::Report;
use gristmill::store::Store;
use gristmill::triage::{ChosenChanges, NewVerdict, Remark};
use gristmill::workspace::Workspace;
use headless::Headless;
use project::{Output, Project, assert_contains, named};
use serde_json::{Value, json};

fn sample(files: &[(&str, &str)], arguments: &[&str]) -> Output {
    let project = Project::empty();
    for (name, text) in files {
        project.write(name, text);
    }
    Output::of(project.command(&["sample", files[0].0]).args(arguments).current_dir(project.root()))
}

const DISKS: &str = "fs: fat | vfat, ntfs\nsize: 10, 500, ~-1\nzip: on, off\nIF [fs] = \"fat\" THEN [zip] = \"off\";\n";

#[test]
fn a_sample_is_a_table_with_aliases_in_turn_and_required_rows_first() {
    let files = [("m.txt", DISKS), ("rows.tsv", "zip\tsize\non\t500\n")];
    let output = sample(&files, &["--require", "rows.tsv", "--steps", "500"]);
    let lines: Vec<_> = output.stdout.lines().collect();
    assert_eq!((output.code, &lines[..2]), (0, &["fs\tsize\tzip", "ntfs\t500\ton"][..]), "{}", output.stderr);
    for wanted in ["\nfat\t", "\nvfat\t", "\t~-1\t"] {
        assert_contains(&output.stdout, wanted);
    }
    assert!(!lines.iter().any(|line| line.contains("fat") && line.ends_with("on")));
    assert_contains(&output.stderr, "7 rows, verified at strength 2");
}

#[test]
fn a_seed_picks_the_rows_and_the_control_has_as_many() {
    let files = [("m.pict", "a: 1, 2, 3\nb: 1, 2, 3\nc: 1, 2, 3\nd: 1, 2, 3\n")];
    let rows = |more: &[&str]| sample(&files, &[&["--steps", "9999"], more].concat()).stdout;
    assert_eq!(rows(&["--seed", "1"]), rows(&["--seed", "1"]));
    assert_ne!(rows(&["--seed", "1"]), rows(&["--seed", "2"]));
    assert_ne!(rows(&[]), rows(&["--random"]));
    assert_eq!([rows(&[]), rows(&["--random"])].map(|table| table.lines().count()), [10, 10]);
}

#[test]
fn constraints_in_conflict_are_named_and_no_others() {
    let model = "a: 1, 2\nb: 1, 2\nc: 1, 2\n[a] = 1;\n[c] = 2;\nIF [a] = 1 THEN [b] = 2;\n[b] < 2;\n";
    let output = sample(&[("m.pict", model)], &[]);
    for it in ["line 4: [a] = 1;", "line 6: IF", "line 7: [b] < 2;"] {
        assert_contains(&output.stderr, it);
    }
    assert_eq!((output.code, output.stderr.contains("line 5"), output.stdout.as_str()), (2, false, ""));
}

#[test]
fn a_value_that_constraints_only_imply_away_is_reported() {
    let model = "a: x, y\nb: 1, 2\nIF [a] = \"y\" THEN [b] = 1;\nIF [b] = 1 THEN [a] = \"x\";\n";
    let output = sample(&[("m.pict", model)], &[]);
    assert_contains(&output.stderr, "warning: m.pict:1: no row can hold a=y\nline 3:");
    assert_eq!((output.code, output.stdout.lines().count()), (0, 3));
}

#[test]
fn too_many_combinations_are_refused_with_their_number() {
    let model: String = (0..100).map(|option| format!("p{option}: 0, 1, 2, 3, 4, 5, 6, 7, 8, 9\n")).collect();
    let output = sample(&[("m.pict", &model)], &["--strength", "6"]);
    assert_contains(&output.stderr, "has 1192052400000000 combinations, and the limit is 20000000");
    assert_eq!(output.code, 2);
}

#[test]
fn a_bad_model_or_row_is_refused_at_its_line() {
    let deep = format!("a: 1, 2\n{}[a] = 1;", "(".repeat(5000));
    for (model, wanted) in [
        ("", "has no options"),
        ("a: 1, 2\nb 1, 2", "m.pict:2"),
        ("a: 1, 1", "the value `1` twice"),
        ("a: 1,, 2", "a value is empty"),
        ("a: 1 (0), 2", "a weight is a number above 0"),
        ("a: ~1, 2\nIF IsNegative(b) THEN [a] = 2;", "unknown option `b`"),
        ("size: 1, 2\n[sise] = 1;", "did you mean `size`?"),
        ("a: on, off\n[a] = \"onn\";", "did you mean `on`?"),
        ("a: 1, 2\n[a] = 1", "expected `;`"),
        ("a: 1, 2\n{ a } @ 3", "must be from 1 to 1"),
        (&deep, "nested more than"),
    ] {
        let output = sample(&[("m.pict", model)], &[]);
        assert_contains(&output.stderr, wanted);
        assert_eq!(output.code, 2);
    }
    let output = sample(&[("m.pict", DISKS), ("rows.tsv", "fs\tzip\nfat\ton\n")], &["--require", "rows.tsv"]);
    for wanted in ["rows.tsv:2", "line 4: IF [fs]"] {
        assert_contains(&output.stderr, wanted);
    }
}

const LAMPS: &str = "power: off, on (9)\nlevel: 0, 1, 2 (5)\nshade: red, blue\n";

/// `dim.gr` changes when the power is on and the level above 0, and `name.gr` changes always.
fn lamps() -> Project {
    let old = "dim() { echo dark; }\nname() { echo lamp; }";
    let new = "dim() { [ \"$L_power\" = on -a \"${L_level:-0}\" -gt 0 ] && echo 17 lumen || echo dark; }\nname() { echo light; }";
    let project = Project::shell(old, new);
    project.grain("dim", "dim\n").grain("name", "name\n").write("specs/lamps.pict", LAMPS);
    project.configure("[configurations]\nmodel = 'specs/lamps.pict'\nenv = { 'L_{option}' = '{value}' }");
    project
}

fn run(project: &Project, arguments: &[&str]) -> (Value, i32) {
    project.json(&[&["run"], arguments].concat())
}

fn group_with<'a>(report: &'a Value, test: &str) -> &'a Value {
    let mut groups = report["pairs"][0]["groups"].as_array().unwrap().iter();
    groups
        .find(|group| group["tests"].as_array().unwrap().contains(&test.into()))
        .unwrap_or_else(|| panic!("{report:#}"))
}

#[test]
fn a_group_is_marked_by_its_dependence_and_traced_to_its_options() {
    let project = lamps();
    let (plain, _) = run(&project, &["all"]);
    assert_eq!(named(&plain["pairs"][0], "differs"), ["name.gr"]);
    assert!(!plain.to_string().contains("configuration"), "{plain:#}");

    let (report, code) = run(&project, &["all", "--sample", "pairwise"]);
    assert_eq!((code, report["configurations"].as_array().unwrap().len()), (1, 6));
    let [dim, name] = ["dim.gr", "name.gr"].map(|test| &group_with(&report, test)["configuration"]);
    assert_eq!(
        [&name["suite"], &name["test"], &name["cause"]],
        [&json!("independent"), &json!("independent"), &Value::Null]
    );
    assert_eq!(
        [&dim["suite"], &dim["showing"], &dim["cause"]],
        [&json!("dependent"), &json!(2), &json!("only when power=on and level>0")]
    );
    assert_contains(&project.gristmill(&["groups"]).stdout, "in 2 of 6; only when power=on and level>0");
    assert_contains(&project.gristmill(&["diff", "dim"]).stdout, "with power=on level=2 shade=");
    for document in ["markdown", "html"] {
        let page = project.gristmill(&["report", "--format", document]).stdout;
        assert!(page.contains("in 2 of 6; only when power=on") && !page.contains("6 tests"), "{page}");
    }
}

#[test]
fn a_suite_can_always_find_what_its_tests_find_in_turn() {
    let project = lamps();
    project
        .write("old/lib.sh", "say() { echo ok; }")
        .write("new/lib.sh", "say() { [ $1 = $L_shade ] && echo bad || echo ok; }");
    project.grain("say/red", "say red\n").grain("say/blue", "say blue\n");
    let (report, _) = run(&project, &["say/*", "--sample", "1"]);
    let marks = &group_with(&report, "say/red.gr")["configuration"];
    assert_eq!([&marks["suite"], &marks["test"]], ["independent", "dependent"]);
    assert_contains(&project.gristmill(&["blame", "1"]).stdout, "shade=");
}

#[test]
fn a_verdict_reaches_other_configurations_only_if_the_change_was_in_all() {
    let project = lamps();
    project.write("some.tsv", "power\tlevel\tshade\non\t1\tred\noff\t1\tred\n");
    let table = project.path("some.tsv");
    let some = ["all", "--sample", table.to_str().unwrap()];
    assert_eq!(run(&project, &some).1, 1);
    assert_eq!(project.gristmill(&["verdict", "intended", "--group", "1,2"]).code, 0);
    assert_eq!(run(&project, &some).1, 0);
    let (other, code) = run(&project, &["all", "--set", "power=on,level=2"]);
    let verdicts = ["name.gr", "dim.gr"].map(|test| group_with(&other, test)["verdict"].clone());
    assert_eq!((code, verdicts), (1, [json!("intended"), Value::Null]));
}

#[test]
fn a_verdict_is_taken_back_whether_it_was_on_the_test_or_on_one_configuration() {
    let project = lamps();
    let (plain, one) = (["name"], ["name", "--set", "power=on,level=2,shade=red"]);
    project.write("two.tsv", "power\tlevel\tshade\non\t2\tred\noff\t1\tred\n");
    let table = project.path("two.tsv");
    for (judged, cleared) in [(&plain[..], one), (&one, ["name", "--sample", table.to_str().unwrap()])] {
        run(&project, judged);
        assert_eq!(project.gristmill(&["verdict", "intended", "name"]).code, 0);
        run(&project, &cleared);
        assert_eq!(project.gristmill(&["verdict", "clear", "name"]).code, 0);
        assert_eq!(project.read("verdicts.toml"), "");
    }
}

#[test]
fn a_verdict_on_a_test_replaces_an_earlier_one_on_one_of_its_configurations() {
    let project = lamps();
    let one = ["name", "--set", "power=on,level=2,shade=red"];
    let labelled = run(&project, &one).0["pairs"][0]["tests"][0]["name"].to_string();
    assert_eq!(project.gristmill(&["verdict", "intended", "name"]).code, 0);
    project.write("verdicts.toml", project.read("verdicts.toml").replace("\"name.gr\"", &labelled));
    assert_contains(&project.read("verdicts.toml"), "name.gr @");
    run(&project, &["name", "--set", "power=off,level=1,shade=red"]);
    project.gristmill(&["verdict", "clear", "name"]);
    assert_eq!(run(&project, &one).1, 0, "clearing in another configuration leaves it");
    run(&project, &["name"]);
    assert_eq!(project.gristmill(&["verdict", "regression", "name"]).code, 0);
    assert_eq!(run(&project, &one).1, 1);
}

#[test]
fn a_verdict_on_a_stopped_run_does_not_reach_the_configurations_that_never_ran() {
    let project = lamps();
    run(&project, &["name", "--sample", "pairwise"]);
    let workspace = Workspace::load(project.root()).unwrap();
    let whole = Report::load(&workspace, &Store::open(&workspace.state_folder()).unwrap(), None).unwrap();
    let stopped = Report::new(whole.run, whole.results[..2].to_vec());
    let Report { groups, run, results, verdicts, .. } = &stopped;
    let changes = ChosenChanges { groups: &groups[..1], plan: &run.plan, results, verdicts };
    let verdict =
        NewVerdict { verdict: Verdict::Intended, note: Remark::Keep, link: Remark::Keep, overrules: &|_| false };
    changes.decide(&workspace, &verdict).unwrap().edit.apply(&workspace).unwrap();
    let verdicts = workspace.verdicts().unwrap();
    let (_, decision) = verdicts.all().next().unwrap();
    assert_eq!(BTreeSet::from_iter(decision.tests.keys()), stopped.results.iter().map(|it| &it.name).collect());
}

#[test]
fn a_bug_known_in_all_configurations_is_fixed_once_it_is_gone_from_all() {
    let project = lamps();
    project.write("old/lib.sh", "say() { echo ok; }").write("new/lib.sh", "say() { echo bad; }").grain("say", "say\n");
    let fixed = || run(&project, &["say", "--sample", "1"]).0["pairs"][0]["fixed"].take();
    assert_eq!(fixed(), json!([]));
    assert_eq!(project.gristmill(&["verdict", "known", "--group", "1"]).code, 0);
    project.write("new/lib.sh", "say() { [ $L_shade = red ] && echo bad || echo ok; }");
    assert_eq!(fixed(), json!([]));
    project.write("new/lib.sh", "say() { echo ok; }");
    assert_eq!(fixed()[0]["tests"], json!(["say.gr"]));
}

#[test]
fn a_released_verdict_needs_renewal_in_the_configurations_that_it_holds_in() {
    let project = lamps();
    project.write("old/lib.sh", "say() { echo ok; }").write("new/lib.sh", "say() { echo bad; }").grain("say", "say\n");
    let pair = || run(&project, &["say", "--sample", "1"]).0["pairs"][0].take();
    let in_one = format!("say.gr @{}", pair()["tests"][0]["configuration"].as_str().unwrap());
    for name in ["say.gr", &in_one] {
        project.write("verdicts.toml", format!("[verdict.a]\nis = 'known'\ntests.'{name}' = ['0123456789abcdef']\n"));
        assert_eq!(pair()["renewals"][0]["tests"], json!([name]));
    }
    assert_eq!(project.gristmill(&["verdict", "known", "--group", "1"]).code, 0);
    assert_eq!(pair()["renewals"], json!([]));
}

#[test]
fn values_reach_the_subject_as_text_by_every_way_and_only_where_a_version_has_them() {
    let project = Project::shell("", "");
    project.grain("show", "printf '[%s]' \"$@\" \"$TONE\"; cat ~/.config/rc etc/rc 2>/dev/null; echo\n");
    project
        .write("m.pict", "tone: a b; {data} $(x)\nextra: 1\n")
        .write("rc", "tone {tone}\nextra {extra}\n{option}\n${tone}\n");
    let config = project.read("gristmill.toml");
    for path in ["~/.config/rc", "etc/rc"] {
        project.write("gristmill.toml", &config).configure(&format!(
            "[configurations]\nmodel = 'm.pict'\nclient_args = ['-t {{tone}}', '-x {{extra}}']\nenv = {{ TONE = '{{tone}}' }}\n\
             file = {{ path = '{path}', template = 'rc' }}\nmissing = {{ old = ['extra'] }}"
        ));
        run(&project, &["show", "--sample", "1"]);
        let (shown, tone) = (project.transcript("show"), "a b; {data} $(x)");
        assert_contains(&shown, &format!("[-t][{tone}][{tone}]tone {tone}\ntone\n${{tone}}\n"));
        assert_contains(&shown, &format!("[-t][{tone}][-x][1][{tone}]tone {tone}\nextra 1\ntone\nextra\n"));
    }
}

#[test]
fn the_cache_keeps_configurations_apart_and_serves_each_again() {
    let project = lamps();
    let count = "echo \"$L_power\" >> \"$(dirname \"$0\")/../sessions\"";
    project.write("old/lib.sh", count).write("new/lib.sh", "").grain("idle", "true\n");
    for setting in ["power=on", "power=off", "power=on"] {
        assert_eq!(run(&project, &["idle", "--set", setting]).1, 0);
    }
    assert_eq!(project.read("sessions"), "on\noff\n");
}

#[test]
fn a_stopped_run_resumes_in_its_own_configurations() {
    let project = lamps();
    let stop =
        "stop() { [ -e \"${0%/*}/../go\" -o $L_power = on ] || { kill -INT $(cat \"${0%/*}/../pid\"); sleep 60; }; }";
    project.write("old/lib.sh", stop).write("new/lib.sh", stop).grain("stop", "stop\n");
    let arguments = "run stop --sample pairwise --prioritize spec --jobs 1 --format json";
    let script = format!("echo $$ > pid; exec \"$0\" {arguments}");
    let stopped = Output::of(
        std::process::Command::new("sh").args(["-c", &script, project::GRISTMILL]).current_dir(project.root()),
    );
    let done = named(&stopped.json()["pairs"][0], "same").len();
    assert!(stopped.code == 130 && (1..6).contains(&done), "{}", stopped.stdout);

    let config = project.read("gristmill.toml");
    project.write("go", "").write("gristmill.toml", config.replace("L_{option}", "M_{option}"));
    assert_contains(&project.gristmill(&["run", "--resume"]).stderr, "has changed since run 1");
    let (resumed, code) = run(project.write("gristmill.toml", config), &["--resume"]);
    assert_eq!((code, named(&resumed["pairs"][0], "same").len()), (0, 6));
    assert_eq!([&resumed["run"], &resumed["configurations"]], [&json!("1"), &stopped.json()["configurations"]]);
}

#[test]
fn a_budget_is_spent_on_the_configurations_that_weigh_most() {
    let project = lamps();
    project.write("specs/lamps.pict", "power: off (9), on\nlevel: 0 (9), 1\nshade: red (9), blue\n");
    project.configure("[[version]]\nname = 'next'\npath = 'new'");
    let first = |versions, more: &[&str]| {
        let (report, _) =
            run(&project, &[&["dim", "--versions", versions, "--sample", "pairwise", "--budget", "1"], more].concat());
        assert_eq!(report["configurations"].as_array().map(Vec::len), Some(1), "{report:#}");
        ["power", "level"].map(|option| report["configurations"][0]["options"][option].clone())
    };
    assert_eq!(first("old,new", &["--prioritize", "spec", "--regenerate"]), ["off", "0"]);
    run(&project, &["dim", "--versions", "old,new", "--sample", "pairwise"]);
    assert_eq!(first("new,next", &["--prioritize", "faults"]), ["on", "1"]);
    assert_eq!(first("new,next", &["--prioritize", "faults", "--regenerate"]), ["on", "1"]);
}

#[test]
fn a_run_is_refused_if_its_configurations_would_mean_nothing() {
    let project = lamps();
    let refusal = |arguments: &[&str]| {
        let output = project.gristmill(&[&["run", "all"], arguments].concat());
        assert_eq!(output.code, 2, "{}", output.stdout);
        output.stderr
    };
    assert_contains(&refusal(&["--set", "powr=on"]), "did you mean `power`?");
    assert_contains(&refusal(&["--sample", "7"]), "a strength from 1 to 6");
    assert_contains(&refusal(&["--sample", "2", "--prioritize", "faults"]), "no stored run has tested `old`");
    project.write(
        "gristmill.toml",
        project.read("gristmill.toml").replace("'L_{option}' = '{value}'", "P = '{power}{shade}{levl}'"),
    );
    assert_contains(&refusal(&["--sample", "pairwise"]), "the option `level` never reaches the subject");
}

#[test]
fn a_run_and_a_check_report_what_is_wrong_with_the_model() {
    let project = lamps();
    project.write("specs/lamps.pict", format!("{LAMPS}[level] < 2;\n"));
    assert_contains(&project.gristmill(&["run", "name", "--sample", "1"]).stderr, "no row can hold level=2");
    assert_contains(&project.gristmill(&["check", "--no-run"]).stdout, "no row can hold level=2");
    project.write("specs/lamps.pict", format!("{LAMPS}[level] < 1;\n[level] > 1;\n"));
    let output = project.gristmill(&["check", "--no-run"]);
    assert_eq!((output.code, output.stderr.contains("no row can meet these constraints")), (2, true));
}

#[test]
fn a_study_compares_the_samples_and_the_orders() {
    let project = lamps();
    let (study, code) = project.write("studies/s.toml", "configurations = true\nseeds = [0]").json(&["study", "s"]);
    let pair = &study["configurations"]["pairs"][0];
    assert_eq!((code, &pair["faults"], &pair["budgets"]), (0, &json!(2), &json!([5, 6])), "{study:#}");
    assert_eq!([&pair["samples"][0]["fc"], &pair["samples"][1]["faults_found"]], [&json!([50.0]), &json!(2)]);
    // The first regenerated configuration has the power on at level 2, and so finds both faults.
    assert_eq!(
        [&pair["orders"][4]["technique"], &pair["orders"][4]["napfd"][0]],
        [&json!("regenerate-spec"), &json!(90.0)]
    );
    assert_contains(&project.read(".gristmill/studies/s/plot.svg"), "old → new: FC");
    assert_contains(&project.read(".gristmill/studies/s/results.csv"), "old → new,2,regenerate-spec,5,90.00");

    project.write("studies/bad.toml", "configurations = true\nrepeats = 2");
    let refusal = project.gristmill(&["study", "bad"]).stderr;
    for wanted in ["bad.toml:2", "has no `repeats`"] {
        assert_contains(&refusal, wanted);
    }
}

#[test]
fn the_demos_fault_is_missed_by_default_found_pairwise_and_traced() {
    let project = Project::demo();
    let prices = |more: &[&str]| run(&project, &[&["market/prices", "--versions", "v4,v5"], more].concat());
    assert_eq!(prices(&[]).1, 0);
    let (report, code) = prices(&["--sample", "pairwise", "--select", "--prioritize", "coverage"]);
    let cause = &group_with(&report, "market/prices.gr")["configuration"]["cause"];
    assert_eq!((code, cause.as_str()), (1, Some("only when season=winter and tariffs=on")));
}

/// The workbench on a copy of `project` whose folder has a fixed name, since the header shows it.
fn workbench(project: &Project) -> Headless {
    let root = project.path("lamps");
    std::fs::create_dir(&root).unwrap();
    for name in ["gristmill.toml", "universe", "specs", "old", "new", ".gristmill"] {
        std::fs::rename(project.path(name), root.join(name)).unwrap();
    }
    Headless::open(&root)
}

#[test]
fn the_workbench_shows_a_grid_and_offers_a_sample_at_launch() {
    let project = lamps();
    run(&project, &["all", "--sample", "pairwise"]);
    let mut workbench = workbench(&project);
    insta::assert_snapshot!("grid", workbench.press("3 c").pictures());
    assert_contains(&workbench.press("n").screen(80, 24), "independent of configuration");
    assert_contains(&workbench.press("enter").screen(80, 24), "light");
    insta::assert_snapshot!("samples", workbench.press("esc esc r down down down down space").pictures());
    assert_contains(&workbench.press("down enter").screen(80, 24), "sample's 6 configurations");
    assert_contains(&workbench.press("backspace 4 enter").screen(80, 24), "‹ 4 configurations ›");
}
