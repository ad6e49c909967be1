//! Full-screen programs: 500 tests on a Vim pair beside tui-test, what one key costs, and a flood.
//!
//! tui-test is told what text to wait for, takes the screen's text without comparing it, and gets its best number of
//! workers. The `python3` on the PATH must have it.

use std::fs;
use std::process::Command;

use crate::measure::{Cost, best_of_three, cost_of, cost_of_passing, cost_with_shares, show_beside};
use crate::project::Project;
use crate::real::Real;

const TESTS: usize = 500;
const WORKERS: [usize; 4] = [4, 8, 16, 32];

/// Arguments: the first test, the step to the next, the end, and then the command.
const PEER: &str = r#"
import asyncio, sys
from tui_test import TuiTest

async def main(first, step, end, program, *arguments):
    for number in range(int(first), int(end), int(step)):
        async with TuiTest.ephemeral() as terminal:
            await terminal.run(program, *arguments, cols=80, rows=24, wait_ready=False)
            await terminal.get_by_text("Harvest notes").expect()
            await terminal.write(f"Osack {number}\x1b")
            await terminal.get_by_text(f"sack {number}").expect()
            await terminal.text()
            await terminal.write(":s/sack/bag/\r")
            await terminal.get_by_text(f"bag {number}").expect()
            await terminal.text()
            await terminal.write(":qa!\r")
            await terminal.wait_exit()

asyncio.run(main(*sys.argv[1:]))
"#;

pub fn beside_tui_test() {
    if !Command::new("python3").args(["-c", "import tui_test"]).status().is_ok_and(|status| status.success()) {
        return println!("  python3 lacks the package tui-test");
    }
    let project = Real::VimScreen.project();
    project.write("peer.py", PEER);
    for number in 0..TESTS {
        project.grain(&format!("many/{number:03}"), format!("Osack {number}<Esc>\n:s/sack/bag/<CR>\n"));
    }
    for (title, start) in [("no wait after Escape", project.read("start.vim")), ("Vim's own wait", String::new())] {
        project.write("start.vim", start);
        let workers = WORKERS.into_iter().min_by_key(|workers| peer(&project, TESTS / 5, *workers).wall).unwrap();
        let peer = peer(&project, TESTS, workers);
        let _ = fs::remove_dir_all(project.path(".gristmill"));
        let (cost, [own, subjects]) = cost_with_shares(project.command(&["run", "many/*"]));
        println!("  {title}: {}", project.json(&["report"]).0["pairs"][0]["counts"]);
        println!("  tui-test, {workers:2} workers   {peer}");
        show_beside("nothing cached", cost, peer);
        println!("  Vim itself takes {:.0}% of that CPU", 100.0 * subjects / (own + subjects));
    }
}

/// Runs the first `count` tests on both versions at once.
fn peer(project: &Project, count: usize, workers: usize) -> Cost {
    let for_each_version = workers / 2;
    let mut commands = Vec::new();
    for version in Real::VimScreen.pair() {
        for first in 0..for_each_version {
            let mut command = Command::new("python3");
            command.arg(project.path("peer.py")).args([first, for_each_version, count].map(|it| it.to_string()));
            command.arg(project.path(&format!("versions/{version}/bin/vim"))).args(["--clean", "-n", "-X", "-S"]);
            command.arg(project.path("start.vim")).arg("notes.txt").current_dir(project.path("fixture"));
            command.env("HOME", project.path("home"));
            commands.push(command);
        }
    }
    cost_of_passing(commands)
}

/// Each line is one key, so each also takes a screen.
pub fn keys() {
    const KEYS: usize = 2000;
    let project = Real::VimScreen.project();
    project.grain("one", "j\n").grain("many", "j\nk\n".repeat(KEYS / 2));
    let time =
        |name| best_of_three(|| cost_of([project.command(&["run", name, "--fresh", "--versions", "9.2.0193"])])).wall;
    let each = time("many.gr").saturating_sub(time("one.gr")) / KEYS as u32;
    println!("  a key to Vim, with its screen: {:.2} ms", each.as_secs_f64() * 1000.0);
}

pub fn flood() {
    let project = Project::screen(r"read -rn1; exec yes $'\e[31mfull \e[32mof \e[mflour'");
    project.configure("timeout = '60s'").grain("g", "x\n");
    let begun = std::time::Instant::now();
    let output = project.gristmill(&["run", "g.gr", "--versions", "new"]);
    println!("  after {:.1?}: {}", begun.elapsed(), output.stdout.lines().next().unwrap_or_default());
}
