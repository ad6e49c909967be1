//! How safe, how precise and how quick selection is.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fixedbitset::FixedBitSet;
use gristmill::coverage::{
    Candidate, Cause, ChangedFunction, Choice, Counters, Differing, Impact, Level, Order, Ordering, Probes, Selector,
};
use gristmill::inputs::Files;
use gristmill::model::{Coverage, Test};
use gristmill::store::{Store, TestResult};
use regex::Regex;
use serde_json::Value;

use crate::measure::{best_of_three, bytes_below, cost_of};
use crate::mutants::{BASE, Mutator, Site};
use crate::project::{Project, named};
use crate::real::Real;

const MUTANTS: usize = 210;

/// The tests of `suite` that selection keeps and those that it skips, unless `commit` does not build.
fn selection(project: &Project, suite: &str, commit: &str) -> Option<[Vec<String>; 2]> {
    let (report, _) = project.json(&["coverage", suite, "--versions", &format!("{BASE},{commit}")]);
    let tests = report["tests"].as_array()?;
    let name = |test: &Value| test["name"].as_str().unwrap().to_owned();
    Some([true, false].map(|is_kept| tests.iter().filter(|test| test["selected"] == is_kept).map(name).collect()))
}

/// Runs every test that selection skips on a mutant. None may differ.
pub fn safety() {
    let (mut mutator, mut built, mut missed) = (Mutator::new(2), 0, 0);
    // Mutants, tests kept, and tests skipped.
    let mut tallies: BTreeMap<Site, [usize; 3]> = BTreeMap::new();
    let sites = [Site::Function, Site::Macro, Site::Function, Site::Global, Site::Field, Site::Function, Site::Table];
    for site in sites.into_iter().cycle() {
        let Some((commit, mutation)) = mutator.next_mutant_at(site) else { continue };
        let Some([kept, skipped]) = selection(&mutator.project, "everything", &commit) else { continue };
        if !skipped.is_empty() {
            mutator.project.write("suites/skipped.suite", skipped.join("\n"));
            let (report, _) = mutator.project.json(&["run", "skipped", "--versions", &format!("{BASE},{commit}")]);
            for test in ["differs", "error"].iter().flat_map(|outcome| named(&report["pairs"][0], outcome)) {
                println!("  MISSED {test} under {mutation}");
                missed += 1;
            }
        }
        let tally = tallies.entry(site).or_default();
        *tally = [tally[0] + 1, tally[1] + kept.len(), tally[2] + skipped.len()];
        built += 1;
        if built % 30 == 0 {
            println!("{built} mutants; {missed} skipped tests would have differed");
        }
        if built == MUTANTS {
            break;
        }
    }
    for (site, [mutants, kept, skipped]) in tallies {
        println!("{site:?}: {mutants} mutants, {}% selected, {skipped} tests skipped", kept * 100 / (kept + skipped));
    }
    assert_eq!(missed, 0);
}

/// A comment in every file, and then a change to each command's handler in turn.
pub fn precision() {
    let mutator = Mutator::new(0);
    let (project, files) = (&mutator.project, mutator.git(&["ls-files", "*.c", "*.h"]));
    let share = || {
        mutator.git(&["commit", "--quiet", "--all", "--message", "Change"]);
        let [kept, skipped] = selection(project, "all", &mutator.git(&["rev-parse", "HEAD"])).unwrap();
        mutator.git(&["checkout", "--quiet", "--detach", BASE]);
        100.0 * kept.len() as f64 / (kept.len() + skipped.len()) as f64
    };
    let sources: Vec<_> = files.lines().map(|file| format!("repo/{file}")).map(|it| (project.read(&it), it)).collect();
    for (text, file) in &sources {
        project.write(file, format!("/* A remark. */\n{}", text.replace("{\n", "{ // And another.\n\n")));
    }
    println!("comments in every file select {:.1}%", share());
    let (handler, mut shares) = (Regex::new(r"bool (cmd_\w+)\(Session \*s\)\n\{").unwrap(), Vec::new());
    for (text, file) in &sources {
        for found in handler.captures_iter(text) {
            project.write(file, text.replace(&found[0], &format!("{} (void)s;", &found[0])));
            shares.push((share(), found[1].to_owned()));
        }
    }
    shares.sort_by(|one, other| other.0.total_cmp(&one.0));
    let most: Vec<_> = shares.iter().take(3).map(|(share, name)| format!("{name} {share:.1}%")).collect();
    println!("{} handlers: median {:.1}%; the most: {}", shares.len(), shares[shares.len() / 2].0, most.join(", "));
}

/// 100,000 tests that each execute a common core and a few of 20,000 functions' neighbourhoods.
pub fn speed() {
    const TESTS: usize = 100_000;
    const FUNCTIONS: usize = 20_000;
    let mut random = fastrand::Rng::with_seed(1);
    let mut cover = |_| {
        let mut functions = FixedBitSet::with_capacity(FUNCTIONS);
        functions.insert_range(..300);
        for start in [(); 12].map(|()| random.usize(300..FUNCTIONS - 40)) {
            functions.insert_range(start..start + random.usize(1..40));
        }
        Coverage { functions, ..Coverage::default() }
    };
    let coverage: Vec<_> = (0..TESTS).map(&mut cover).collect();
    let changed = |bit| ChangedFunction {
        name: format!("f{bit}"),
        file: "f.c".into(),
        line: 1,
        cause: Cause::Edited,
        bits: vec![bit],
    };
    let impact = Impact { functions: (300..FUNCTIONS).step_by(200).map(changed).collect(), ..Impact::default() };
    let (test, bits, begun) = (Test { name: String::new(), steps: Vec::new() }, impact.bits(), Instant::now());
    let files = Differing::Program(String::new());
    let choices = coverage.iter().map(|coverage| Choice { test: &test, files: &files, coverage, is_new: false });
    let selected = Selector::new(impact, &Coverage::default(), Differing::Nothing).select(choices).selected_count();
    println!("selecting {selected} of {TESTS} tests: {:.2?}", begun.elapsed());

    let candidate = |coverage| {
        let cost = Some(Duration::from_millis(random.u64(5..50)));
        Candidate { coverage: Some(coverage), cost, ..Candidate::default() }
    };
    let candidates: Vec<_> = coverage.iter().map(candidate).collect();
    let orders = [Order::Total, Order::Additional, Order::Changed, Order::Auto].map(|order| (order, false));
    for (order, by_cost) in orders.into_iter().chain([(Order::Additional, true)]) {
        let begun = Instant::now();
        let ordered = Ordering { order, by_cost, level: Level::Functions, seed: 0 }.apply(&candidates, &bits);
        assert_eq!(ordered.len(), TESTS);
        println!("ordering by {order:?}{}: {:.2?}", if by_cost { " and cost" } else { "" }, begun.elapsed());
    }
}

/// What reading the counters of one session costs, and what a whole instrumented session costs beside a plain one.
pub fn collecting_on_empire() {
    const READS: u32 = 50;
    let project = Real::Empire.project();
    let probes = Probes::load(&[project.path("versions/4.4.0-objects").canonicalize().unwrap()]).unwrap();
    let mut server = Command::new(project.path("versions/4.4.0-coverage/sbin/emp_server"));
    // Even when it only prints its version, it writes the counters of all its files.
    assert!(server.arg("-v").env("GCOV_PREFIX", project.path("counters")).output().unwrap().status.success());
    let begun = Instant::now();
    for _ in 0..READS {
        let counters = Counters::below(&project.path("counters"));
        assert!(!counters.is_empty());
        probes.read(&counters, &mut probes.map.nothing_reached());
    }
    let (functions, blocks) = (probes.map.functions.len(), probes.map.block_count);
    println!(
        "reading the server's counters, {functions} functions and {blocks} blocks: {:.1?}",
        begun.elapsed() / READS
    );

    let tests = project.json(&["coverage", "--versions", "4.4.0"]).0["tests"].as_array().unwrap().len() as u32;
    for command in ["run", "coverage"] {
        let cost = best_of_three(|| cost_of([project.command(&[command, "all", "--versions", "4.4.0", "--fresh"])]));
        println!("{command:8} {cost}  {:.1?} wall a test", cost.wall / tests);
    }
}

/// With one version on both sides, `--select` does little but check the manifests of the cached sessions.
pub fn manifests() {
    let project = Real::Sqlite.project();
    for number in 0..2000 {
        project.write(&format!("inputs/{number}.sql"), format!("select {number};\n"));
        project.grain(
            &format!("many/{number}"),
            format!(".read {}\n", project.path(&format!("inputs/{number}.sql")).display()),
        );
    }
    let run = || project.command(&["run", "many/*", "--versions", "3.46.0,3.46.0", "--select"]);
    println!("  making them     {}", cost_of([run()]));
    println!("  a run of none   {}", best_of_three(|| cost_of([run()])));
    let store = Arc::new(Store::open(&project.path(".gristmill")).unwrap());
    let results = store.stored_results(store.run(None).unwrap().id).unwrap();
    let files = Files::new(store);
    let begun = Instant::now();
    assert!(results.iter().flat_map(TestResult::manifests).all(|manifest| files.holds(manifest)));
    println!("  checking them   {:.3} s", begun.elapsed().as_secs_f64());
    println!("  outcomes: {}", project.json(&["report"]).0["pairs"][0]["counts"]);
    println!("  the store takes {:.1} MB", bytes_below(&project.path(".gristmill")) as f64 / 1e6);
}
