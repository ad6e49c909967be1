//! Grouping a stored run in which every test differs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gristmill::compare::{Focus, Samples};
use gristmill::model::Observation;
use gristmill::report::Report;
use gristmill::store::{Plan, SampleIds, Store, TestResult};
use gristmill::workspace::Workspace;

use crate::measure::{best_of_three, cost_of};
use crate::project::Project;

pub fn groups() {
    for count in [10_000, 30_000, 100_000] {
        let project = Project::doing("echo old", "echo new");
        project.run("all");
        let (signing, groups) = store_run(&project, count);
        let cost = best_of_three(|| cost_of([project.command(&["groups"])]));
        let each = signing.as_micros() as usize / count;
        println!("{count:>7} tests {groups:>4} groups  {cost}; signatures took {each} µs a test, as each was judged");
    }
}

/// What test `number` prints on the old version and the new: five causes, with varying names and numbers, and one
/// test in a hundred with a change of its own too.
fn outputs(number: usize) -> [String; 2] {
    let letters = |number: usize| number.to_string().bytes().map(|digit| char::from(digit + 49)).collect::<String>();
    let (name, price) = (letters(number), 100 + number % 900);
    let [mut old, mut new] = match number % 5 {
        0 => [price, price + 60].map(|price| format!("Ship #{number}, a {name}, built for ${price}.\n")),
        1 => ["Error", "Sorry"].map(|word| format!("{word}: nobody trades in {name}.\n")),
        2 => [String::new(), format!("{price} of 999 berths in use.\n")],
        3 => [format!("{name}|{price}\n"), format!("╭────╮\n│ a │ b │\n╞════╡\n│ {name} │ {price} │\n╰────╯\n")],
        _ => [format!("{name}\nfirst {price}\nsecond\n"), format!("{name}\nsecond\nfirst {price}\n")],
    };
    if number.is_multiple_of(100) {
        old.push_str(&format!("done\nstate: {name}\n"));
        new.push_str(&format!("done\nstate: {name}x\n"));
    }
    [old, new]
}

/// Stores a run of `count` tests, modelled on the project's one real result. Gives the time that their signatures
/// took, and the number of groups.
fn store_run(project: &Project, count: usize) -> (Duration, usize) {
    let workspace = Workspace::load_config(project.root()).unwrap();
    let (store, rules) = (Store::open(&workspace.state_folder()).unwrap(), &workspace.config.rules);
    let real = Report::load(&workspace, &store, None).unwrap();
    let (model, sessions) = (&real.results[0], store.samples(&real.results[0].samples).unwrap().unwrap());
    let names: Vec<_> = (0..count).map(|number| format!("many/{number}.gr")).collect();
    let plan = Plan { test_count: count, ..real.run.plan.clone() };
    let run = store.begin_run(&plan, &names.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
    let mut signing = Duration::ZERO;
    for (position, name) in names.into_iter().enumerate() {
        let [old, new] = outputs(position).map(|output| {
            let mut observation = Observation::clone(&sessions.old[0]);
            observation.grains[0].name.clone_from(&name);
            observation.grains[0].exchanges[0].printed_mut().unwrap().bytes = format!("go\n{output}> ").into();
            Arc::new(observation)
        });
        let [old_id, new_id] = [&old, &new].map(|observation| store.put_observation(observation).unwrap());
        let samples = Samples::pair(Focus::Test, old, new);
        let (comparison, begun) = (store.comparer(rules).compare(&samples).unwrap(), Instant::now());
        let signatures = comparison.signatures(&samples);
        signing += begun.elapsed();
        let samples = SampleIds::new(Focus::Test, vec![old_id], vec![new_id]);
        let result = TestResult { position, name, signatures, samples, summary: comparison.summary(), ..model.clone() };
        store.put_result(run, result).unwrap();
    }
    store.finish_run(run).unwrap();
    (signing, Report::load(&workspace, &store, None).unwrap().groups.len())
}

/// A 64-grain test of the demo whose fault needs three grains, with the versions built and nothing in the cache.
pub fn shrink() {
    let project = Project::demo();
    let workspace = Workspace::load(project.root()).unwrap();
    let is_filler =
        |name: &&String| !name.starts_with("bank/") && !name.starts_with("admin/") && !name.contains("distance");
    let fillers: Vec<_> = workspace.universe.grains.keys().filter(is_filler).map(String::as_str).collect();
    project.gristmill(&["run", "bank/borrow.gr", "--versions", "v4,v5"]);
    for seed in 1..=3 {
        let mut steps: Vec<_> = fastrand::Rng::with_seed(seed).choose_multiple(fillers.iter().copied(), 61);
        for (position, grain) in [(9, "bank/borrow.gr"), (30, "bank/refinance.gr"), (55, "bank/repay.gr")] {
            steps.insert(position, grain);
        }
        project.write("universe/long.ts", steps.join("\n"));
        let begun = Instant::now();
        let (answer, _) = project.json(&["shrink", "long.ts", "--versions", "v4,v5", "--no-save"]);
        let seconds = begun.elapsed().as_secs_f64();
        println!("seed {seed}: {seconds:.2} s, {} candidates, {}", answer["candidates"], answer["grains"]);
    }
}
