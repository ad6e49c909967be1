//! Models, samples, and runs in configurations, through the command line.

#[path = "support/project.rs"]
#[allow(dead_code)]
mod project;

use project::{Output, Project, assert_contains};

fn sample(files: &[(&str, &str)], arguments: &[&str]) -> Output {
    let project = Project::empty();
    files.iter().for_each(|(name, text)| _ = project.write(name, text));
    Output::of(project.command(&["sample", files[0].0]).args(arguments).current_dir(project.root()))
}

const DISKS: &str = "fs: fat | vfat, ntfs\nsize: 10, 500, ~-1\nzip: on, off\nIF [fs] = \"fat\" THEN [zip] = \"off\";\n";

#[test]
fn a_sample_is_a_table_with_aliases_in_turn_and_required_rows_first() {
    let files = [("m.txt", DISKS), ("rows.tsv", "zip\tsize\non\t500\n")];
    let output = sample(&files, &["--require", "rows.tsv", "--steps", "500"]);
    let lines: Vec<_> = output.stdout.lines().collect();
    assert_eq!((output.code, &lines[..2]), (0, &["fs\tsize\tzip", "ntfs\t500\ton"][..]), "{}", output.stderr);
    ["\nfat\t", "\nvfat\t", "\t~-1\t"].iter().for_each(|wanted| assert_contains(&output.stdout, wanted));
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
    ["line 4: [a] = 1;", "line 6: IF", "line 7: [b] < 2;"].iter().for_each(|it| assert_contains(&output.stderr, it));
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
        ("a: 1, 2\n$RESULT: ok", "result parameters, such as `$RESULT`, are not supported"),
        ("a: ~1, 2\nIF IsNegative(a) THEN [a] = 2;", "IsNegative and IsPositive are not supported"),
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
    ["rows.tsv:2", "line 4: IF [fs]"].iter().for_each(|wanted| assert_contains(&output.stderr, wanted));
}
