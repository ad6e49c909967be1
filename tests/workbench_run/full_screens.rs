//! Full-screen subjects in the workbench: their diffs, their live screens, and recording them.

use gristmill::terminal::Colour;
use insta::assert_snapshot;

use crate::headless::Headless;
use crate::mill::{open, pictures};
use crate::project::{Project, assert_contains};

fn counter() -> Project {
    let project = Project::screen(
        r#"count=0; printf 'Counter'
        draw() { [ "$key" = + ] && count=$((count + 1)); [ "$key$V" = -new ] && count=9
            printf '\e[3;5H\e[32m%s\e[m sacks' $count; [ "$key" = w ] && read -r <"$(dirname "$0")/../gate"; }
        each_key draw"#,
    );
    project.configure("size = '30x6'\ntimeout = '60s'");
    project
}

#[test]
fn a_diff_shows_the_screens_and_flips_and_steps_through_them() {
    let project = counter();
    project.grain("count", "+\n-\n+\n").run("all");
    let mut workbench = Headless::open(project.root());
    assert_snapshot!("screens_side_by_side", pictures(workbench.press("4 enter")));
    assert_contains(&workbench.press("f").screen(80, 24), "1 sacks");
    assert_contains(&workbench.press("f").screen(80, 24), "9 sacks");
    assert_contains(&workbench.press(",").screen(80, 24), "screen 1, after +");
    assert_contains(&workbench.press(". .").screen(80, 24), "10 sacks");
    assert_contains(&workbench.press("x").screen(80, 24), "+    9 sacks");
    assert_contains(&workbench.press("x m").screen(80, 24), "rows = 3");
}

#[test]
fn a_run_shows_its_screens_live_and_in_colour() {
    let project = counter();
    nix::unistd::mkfifo(&project.path("gate"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    project.grain("held", "++\nw\n");
    let mut terminal = open(&project);
    terminal.press("3").wait_for("run all").press("enter").wait_for("line 1: ++").wait_for("2 sacks");
    let screen = terminal.screen();
    let count =
        screen.rows.iter().flat_map(|row| row.spans()).find(|span| span.style.foreground == Some(Colour::Palette(2)));
    assert_eq!(count.map(|span| span.text.as_str()), Some("2"));
}

#[test]
fn the_recorder_is_the_program_in_a_pane() {
    let project = counter();
    let mut terminal = open(&project);
    terminal.press("R").wait_for("which version").press("enter").wait_for("Counter");
    terminal.press("+ + ctrl-s").wait_for("2 sacks").press("+ ctrl-]").wait_for("keep/drop");
    terminal.press("tab + ctrl-] ctrl-s").wait_for("Save as").press("enter").wait_for("matched");
    let grains: Vec<_> = project.read("universe/recording-1.ts").lines().map(str::to_owned).collect();
    let texts: Vec<_> =
        grains.iter().map(|name| project.read(&format!("universe/grains/{name}")).replace('\n', "")).collect();
    assert_eq!(texts, ["++<C-s>+", "+"]);
}
