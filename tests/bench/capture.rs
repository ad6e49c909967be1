//! What capturing adds to each call that a suite makes.

use std::process::Command;

use crate::corpus::with_cat;
use crate::measure::{best_of_three, cost_of_passing};
use crate::project::Output;

const CALLS: usize = 1000;

/// Each call is another one, and reads a pipe and a file.
pub fn overhead() {
    let project = with_cat();
    let suite = format!("for number in $(seq {CALLS}); do echo $number | tool - input >>output; done");
    project.write("input", "a line\n".repeat(100));

    let alone = best_of_three(|| {
        let mut command = Command::new("sh");
        command.args(["-c", &suite]).current_dir(project.root());
        command.env("PATH", format!("{}:/usr/bin:/bin", project.path("old").display()));
        cost_of_passing([command])
    });
    let mut seconds_in_suite = f64::INFINITY;
    for _ in 0..3 {
        let mut command = project.command(&["capture", "--format", "json", "--", "sh", "-c", &suite]);
        let report = Output::of(command.current_dir(project.root())).json();
        assert_eq!(report["grains"].as_array().map(Vec::len), Some(CALLS), "{report:#}");
        seconds_in_suite = seconds_in_suite.min(report["command"]["seconds"].as_f64().unwrap());
    }
    let mut command = project.command(&["capture", "--name", "whole", "--", "sh", "-c", &suite]);
    command.current_dir(project.root());
    let whole = cost_of_passing([command]);

    let added = (seconds_in_suite - alone.wall.as_secs_f64()) * 1000.0 / CALLS as f64;
    println!("  1,000 calls alone                {alone}");
    println!("  captured, replayed and written   {whole}");
    println!("  capturing adds {added:.2} ms to a call (target 5 ms)");
}
