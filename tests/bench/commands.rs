//! 2,000 one-line command tests on a pair, beside cram, lit and scrut doing both versions on the same processors.
//!
//! Each peer gets its files in memory, the right expectations written beforehand, and its best number of workers. lit
//! only saves the output and compares nothing.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::measure::{Cost, best_of, cost_of, cost_of_passing, cost_with_shares, show_beside};
use crate::project::{Project, TWO_VERSIONS};
use crate::real::Real;

const TESTS: usize = 2000;
const ROUNDS: usize = 3;
const WORKERS: [usize; 3] = [2, 4, 8];

/// Prints its arguments and then its input, in capitals.
const SMALL_TOOL: &str = r#"#include <ctype.h>
#include <stdio.h>
int main(int count, char **words) {
    for (int word = 1; word < count; word++) printf("%s\n", words[word]);
    for (int byte; (byte = getchar()) != EOF;) putchar(toupper(byte));
}"#;

/// One line of shell, and the one line that it prints.
struct Case {
    line: String,
    output: String,
}

pub fn lone_calls() {
    small_tool(|number| match number % 2 {
        0 => Case { line: format!("tool word{number} </dev/null"), output: format!("word{number}") },
        _ => Case { line: format!("echo line{number} | tool"), output: format!("LINE{number}") },
    });
}

/// These need a shell.
pub fn pipelines() {
    small_tool(|number| Case { line: format!("tool word{number} </dev/null | tool"), output: format!("WORD{number}") });
}

fn small_tool(case: impl Fn(usize) -> Case) {
    let project = Project::empty();
    project.write("tool.c", SMALL_TOOL);
    for version in ["old", "new"] {
        let program = project.write(&format!("{version}/bin/tool"), "").path(&format!("{version}/bin/tool"));
        assert!(
            Command::new("cc")
                .arg("-O2")
                .arg(project.path("tool.c"))
                .arg("-o")
                .arg(program)
                .status()
                .unwrap()
                .success()
        );
    }
    project.write(
        "gristmill.toml",
        format!("{TWO_VERSIONS}[client]\nkind = 'command'\ncommand = '{{version}}/bin/tool'\n"),
    );
    compare(&project, ["old", "new"].map(|version| project.path(version)), case);
}

pub fn jq() {
    let project = Real::Jq.project();
    project.write("gristmill.toml", project.read("gristmill.toml").replace("fixture = ", "# fixture = "));
    compare(&project, Real::Jq.pair().map(|version| project.path(&format!("versions/{version}"))), |number| {
        let line =
            if number % 2 == 0 { format!("jq -n '{number} + 1'") } else { format!("echo {number} | jq '. + 1'") };
        Case { line, output: (number + 1).to_string() }
    });
}

fn compare(project: &Project, versions: [PathBuf; 2], case: impl Fn(usize) -> Case) {
    let cases: Vec<_> = (0..TESTS).map(case).collect();
    for (number, case) in cases.iter().enumerate() {
        project.grain(&format!("many/{number:04}"), format!("{}\n", case.line));
    }
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let peers: Vec<_> =
        Tool::ALL.into_iter().filter_map(|tool| Peer::set_up(tool, folder.path(), &versions, &cases)).collect();
    let run = || project.command(&["run", "many/*"]);

    // They take turns, so that a machine whose speed drifts treats them alike.
    let mut peer_costs = vec![Vec::new(); peers.len()];
    let mut fresh = Vec::new();
    for _ in 0..ROUNDS {
        let _ = fs::remove_dir_all(project.path(".gristmill"));
        fresh.push(cost_with_shares(run()));
        for (peer, costs) in peers.iter().zip(&mut peer_costs) {
            costs.push(peer.run(TESTS, peer.workers));
        }
    }
    let quickest = |costs: &Vec<Cost>| *costs.iter().min_by_key(|cost| cost.wall).unwrap();
    for (peer, costs) in peers.iter().zip(&peer_costs) {
        println!("  {:10} {} workers   {}", peer.tool.name(), peer.workers, quickest(costs));
    }
    let best_peer = peer_costs.iter().map(quickest).min_by_key(|cost| cost.wall).expect("no peer is on the PATH");
    let (cost, [own, subjects]) = fresh.into_iter().min_by_key(|(cost, _)| cost.wall).unwrap();
    println!("  outcomes: {}", project.json(&["report"]).0["pairs"][0]["counts"]);
    show_beside("nothing cached", cost, best_peer);
    show_beside("the old side cached", best_of(ROUNDS, || cost_of([run()])), best_peer);
    let own_time = cost.processor.mul_f64(own / (own + subjects)) / (2 * TESTS) as u32;
    println!("  Gristmill's own CPU, keepers included, is {:.2} ms a session", own_time.as_secs_f64() * 1000.0);
}

#[derive(Clone, Copy)]
enum Tool {
    Cram,
    Lit,
    Scrut,
}

impl Tool {
    const ALL: [Self; 3] = [Self::Cram, Self::Lit, Self::Scrut];

    fn name(self) -> &'static str {
        match self {
            Self::Cram => "cram",
            Self::Lit => "lit",
            Self::Scrut => "scrut",
        }
    }

    fn test_file(self, Case { line, output }: &Case) -> String {
        match self {
            Self::Cram | Self::Scrut => format!("  $ {line}\n  {output}\n"),
            Self::Lit => format!("RUN: {line} >%t\n"),
        }
    }
}

struct Peer {
    tool: Tool,
    folder: PathBuf,
    /// The PATH for each version.
    paths: Vec<String>,
    workers: usize,
}

impl Peer {
    fn set_up(tool: Tool, parent: &Path, versions: &[PathBuf], cases: &[Case]) -> Option<Self> {
        if Command::new(tool.name()).arg("--version").output().is_err() {
            println!("  {} is not on the PATH", tool.name());
            return None;
        }
        let folder = parent.join(tool.name());
        fs::create_dir(&folder).unwrap();
        for (number, case) in cases.iter().enumerate() {
            fs::write(folder.join(format!("{number:04}.t")), tool.test_file(case)).unwrap();
        }
        let lit_settings = "import lit.formats\nconfig.name = 'many'\nconfig.suffixes = ['.t']\nconfig.test_format = lit.formats.ShTest()\n";
        fs::write(folder.join("lit.cfg"), lit_settings).unwrap();
        let usual = std::env::var("PATH").unwrap();
        let paths = versions.iter().map(|version| format!("{}/bin:{usual}", version.display())).collect();
        let mut peer = Self { tool, folder, paths, workers: 0 };
        peer.workers = WORKERS.into_iter().min_by_key(|workers| peer.run(TESTS / 4, *workers).wall)?;
        Some(peer)
    }

    /// Runs the first `count` tests on both versions at once.
    fn run(&self, count: usize, workers: usize) -> Cost {
        let files: Vec<_> = (0..count).map(|number| format!("{number:04}.t")).collect();
        let for_each_version = workers / self.paths.len();
        let mut commands = Vec::new();
        for path in &self.paths {
            let shares = if let Tool::Lit = self.tool { 1 } else { for_each_version };
            for share in files.chunks(count.div_ceil(shares)) {
                let mut command = Command::new(self.tool.name());
                match self.tool {
                    Tool::Cram => command.arg("--quiet"),
                    Tool::Lit => command.args(["--quiet", "-j", &for_each_version.to_string()]),
                    Tool::Scrut => command.arg("test"),
                };
                command.args(share).current_dir(&self.folder).env("PATH", path).env("TMPDIR", &self.folder);
                commands.push(command);
            }
        }
        cost_of_passing(commands)
    }
}
