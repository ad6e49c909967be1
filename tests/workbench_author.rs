//! The real binary on a real terminal: the author's journey, and how the terminal is treated.

#[path = "support/orchard.rs"]
mod orchard;
#[path = "support/terminal.rs"]
mod terminal;

use gristmill::terminal::Colour;
use std::process::Command;

use orchard::Orchard;
use rustix::process::Signal;
use terminal::Terminal;

const SETTINGS: &str = "../config/gristmill/settings.toml";

fn open_with(orchard: &Orchard, environment: &[(&str, &str)]) -> Terminal {
    let mut command = terminal::workbench(&orchard.root(), &orchard.config_home());
    command.envs(environment.iter().copied());
    let mut terminal = Terminal::start(command, 120, 30);
    terminal.wait_for("Suites");
    terminal
}

fn open(orchard: &Orchard) -> Terminal {
    open_with(orchard, &[])
}

fn background(terminal: &Terminal) -> Option<Colour> {
    terminal.style_at(2, 100).background
}

#[test]
fn an_author_goes_from_nothing_to_a_regrouped_suite() {
    let orchard = Orchard::bare();
    let mut terminal = open(&orchard);
    terminal.wait_for("No grains yet");

    terminal.write("ntrees/plant\rplant\rquince").press("ctrl-s").wait_for("Saved universe/grains/trees/plant.gr");
    assert_eq!(orchard.read("universe/grains/trees/plant.gr"), "plant\nquince\n");
    terminal.write("#slow\r").wait_for("Changed the tags of 1 grain");
    terminal.press("D ctrl-u").write("trees/replant\r").wait_for("Copied trees/plant.gr to trees/replant.gr");
    orchard.write("universe/grains/look.gr", "look\n");
    terminal.wait_for("look.gr");

    terminal.write("2/quince\r\r/look\r\r@pick\rK").wait_for("1 test · 2 grains");
    terminal.write("sspring\r").wait_for("Created spring.ts");
    assert_eq!(orchard.read("universe/spring.ts"), "look.gr picker\ntrees/plant.gr\n");

    terminal.write("1/#slow\raC").wait_for("2 tests · 2 grains");
    terminal.write("sslow\r").wait_for("Created slow");
    assert_eq!(orchard.read("suites/slow.suite"), "trees/plant.gr\ntrees/replant.gr\n");

    terminal.write("]-").wait_for("2 tests · 3 grains");
    terminal.write("s\r").wait_for("Saved the suite all-2, of 2 tests");

    terminal.write("1/plant.gr\rm").press("ctrl-u").write("sow\r").wait_for("to sow.gr, and updated 3 files");
    assert_eq!(orchard.read("universe/spring.ts"), "look.gr picker\nsow.gr\n");
    terminal.press("d").wait_for("This will break").press("y").wait_for("Deleted sow.gr").wait_for("2 problems");
    terminal.press("u u").wait_for("Undone: Renamed").wait_for_no("problem");
    assert_eq!(orchard.read("universe/grains/trees/plant.gr"), "#@ tags: slow\nplant\nquince\n");
    assert_eq!(orchard.read("universe/spring.ts"), "look.gr picker\ntrees/plant.gr\n");

    assert!(terminal.press("q").wait_for_exit().success());
    assert!(terminal.is_restored());
}

#[test]
fn quitting_asks_before_losing_work() {
    let orchard = Orchard::planted();
    let mut terminal = open(&orchard);
    terminal.press("j e x ctrl-c").wait_for("The changes to look.gr are not saved");
    terminal.press("esc").wait_for_no("Quit?").wait_for("lookx");
    assert!(terminal.press("ctrl-c y").wait_for_exit().success());
    assert_eq!(orchard.read("universe/grains/look.gr"), "look\n");
}

#[test]
fn a_signal_restores_the_terminal_and_never_passes() {
    for signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT] {
        let orchard = Orchard::planted();
        let mut terminal = open(&orchard);
        assert!(!terminal.is_restored());
        assert_eq!(terminal.signal(signal).wait_for_exit().code(), Some(130));
        assert!(terminal.is_restored(), "{signal:?}");
    }
}

#[test]
fn ctrl_z_goes_to_the_shell_and_back() {
    let orchard = Orchard::planted();
    let mut shell = Command::new("sh");
    shell.args(["-m", "-c", "\"$0\"; echo suspended; read line; fg", env!("CARGO_BIN_EXE_gristmill")]);
    shell.current_dir(orchard.root()).env("XDG_CONFIG_HOME", orchard.config_home());
    let mut terminal = Terminal::start(shell, 120, 30);
    assert!(terminal.wait_for("Suites").press("ctrl-z").wait_for("suspended").is_restored());
    terminal.press("enter").wait_for("Suites").press("j").wait_for("1  look");
    assert!(terminal.press("q").wait_for_exit().success());
}

#[test]
fn visual_comes_before_editor_and_takes_arguments() {
    let orchard = Orchard::planted();
    orchard.write("universe/grains/a $(b).gr", "look\n");
    let visual = r#"sh -c 'echo "$0?"; read line; echo "$line" >> "$1"' where"#;
    let mut terminal = open_with(&orchard, &[("VISUAL", visual), ("EDITOR", "false")]);
    assert!(terminal.press("j E").wait_for("where?").is_restored());
    terminal.write("north\r").wait_for("2  north");
    assert_eq!(orchard.read("universe/grains/a $(b).gr"), "look\nnorth\n");
}

#[test]
fn y_copies_through_the_terminal() {
    let orchard = Orchard::planted();
    let mut terminal = open(&orchard);
    terminal.press("j y").wait_for("Copied the text of look.gr");
    assert!(String::from_utf8_lossy(&terminal.raw).contains("\x1b]52;c;bG9vawo="));
}

#[test]
fn the_mouse_works_until_it_is_switched_off() {
    let orchard = Orchard::planted();
    let mut terminal = open(&orchard);
    terminal.click("sell.gr").wait_for("3  apples").click("2 Compose").click("Regroup").wait_for("Granularity");
    terminal.write(":mouse\r").wait_until("the mouse to be let go", |terminal| !terminal.has_mouse());
    assert!(terminal.press("q").wait_for_exit().success());
    assert!(!open(&orchard).has_mouse());
}

#[test]
fn the_screen_follows_the_window() {
    let orchard = Orchard::planted();
    open(&orchard).resize(29, 4).wait_for("too small").resize(80, 24).wait_for("plant.gr").wait_for("? help");
}

#[test]
fn keys_are_rebound_and_bad_settings_are_explained() {
    let orchard = Orchard::planted();
    orchard.write(SETTINGS, "theme = 'drak'\n[keys.universe]\nnew = 'N'\ndelete = 'dleete'\ntag = 'j'\nmov = 'x'\n");
    let mut terminal = open(&orchard);
    terminal.wait_for("N new").press("N").wait_for("New grain").press("esc").wait_for_no("New grain");
    terminal.press("!").wait_for("4 problems").wait_for("settings.toml:1").wait_for("did you mean `dark`?");
    terminal.wait_for("`dleete` is not a key").wait_for("`j` is also the key of `global.down`");
    terminal.wait_for("did you mean `move`?");
}

#[test]
fn a_theme_shows_while_it_is_picked_and_is_remembered() {
    let orchard = Orchard::planted();
    orchard.write(SETTINGS, "theme = 'light' # by day\n");
    orchard.write("../config/gristmill/themes/plum.toml", "[roles]\nbase = 'white on 53'\n");
    let is_plum = |terminal: &Terminal| background(terminal) == Some(Colour::Palette(53));
    let mut terminal = open(&orchard);
    terminal.write("Tplum").wait_until("plum", is_plum).press("esc").wait_until("light", |it| !is_plum(it));
    assert!(terminal.write("Tplum\rq").wait_for_exit().success());
    assert_eq!(orchard.read(SETTINGS), "theme = \"plum\" # by day\n");
    assert!(is_plum(&open(&orchard)));
}

#[test]
fn no_color_leaves_the_cursor_visible() {
    let orchard = Orchard::planted();
    let terminal = open_with(&orchard, &[("NO_COLOR", "1")]);
    for span in terminal.screen().rows.iter().flat_map(|row| row.spans()) {
        assert_eq!([span.style.foreground, span.style.background], [None, None]);
    }
    assert!(terminal.style_at(2, 5).is_inverse);
}

/// The test starts itself again on a terminal, as a workbench with a thread that panics once it can read a pipe.
#[test]
fn a_panic_on_any_thread_gives_the_terminal_back_and_then_says_why() {
    const PIPE: &str = "PANIC_AFTER_READING";
    if let Some(pipe) = std::env::var_os(PIPE) {
        std::thread::spawn(|| panic!("{}", std::fs::read_to_string(pipe).unwrap()));
        let ended = tokio::runtime::Runtime::new().unwrap().block_on(gristmill::tui::open(".".into()));
        return println!("{}", ended.unwrap_err());
    }
    let orchard = Orchard::planted();
    let pipe = orchard.root().join("pipe");
    nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["a_panic_on_any_thread", "--nocapture"]).current_dir(orchard.root());
    command.env(PIPE, &pipe).env("XDG_CONFIG_HOME", orchard.config_home()).env("RUST_BACKTRACE", "0");
    let mut terminal = Terminal::start(command, 120, 30);
    assert!(!terminal.wait_for("Suites").is_restored());
    std::fs::write(pipe, "the wheel came off").unwrap();
    assert!(terminal.wait_for_exit().success() && terminal.is_restored());
    terminal.wait_for("the wheel came off").wait_for("a background thread panicked");
}
