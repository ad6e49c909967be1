//! Killing Gristmill at random moments of a run.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::project::{Project, named};

const KILLS: usize = 200;
const RUN: [&str; 5] = ["run", "smoke", "--versions", "v1,v2", "--fresh"];

pub fn kills() {
    let project = Project::demo();
    let differing = named(&project.json(&RUN).0["pairs"][0], "differs");
    let begun = Instant::now();
    let tests = project.json(&RUN).0["pairs"][0]["tests"].as_array().unwrap().len();
    let length = begun.elapsed();
    let mut random = fastrand::Rng::with_seed(1);
    let (mut resumed, mut kept) = (0, 0);
    for _ in 0..KILLS {
        let mut run = project.command(&RUN).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(length.mul_f64(random.f64()));
        run.kill().unwrap();
        run.wait().unwrap();
        let killed = Instant::now();
        while project.has_survivors() {
            assert!(killed.elapsed() < Duration::from_secs(10), "a subject outlived Gristmill");
            std::thread::yield_now();
        }
        let (stored, code) = project.json(&["diff", "*"]);
        assert!(code <= 1 || stored["problems"][0]["cause"] == "this run has no test `*`", "{stored:#}");
        if stored["finished"].is_null() {
            resumed += 1;
            kept += stored["pairs"][0]["tests"].as_array().map_or(0, Vec::len);
        }
        let (report, code) = project.json(&["run", "--resume"]);
        let pair = &report["pairs"][0];
        assert_eq!(
            (code, pair["tests"].as_array().unwrap().len(), named(pair, "differs")),
            (1, tests, differing.clone())
        );
    }
    println!("{KILLS} kills, {resumed} of them in mid-run with {kept} results kept in all: every store opened,");
    println!("no subject survived, and every resumed run had the outcomes of an undisturbed one");
}
