use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;

use super::*;
use crate::spec::model::{Constraint, Formula, Level, cells_of};

fn model(text: &str) -> Model {
    Model::parse(Path::new("model"), text).unwrap()
}

fn uniform(options: usize, values: usize) -> Model {
    model(&(0..options).map(|option| format!("p{option}: {}\n", (0..values).join(", "))).join(""))
}

fn sampling(strength: usize, steps: u64) -> Sampling {
    Sampling { strength, seed: 1, effort: Effort::Steps(steps), required: Vec::new() }
}

fn every_row(model: &Model) -> Vec<Row> {
    let rows = model.sizes().into_iter().map(|size| 0..size as Level).multi_cartesian_product();
    rows.filter(|row| model.allows(row)).collect()
}

fn combinations(rows: &[Row], strength: usize) -> BTreeSet<Vec<Cell>> {
    rows.iter().flat_map(|row| cells_of(row).combinations(strength)).collect()
}

fn random_model(rng: &mut Rng) -> Model {
    let mut model = model(&(0..6).map(|option| format!("p{option}: {}\n", (0..rng.usize(1..4)).join(", "))).join(""));
    let cells = model.cells().collect_vec();
    for _ in 0..rng.usize(..6) {
        let formula =
            !Formula::All((0..rng.usize(2..4)).map(|_| Formula::is(cells[rng.usize(..cells.len())])).collect());
        model.constraints.push(Constraint { formula, location: None });
    }
    model
}

fn random_formula(model: &Model, depth: usize, rng: &mut Rng) -> Formula {
    let (kind, factor) = (if depth == 0 { 0 } else { rng.usize(..4) }, rng.usize(..model.factors.len()));
    let mut parts = |count| (0..count).map(|_| random_formula(model, depth - 1, rng)).collect_vec();
    match kind {
        1 => !parts(1).remove(0),
        2 => Formula::All(parts(2)),
        3 => Formula::Any(parts(3)),
        _ => Formula::Among(factor, (0..model.sizes()[factor] as Level).filter(|_| rng.bool()).collect()),
    }
}

#[test]
fn an_array_holds_what_trying_every_row_finds_possible() {
    let mut rng = Rng::with_seed(7);
    for strength in (1..=6).cycle().take(90) {
        let model = random_model(&mut rng);
        let all = every_row(&model);
        let Ok(Covering { rows, lower_bound }) = cover(&model, &sampling(strength, 300)) else {
            assert!(all.is_empty());
            continue;
        };
        assert_eq!(combinations(&rows, strength), combinations(&all, strength));
        assert!(lower_bound <= rows.len());
        assert_eq!(combinations(&regenerate(&model, &Weights::of_spec(&model), 0).unwrap(), 2), combinations(&all, 2));
    }
}

#[test]
fn the_search_ends_at_a_lower_bound() {
    for (options, values, rows) in [(4, 3, 9), (10, 2, 6), (3, 2, 4), (1, 5, 5)] {
        let covering = cover(&uniform(options, values), &sampling(2, u64::MAX)).unwrap();
        assert_eq!((covering.rows.len(), covering.lower_bound), (rows, rows));
    }
}

#[test]
fn the_verifier_finds_the_pair_that_the_papers_first_figure_misses() {
    let model = model("expandtab: et, noet\nsmarttab: sta, nosta\ntabstop: 8, 1\ntextwidth: 0, 2, 78");
    let figure = [[0, 0, 0, 2], [0, 1, 1, 2], [0, 1, 1, 1], [1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 0, 0]].map(Vec::from);
    assert_eq!(verify(&model, 2, &[], &figure).unwrap_err().cause, "no row holds expandtab=noet and smarttab=nosta");
}

#[test]
fn the_verifier_refuses_a_forbidden_row_and_a_missing_required_one() {
    let model = model("a: 0, 1\nb: 0, 1\nIF [a] = 1 THEN [b] = 1;");
    let rows = [vec![0, 0], vec![1, 1], vec![1, 0]];
    assert_eq!(verify(&model, 1, &[], &rows).unwrap_err().cause, "row 3 breaks the model's constraints");
    assert_eq!(verify(&model, 1, &[vec![(0, 0), (1, 1)]], &rows[..2]).unwrap_err().cause, "no row holds a=0 and b=1");
}

#[test]
fn the_verifier_accepts_just_the_arrays_that_hold_what_trying_every_row_finds_possible() {
    let (mut rng, mut accepted) = (Rng::with_seed(11), 0);
    for strength in (1..=3).cycle().take(150) {
        let mut model = random_model(&mut rng);
        model.constraints.push(Constraint { formula: random_formula(&model, 3, &mut rng), location: None });
        let all = every_row(&model);
        let some = all.iter().filter(|_| rng.bool()).cloned().collect_vec();
        let is_whole = combinations(&some, strength) == combinations(&all, strength);
        assert_eq!(verify(&model, strength, &[], &some).is_ok(), is_whole);
        accepted += usize::from(is_whole);
    }
    assert!((20..130).contains(&accepted), "{accepted}");
}

#[test]
fn the_verifier_shows_impossible_what_no_single_constraint_rules_out() {
    // With `tight` on, five options must differ and have four values. The loose ones before them must not slow it.
    let loose = (0..40).map(|it| (format!("x{it}: 0, 1\ny{it}: 0, 1\n"), format!("[x{it}] = 0 OR [y{it}] = 0;\n")));
    let (options, constraints): (String, String) = loose.unzip();
    let pigeons = (0..5).map(|it| format!("p{it}: 0, 1, 2, 3\n")).join("");
    let apart = (0..5).tuple_combinations().map(|(a, b)| format!("IF [tight] = 1 THEN [p{a}] <> [p{b}];\n")).join("");
    let mut model = model(&format!("tight: 0, 1\n{options}{pigeons}{constraints}{apart}"));
    let rows = cover(&model, &sampling(1, 0)).unwrap().rows;
    assert!(rows.iter().all(|row| row[0] == 0));
    model.constraints.pop();
    assert_eq!(verify(&model, 1, &[], &rows).unwrap_err().cause, "no row holds tight=1");
}

#[test]
fn required_rows_come_first_and_keep_their_cells() {
    let required = vec![vec![(0, 2), (1, 2), (2, 2), (3, 2), (4, 2)], vec![(0, 2), (1, 2), (4, 0)]];
    let rows = cover(&uniform(5, 3), &Sampling { required, ..sampling(2, 3000) }).unwrap().rows;
    assert_eq!((rows[0].as_slice(), rows[1][0], rows[1][1], rows[1][4]), (&[2; 5][..], 2, 2, 0));
}

#[test]
fn a_negative_value_meets_every_plain_one_and_no_other_negative() {
    let model = model("a: ~-1, 0, 1\nb: ~-1, 0, 1\nc: x, y");
    let rows = cover(&model, &sampling(2, 500)).unwrap().rows;
    assert_eq!(combinations(&rows, 2), combinations(&every_row(&model), 2));
    assert_eq!(
        rows.iter().map(|row| row[..2].iter().filter(|level| **level == 0).count()).collect_vec(),
        [0, 0, 0, 0, 1, 1, 1, 1]
    );
}

#[test]
fn a_submodel_has_a_strength_of_its_own() {
    let rows = cover(&model("a: 0, 1\nb: 0, 1\nc: 0, 1\nd: 0, 1\n{ a, B, c } @ 3"), &sampling(2, 500)).unwrap().rows;
    assert_eq!((rows.len(), rows.iter().map(|row| &row[..3]).unique().count()), (8, 8));
}

#[test]
fn picts_constraints_allow_the_rows_that_they_should() {
    let options = "fs: FAT | fat16, FAT32, NTFS (5)\nsize: 9, 10, 500\nlimit: <size>\n";
    for (constraint, allowed) in [
        ("IF [fs] = \"fat\" THEN [size] < 10;", 21),
        ("if [FS] like \"FAT*\"\n# why\nthen [size] in {9, 10} else [size] = 500;", 15),
        ("[size] <= [limit];", 18),
        ("NOT ([fs] <> \"NTFS\" OR [size] > 9) AND [limit] >= 10;", 2),
        ("[fs] = \"NTFS\" OR [size] = 9 AND [limit] = 9;", 11),
        ("[fs] NOT LIKE \"FAT??\"; [size] NOT IN {9};", 12),
    ] {
        assert_eq!(every_row(&model(&format!("{options}{constraint}"))).len(), allowed, "{constraint}");
    }
}

#[test]
fn a_constraint_on_one_version_leaves_another_of_the_same_number() {
    let allowed = |constraint| every_row(&model(&format!("python: 3.1, 3.10, 4.0\n[python] {constraint};"))).concat();
    assert_eq!(["= 3.10", "<> \"3.1\"", "IN {3.1, 4}"].map(allowed), [vec![1], vec![1, 2], vec![0, 2]]);
}

#[test]
fn too_many_values_are_refused_before_a_constraint_numbers_them() {
    let refused = Model::parse(Path::new("model"), &format!("a: {}\n[a] > 1;", (0..70_000).join(",")));
    assert!(refused.unwrap_err().to_string().contains("`a` has 70000 values"));
}

#[test]
fn a_space_before_a_colon_or_a_full_stop_is_no_part_of_an_option_or_a_value() {
    assert_eq!(model("size :\n big .\n").table(&[vec![0]]), [["size"], ["big"]]);
}

#[test]
fn lines_that_end_in_cr_alone_are_refused_by_name() {
    for (file, text) in [("m.pict", "a: 0, 1\rb: 2, 3\r"), ("m.pict", "# why\ra: 0, 1\r"), ("m.tsl", "# why\ra:\rb.\r")]
    {
        let refused = Model::parse(Path::new(file), text).unwrap_err().to_string();
        assert!(refused.contains("end lines with LF or CRLF"), "{refused}");
    }
}

#[test]
fn a_tsl_spec_allows_its_frames_and_gives_a_marked_choice_one_row() {
    let model = model(
        "Size:\n empty. [property Empty]\n full.\n#@ weight: 3\n missing. [error]\n\
         Order:\n sorted. [if !Empty] [property Sorted]\n mixed. [if !Empty]\n\
         Search:\n binary. [if Sorted]\n linear.\n",
    );
    let rows = cover(&model, &sampling(3, 100)).unwrap().rows;
    let lines = model.names(&rows).iter().map(|names| names.join(" ")).sorted().collect_vec();
    assert_eq!(lines[..3], ["full mixed linear", "full sorted binary", "full sorted linear"]);
    assert!(lines.len() == 4 && lines[3].starts_with("missing"), "{lines:?}");
    let pairwise = cover(&model, &sampling(2, 100)).unwrap().rows;
    assert!(model.names(&pairwise).contains(&vec!["empty", "<n/a>", "linear"]));
    assert_eq!(Weights::of_spec(&model).0[0], [0.2, 0.6, 0.2]);
}

#[test]
fn a_random_sample_has_different_rows_that_meet_the_constraints() {
    let model = model("a: 0, 1\nb: 0, 1, 2\n[a] <> [b];");
    assert_eq!(random(&model, 9, 3).into_iter().sorted().collect_vec(), every_row(&model));
}

#[test]
fn weights_follow_the_configurations_that_add_most() {
    let found = |cells: &[Cell], faults: &[u8]| (cells.to_vec(), faults.iter().copied().collect::<BTreeSet<_>>());
    // The first two tie with three faults of four. The third adds the last, and the fourth adds nothing.
    let findings = [
        found(&[(0, 0), (1, 0)], &[1, 2, 3]),
        found(&[(0, 0), (1, 1)], &[1, 2, 3]),
        found(&[(0, 1), (1, 1)], &[3, 4]),
        found(&[(0, 1), (1, 0)], &[1, 2]),
    ];
    assert_eq!(Weights::of_findings(&uniform(3, 2), &findings).0, [[0.75, 0.25], [0.375, 0.625], [0.5, 0.5]]);
}

#[test]
fn the_weightiest_uncovered_pairs_come_first() {
    let model = model("a: off (1), on (9)\nb: off (1), on (9)\nc: off (2), on (8)");
    let weights = Weights::of_spec(&model);
    // The second best row on its own is a copy of the best, and adds nothing after it.
    let rows = vec![vec![0, 0, 0], vec![1, 1, 1], vec![1, 1, 1], vec![1, 1, 0]];
    assert_eq!(reorder(rows, &weights, 0), [[1, 1, 1], [1, 1, 0], [0, 0, 0], [1, 1, 1]]);
    assert_eq!(regenerate(&model, &weights, 0).unwrap()[..2], [[1, 1, 1], [1, 1, 0]]);
}

#[test]
fn a_negative_value_that_needs_another_is_unreachable() {
    let model = Model::parse("m.pict".as_ref(), "a: 1, 2, ~-1\nb: 1, 2, ~-1\n[a] <= [b];\n").unwrap();
    let causes: Vec<_> = model.unreachable_values().into_iter().map(|problem| problem.cause).collect();
    assert_eq!(causes, ["no row can hold b=-1, since it needs a second value that must stand alone"]);
}
