//! The benchmarks and the long experiments behind `docs/figures.md`.
//!
//! `cargo bench --bench bench` runs the speed rows, and `cargo bench --bench bench -- ROW…` runs the named ones.
//! Rows on real subjects need the versions that each workspace's README describes.

mod beside_expect;
mod capture;
mod causes;
#[path = "../support/cluster.rs"]
#[allow(dead_code)]
mod cluster;
mod commands;
mod converting;
mod corpus;
mod database;
mod distribution;
mod faults;
mod groups;
mod history;
mod hunting;
mod interrupts;
mod large;
mod lua_tests;
mod measure;
mod mutants;
#[path = "../support/noise/mod.rs"]
mod noise;
mod noisy_mutants;
mod peer;
#[path = "../support/project.rs"]
#[allow(dead_code)]
mod project;
#[path = "../support/real.rs"]
mod real;
mod restless;
mod sampling;
mod screens;
mod selection;
mod simulation;
mod steadiness;
#[path = "../support/terminal.rs"]
mod terminal;
mod verdicts;
mod workbench;

use std::process::ExitCode;

use real::Real;

enum Kind {
    /// Runs by default.
    Speed,
    /// Takes minutes, and runs only by name.
    Experiment,
}

const ROWS: &[(&str, Kind, fn())] = &[
    ("demo", Kind::Speed, beside_expect::demo),
    ("demo-differing", Kind::Speed, beside_expect::demo_differing),
    ("sqlite", Kind::Speed, || beside_expect::real(Real::Sqlite)),
    ("redis", Kind::Speed, || beside_expect::real(Real::Redis)),
    ("empire", Kind::Speed, || beside_expect::real(Real::Empire)),
    ("commands", Kind::Speed, commands::lone_calls),
    ("commands-piped", Kind::Speed, commands::pipelines),
    ("commands-jq", Kind::Speed, commands::jq),
    ("screens", Kind::Speed, screens::beside_tui_test),
    ("screen-keys", Kind::Speed, screens::keys),
    ("screen-flood", Kind::Speed, screens::flood),
    ("postgresql", Kind::Speed, database::beside_script),
    ("start-state", Kind::Speed, large::start_state),
    ("long-test", Kind::Speed, large::long_test),
    ("long-answer", Kind::Speed, large::long_answer),
    ("stored-trees", Kind::Speed, large::stored_trees),
    ("many-tests", Kind::Speed, large::many_tests),
    ("convert", Kind::Speed, converting::cram_files),
    ("corpus", Kind::Speed, corpus::run),
    ("keys-corpus", Kind::Speed, corpus::keys),
    ("capture", Kind::Speed, capture::overhead),
    ("sampling", Kind::Speed, sampling::sizes),
    ("frames", Kind::Speed, hunting::frames),
    ("select", Kind::Speed, selection::speed),
    ("manifests", Kind::Speed, selection::manifests),
    ("select-safety", Kind::Experiment, selection::safety),
    ("select-precision", Kind::Experiment, selection::precision),
    ("edit-lua", Kind::Experiment, history::edit_lua),
    ("replay-lua", Kind::Experiment, history::replay_lua),
    ("replay", Kind::Experiment, history::replay),
    ("coverage-empire", Kind::Experiment, selection::collecting_on_empire),
    ("groups", Kind::Speed, groups::groups),
    ("shrink", Kind::Speed, groups::shrink),
    ("first-frame", Kind::Speed, workbench::first_frame),
    ("keys-universe", Kind::Speed, workbench::keys_in_a_large_universe),
    ("keys-run", Kind::Speed, workbench::keys_during_a_run),
    ("keys-diff", Kind::Speed, workbench::keys_in_a_long_diff),
    ("verdicts", Kind::Speed, verdicts::in_the_workbench),
    ("first-screen", Kind::Speed, workbench::first_screen),
    ("idle", Kind::Speed, workbench::idle),
    ("watched", Kind::Speed, workbench::watched),
    ("workers", Kind::Speed, distribution::speed_up),
    ("controller", Kind::Speed, distribution::controller),
    ("causes", Kind::Experiment, causes::causes),
    ("noise", Kind::Experiment, simulation::noise),
    ("steady-demo", Kind::Experiment, steadiness::demo),
    ("steady-sqlite", Kind::Experiment, || steadiness::real(Real::Sqlite)),
    ("steady-redis", Kind::Experiment, || steadiness::real(Real::Redis)),
    ("steady-empire", Kind::Experiment, || steadiness::real(Real::Empire)),
    ("steady-jq", Kind::Experiment, || steadiness::real(Real::Jq)),
    ("steady-vim", Kind::Experiment, || steadiness::real(Real::VimScreen)),
    ("steady-workbench", Kind::Experiment, steadiness::workbench),
    ("steady-ripgrep", Kind::Experiment, || steadiness::installed(&restless::ripgrep())),
    ("steady-git", Kind::Experiment, || steadiness::installed(&restless::git())),
    ("steady-python", Kind::Experiment, || steadiness::installed(&restless::python())),
    ("steady-gdb", Kind::Experiment, || steadiness::installed(&restless::gdb())),
    ("mutants-noisy", Kind::Experiment, noisy_mutants::no_false_noisy),
    ("mutants", Kind::Experiment, mutants::no_false_same),
    ("hunt-demo", Kind::Experiment, hunting::demo),
    ("hunt-mutants", Kind::Experiment, hunting::mutants),
    ("hunt-sqlite", Kind::Experiment, || hunting::real(Real::Sqlite)),
    ("hunt-redis", Kind::Experiment, || hunting::real(Real::Redis)),
    ("kills", Kind::Experiment, faults::kills),
    ("interrupts", Kind::Experiment, interrupts::interrupts),
    ("full-disks", Kind::Experiment, faults::full_disks),
    ("damaged-blobs", Kind::Experiment, faults::damaged_blobs),
    ("two-at-once", Kind::Experiment, faults::two_at_once),
];

fn main() -> ExitCode {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(unknown) = wanted.iter().find(|name| ROWS.iter().all(|row| row.0 != *name)) {
        eprintln!(
            "There is no row `{unknown}`. The rows: {}",
            ROWS.iter().map(|row| row.0).collect::<Vec<_>>().join(" ")
        );
        return ExitCode::FAILURE;
    }
    for (name, kind, row) in ROWS {
        if wanted.iter().any(|wanted| wanted == name) || (wanted.is_empty() && matches!(kind, Kind::Speed)) {
            println!("── {name}");
            row();
        }
    }
    ExitCode::SUCCESS
}
