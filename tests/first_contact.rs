//! From an empty folder, through `init` and the recorder, to saved grains and a first difference.

#[path = "support/headless.rs"]
mod headless;
#[path = "support/project.rs"]
#[allow(dead_code)]
mod project;
#[path = "support/real.rs"]
#[allow(dead_code)]
mod real;
#[path = "support/terminal.rs"]
mod terminal;

#[path = "first_contact/commands.rs"]
mod commands;
#[path = "first_contact/existing.rs"]
mod existing;
#[path = "first_contact/repls.rs"]
mod repls;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use insta::assert_snapshot;
use project::{Output, Project, assert_contains, named};
use terminal::Terminal;

/// Runs each line as shell, and asks for the rest of one that ends in `(`.
fn mill(price: u32) -> String {
    format!(
        r#"#!/bin/sh
echo 'The mill is open.'
price() {{ echo "$1 costs {price}"; }}
sell() {{ printf 'How many sacks? '; read -r sacks; echo "sold $sacks"; }}
grind() {{ echo grinding; sleep 1000; }}
unlock() {{ stty -echo; printf 'Word? '; read -r word; stty echo; echo; }}
prompt='mill 1> '
trap 'echo stopped' INT
while printf %s "$prompt"; IFS= read -r line; do
  case $line in *'(') printf '.. '; read -r line || exit 0;; esac
  eval "$line"
done
"#
    )
}

const VERSIONS: [&str; 6] = ["--command", "mill", "--old", "old", "--new", "new"];

/// A folder with two versions of the mill, and no workspace.
fn two_mills(below: &str) -> Project {
    let project = Project::empty();
    project.script(&format!("{below}old/bin/mill"), &mill(3)).script(&format!("{below}new/bin/mill"), &mill(4));
    project
}

#[track_caller]
fn init(project: &Project, flags: &[&str]) -> String {
    let output = project.gristmill(&[&["init"], flags].concat());
    assert_eq!(output.code, 0, "{}", output.stderr);
    project.read("gristmill.toml")
}

fn record(project: &Project, flags: &[&str], lines: &str) -> Output {
    project.write("typed", lines);
    Output::of(project.command(&[&["record"], flags].concat()).stdin(File::open(project.path("typed")).unwrap()))
}

fn open(project: &Project, folder: &str, arguments: &[&str]) -> Terminal {
    let mut command = terminal::workbench(&project.path(folder), &project.path(".config"));
    command.args(arguments);
    Terminal::start(command, 80, 24)
}

/// What is below the header at 80×24 and at 160×48, once it shows `text`. The smallest size must not panic.
fn pictures(terminal: &mut Terminal, text: &str) -> String {
    let mut at = |columns: u16, rows: u16| {
        terminal.resize(29, 7).wait_for("too small").resize(columns, rows).wait_for_no("too small");
        terminal.wait_for(if columns < 80 { "" } else { text });
        terminal.text().lines().skip(1).map(|line| format!("{}\n", line.trim_end())).collect::<String>()
    };
    at(30, 8);
    let large = at(160, 48);
    format!("{}\n{large}", at(80, 24))
}

fn files_holding(root: &Path, text: &str) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let holds = |path: &PathBuf| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text);
    files.map(walkdir::DirEntry::into_path).filter(holds).collect()
}

#[test]
fn from_an_empty_folder_to_a_first_difference() {
    let project = two_mills("");
    std::fs::create_dir(project.path("village")).unwrap();
    let terminal = &mut open(&project, "village", &[]);
    assert_snapshot!("welcome", pictures(terminal.wait_for("Try the demo"), "Try the demo"));
    assert_snapshot!("init_start", pictures(terminal.press("j enter").wait_for("Kind"), "Kind"));
    terminal.write("\rmill\r../old\r../nwe\r").wait_for("`../nwe` is not a folder or a program");
    terminal.press("up ctrl-u").write("../new").wait_for("path = \"../new\"");
    assert_snapshot!("init_versions", pictures(terminal, "[[version]]"));
    terminal.press("enter").wait_for("new waits at its prompt");
    // The preview of the file follows the fields a moment later.
    terminal.resize(160, 48).wait_for(r"prompt = 'mill \d+> $'").wait_for(r"followups = ['^\.\. +$']");
    assert_snapshot!("init_prompt", pictures(terminal, r"mill \d+> $"));

    terminal.press("enter").wait_for("Recording on old").wait_for("mill 1>").wait_for_no("Starting");
    assert_snapshot!("record_start", pictures(terminal, "Use the program"));
    terminal.write("price rye\recho mistake\rsell\r").wait_for("No pattern matches");
    assert_snapshot!("record_unmatched", pictures(terminal, "No pattern matches"));
    terminal.press("ctrl-f").wait_for(r"How many sacks\? $").press("enter").wait_for("The answer joins the grain");
    terminal.write("12\rgrind\r").wait_for("grinding").press("ctrl-c").wait_for("grind ↵ ‹ctrl-c›");
    terminal.press("tab g j space g m").wait_for("Rename the grain").press("ctrl-u").write("rye\r").wait_for("✓ rye");
    assert_snapshot!("record_grains", pictures(terminal, "3 of 4 kept"));
    terminal.press("ctrl-s").wait_for("Save as the test").press("ctrl-u").write("market\r");
    terminal.wait_for("The replay on old matched the recording");
    assert!(terminal.press("enter").wait_for_no("The replay").press("q").wait_for_exit().success());
    assert!(terminal.is_restored());

    assert_eq!(project.read("village/universe/market.ts"), "market/rye.gr\nmarket/sell.gr\nmarket/grind.gr\n");
    assert_eq!(project.read("village/universe/grains/market/sell.gr"), "sell\n12\n");
    assert_eq!(project.read("village/universe/grains/market/grind.gr"), "grind\n#@ key: ctrl-c\n");
    assert_snapshot!("config", project.read("village/gristmill.toml"));
    let mut run = Command::new(project::GRISTMILL);
    let report = Output::of(run.current_dir(project.path("village")).args(["run", "all", "--format", "json"])).json();
    assert_eq!(named(&report["pairs"][0], "differs"), ["market/rye.gr"]);
    assert_eq!(named(&report["pairs"][0], "same").len(), 2);
}

#[test]
fn the_recorder_changes_user_learns_a_prompt_and_shows_a_mismatch() {
    let project = two_mills("village/");
    let client = "[client]\ncommand = '{version}/bin/mill'\nprompt = '^mill 1> $' # ours\nenv = { WHO = '{user}' }\n";
    let users = "[[user]]\nname = 'miller'\n[[user]]\nname = 'baker'\n";
    project.write("village/gristmill.toml", [project::TWO_VERSIONS, client, users].concat());
    let terminal = &mut open(&project, "village", &[]);
    terminal.wait_for("record some").press("R").wait_for("which version").write("new\r").wait_for("which user");
    terminal.press("enter").wait_for("Recording on new as miller").write("prompt='loft> '\r");
    terminal.wait_for("No pattern matches").press("ctrl-p").wait_for("Add a prompt").press("enter");
    terminal.wait_for("Added to client.prompt").press("ctrl-o").wait_for("which user").write("baker\r");
    terminal.wait_for("as baker").write("sacks=7\recho $WHO has $sacks\r").wait_for("baker has 7");
    terminal.wait_for("3 of 3 kept").press("esc").wait_for("keep/drop").press("esc").wait_for("Discard the recording?");
    terminal.press("n k space ctrl-s").wait_for("Save as the test").press("enter").wait_for("did not match");
    let dialog = |picture: String| -> String {
        let inside = |line: &str| Some(format!("{}\n", line.split('│').find(|cell| cell.chars().count() == 70)?));
        picture.lines().filter_map(inside).collect()
    };
    assert_snapshot!("record_mismatch", dialog(pictures(terminal, "did not match")));
    let steps = "recording-1/prompt-loft.gr miller\nrecording-1/echo-who-has-sacks.gr baker\n";
    assert_eq!(project.read("village/universe/recording-1.ts"), steps);
    assert_contains(&project.read("village/gristmill.toml"), "prompt = \"^mill 1> $|loft> $\" # ours");
}

#[test]
#[ignore = "needs Redis 7.2 and 8.8"]
fn from_an_empty_folder_to_a_difference_between_two_servers() {
    let (installed, project) = (real::Real::Redis.project(), Project::empty());
    let terminal = &mut open(&project, "", &["init"]);
    terminal.wait_for("Kind").write("l\rredis-server --bind 127.0.0.1 --port {port}\rredis-cli -p {port}\r");
    for version in real::Real::Redis.pair() {
        terminal.write(&format!("{}/{version}\r", installed.path("versions").display()));
    }
    terminal.wait_for("new waits at its prompt").press("enter").wait_for("Recording on old");
    terminal.write("HGETDEL a FIELDS 1 b\r").wait_for("1 of 1 kept").press("ctrl-s").wait_for("Save as").press("enter");
    terminal.wait_for("matched the recording").press("t").wait_for("done in").wait_for("+1) (nil)");
}

#[test]
fn an_installed_program_is_picked_from_a_list() {
    let project = two_mills("");
    let mut command = terminal::workbench(project.root(), &project.path(".config"));
    command.arg("init").env("PATH", std::env::join_paths(["old/bin", "new/bin"].map(|it| project.path(it))).unwrap());
    let terminal = &mut Terminal::start(command, 160, 48);
    terminal.wait_for("Kind").write("\rmill\r").press("ctrl-o enter enter ctrl-o down enter");
    terminal.wait_for("/old\"").wait_for("/new\"");
}

#[test]
fn leaving_init_leaves_nothing_behind() {
    let project = two_mills("");
    let terminal = &mut open(&project, "", &["init", "--command", "{version}/bin/absent", "--old", "old"]);
    terminal.wait_for("Kind").write("\r\r\rnew\r").wait_for("What went wrong").wait_for("absent");
    assert!(terminal.press("ctrl-c").wait_for_exit().success());
    assert_eq!(std::fs::read_dir(project.root()).unwrap().count(), 2);
}

#[test]
fn a_starter_is_explained_and_never_overwritten() {
    let project = two_mills("");
    let starter = init(&project, &[]);
    let check = project.gristmill(&["check"]);
    assert_eq!(check.code, 2);
    assert_contains(&check.stderr, "take the # from");
    let again = project.gristmill(&[&["init"], &VERSIONS[..]].concat());
    assert_eq!((again.code, project.read("gristmill.toml")), (2, starter));
}

#[test]
fn answers_that_cannot_work_write_nothing() {
    let project = two_mills("");
    for (flags, cause) in [
        (&["--command", "sh", "--old", "old", "--new", "new"][..], "`old` holds nothing that `sh` names"),
        (&["--preset", "cli", "--command", "ls", "--old", "old"], "`old` holds nothing that `ls` names"),
        (&["--preset", "cli", "--old", "old"], "which program of `old`"),
        (&["--preset", "cli", "--command", "mill", "--old", "old", "--prompt", "> $"], "no use for --prompt"),
        (&["--preset", "cli", "--command", "mill", "--old", "old", "--followup", "> $"], "no use for --followup"),
        (&["--preset", "repl", "--command", "mill", "--server", "mill"], "take --server"),
        (&["--command", "mill", "--old", "old", "--prompt", "("], "bad regex"),
        (&["--command", "mill 'x", "--old", "old"], "never closed"),
        (&["--command", "mill", "--old", "v1", "--repo", "old", "--prompt", "> $"], "cannot be used"),
        (&["--command", "mill", "--server", "mill", "--old", "old"], "which port"),
    ] {
        let output = project.gristmill(&[&["init"], flags].concat());
        assert_eq!(output.code, 2, "{flags:?}");
        assert_contains(&output.stderr, cause);
        assert!(!project.path("gristmill.toml").exists());
    }
}

#[test]
fn two_programs_whose_prompts_name_their_versions_compare_as_same() {
    let project = Project::empty();
    project.script("mill's 1", &mill(3)).script("mill-2", &mill(3).replace("mill 1>", "mill 2>"));
    init(&project, &["--command", "mill", "--old", "./mill's 1", "--new", "./mill-2"]);
    project.grain("price", "price oats\n").expect("price.gr", "same");
}

#[test]
fn git_revisions_are_built_and_watched() {
    let project = Project::empty();
    let git = |words: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(project.path("repo")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        let output = git.args(["-c", "user.name=Miller", "-c", "user.email=m@example.invalid"]).args(words).output();
        assert!(output.unwrap().status.success(), "{words:?}");
    };
    for price in [3, 4] {
        project.write("repo/mill.sh", mill(price));
        [&["init"][..], &["add", "."], &["commit", "-m", "Price"]].into_iter().for_each(git);
    }
    let build = ["--repo", "repo", "--build", "install mill.sh mill"];
    init(&project, &[&["--command", "./mill", "--old", "HEAD~1", "--new", "HEAD"], &build[..]].concat());
    assert_contains(&project.grain("price", "price oats\n").expect("price.gr", "differs"), "oats costs 4");

    std::fs::remove_file(project.path("gristmill.toml")).unwrap();
    init(
        &project,
        &[&["--preset", "cli", "--command", "mill", "--old", "HEAD~1", "--new", "HEAD"], &build[..]].concat(),
    );
    assert_contains(&project.grain("price", "echo price rye | mill\n").expect("price.gr", "differs"), "rye costs 4");
}

#[test]
fn recording_by_hand_shows_no_password_and_gives_the_terminal_back() {
    let project = two_mills("");
    init(&project, &[&VERSIONS[..], &["--followup", r"\? $"]].concat());
    let mut terminal = open(&project, "", &["record", "day"]);
    terminal.wait_for("mill 1>").write("unlock\n").wait_for("Word?").write("sesame-seed\n");
    terminal.wait_until("the next prompt", |it| it.text().matches("mill 1>").count() == 2);
    terminal.write("unlock\n").wait_until("the second question", |it| it.text().matches("Word?").count() == 2);
    assert_eq!(terminal.signal(rustix::process::Signal::TERM).wait_for_exit().code(), Some(130));
    assert!(terminal.is_restored() && !terminal.text().contains("sesame"), "{}", terminal.text());
}

#[test]
fn recording_from_standard_input_keeps_passwords_out_of_every_file() {
    let project = two_mills("");
    init(&project, &VERSIONS);
    project.configure("[[user]]\nname = 'miller'\n[[user]]\nname = 'baker'\npassword_env = 'BAKER'");
    let lines = "sell\n2\nunlock\nsesame-seed\n#@ user: baker\necho sourdough\ngrind\n#@ key: ctrl-c\nsell\n2\n";
    project.write("typed", lines);
    let mut command = project.command(&["record", "day", "--version", "new", "--add-followups"]);
    let output = Output::of(command.env("BAKER", "sourdough").stdin(File::open(project.path("typed")).unwrap()));
    assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
    assert_eq!(project.read("universe/day.ts"), "day/sell.gr miller\nday/grind.gr baker\nday/sell.gr baker\n");
    for password in ["sesame-seed", "sourdough"] {
        assert_eq!(files_holding(project.root(), password), [project.path("typed")]);
        assert!(!output.stderr.contains(password), "{}", output.stderr);
    }
}

#[test]
fn recording_overwrites_nothing_and_says_what_went_wrong() {
    let project = two_mills("");
    init(&project, &VERSIONS);
    project.grain("day/price-rye", "mine\n");
    assert_eq!(record(&project, &["day"], "price rye\n").code, 2);
    assert_eq!(project.read("universe/grains/day/price-rye.gr"), "mine\n");
    assert!(!project.path("universe/day.ts").exists());

    let changing = record(&project, &["pid"], "echo $$\n");
    assert_eq!(changing.code, 1);
    assert_contains(&changing.stdout, "did not match");

    let crashing = record(&project, &["crash"], "pwd\nkill -SEGV $$\n");
    assert_eq!(crashing.code, 2);
    assert_contains(&crashing.stderr, "SIGSEGV");
    assert_contains(&crashing.stdout, "The replay matched");

    project.configure("timeout = '2s'");
    let stuck = record(&project, &["stuck"], "price rye\nsell\n2\n");
    assert_eq!((stuck.code, project.read("universe/stuck.ts").as_str()), (2, "stuck/price-rye.gr\n"));
    assert_contains(&stuck.stderr, r"How many sacks\? $");
}
