//! The same road for a command-line tool.

use insta::assert_snapshot;

use crate::project::{Project, assert_contains, named};
use crate::{files_holding, init, open, pictures, record};

fn scales(unit: &str) -> String {
    format!(
        r#"#!/bin/sh
case $1 in
  lines) wc -l;;
  stone) echo 'too heavy' >&2; exit 3;;
  *) echo "$1 weighs 5 {unit}";;
esac
"#
    )
}

const CLI: [&str; 8] = ["--preset", "cli", "--command", "weigh", "--old", "old", "--new", "new"];

fn two_scales() -> Project {
    let project = Project::empty();
    project.script("old/bin/weigh", &scales("lb")).script("new/bin/weigh", &scales("kg"));
    project
}

#[test]
fn from_an_empty_folder_to_a_first_difference_of_a_tool() {
    let project = two_scales();
    std::fs::create_dir(project.path("village")).unwrap();
    let terminal = &mut open(&project, "village", &["init"]);
    terminal.resize(160, 48).wait_for("Kind").write("ll\rweigh\r../old\r../new").wait_for("path = \"../new\"");
    assert_snapshot!("init", pictures(terminal, "[[version]]"));

    terminal.press("enter").wait_for("commands that call `weigh`").wait_for_no("Starting");
    terminal.write("sack=rye\rweigh $sack\r\rwiegh\r").wait_for("2 of 3 kept");
    terminal.write("echo 'never\r").wait_for("goes on").press("ctrl-c").wait_for_no("goes on");
    terminal.write("echo waiting; sleep 1000\r").wait_for("│ waiting").press("ctrl-c").wait_for("it was interrupted");
    terminal.write("weigh stone\rweigh lines <<EOF\roats\r").wait_for("… oats");
    assert_snapshot!("record", pictures(terminal, "… oats"));
    terminal.write("\x1b[200~\tbarley\rEOF\r\x1b[201~").wait_for("4 of 6 kept");
    terminal.press("ctrl-s").wait_for("Save as the test").press("enter").wait_for("matched the recording");
    terminal.press("t").wait_for("done in").wait_for("+rye weighs 5 kg");

    let steps = ["sack-rye", "sack", "stone", "lines-oats-barley"].map(|name| format!("recording-1/{name}.gr\n"));
    assert_eq!(project.read("village/universe/recording-1.ts"), steps.concat());
    let grain = project.read("village/universe/grains/recording-1/lines-oats-barley.gr");
    assert_eq!(grain, "weigh lines <<EOF\noats\n\tbarley\nEOF\n");
}

#[test]
fn the_questions_go_on_to_a_server_if_the_versions_do_not_hold_the_tool() {
    let project = two_scales();
    let terminal = &mut open(&project, "", &["init"]);
    terminal.wait_for("Kind").write("ll\rcurl\rold\rnew\r\r").wait_for("▸ Server").wait_for("holds nothing");
    terminal
        .resize(160, 48)
        .wait_for("╮╭ gristmill.toml")
        .write("weigh {port}")
        .wait_for("command = \"{version}/bin/weigh {port}\"");
    terminal.wait_for("command = \"curl\"");
}

#[test]
fn init_writes_a_command_and_says_how_to_call_it() {
    let project = two_scales();
    let output = project.gristmill(&[&["init"], &CLI[..]].concat());
    assert_contains(&output.stdout, "a script that calls `weigh` as universe/grains/NAME.gr");
    assert_snapshot!("config", project.read("gristmill.toml"));
    assert_contains(&project.grain("rye", "weigh rye\n").expect("rye.gr", "differs"), "rye.gr, stdout");
}

#[test]
fn programs_with_different_names_are_called_by_one() {
    for (command, name) in [(&["--command", "weigh"][..], "weigh"), (&[], "scales")] {
        let project = Project::empty();
        project.script("balance", &scales("lb")).script("scales-2", &scales("kg"));
        init(&project, &[&["--preset", "cli", "--old", "./balance", "--new", "./scales-2"], command].concat());
        assert_contains(&project.grain("rye", format!("{name} rye\n")).expect("rye.gr", "differs"), "+rye weighs 5 kg");
    }
}

#[test]
fn a_script_is_called_by_its_own_name_and_not_its_interpreters() {
    for [old, new] in [["old", "new"], ["old/weigh.sh", "new/weigh.sh"]] {
        let project = Project::empty();
        project.write("old/weigh.sh", scales("lb")).write("new/weigh.sh", scales("kg"));
        let config = init(&project, &["--preset", "cli", "--command", "sh weigh.sh", "--old", old, "--new", new]);
        assert_contains(&config, "command = \"sh {version}/weigh.sh\"\nname = \"weigh\"\n");
        assert_contains(&project.grain("rye", "weigh rye\n").expect("rye.gr", "differs"), "+rye weighs 5 kg");
    }
}

#[test]
fn beside_a_server_the_tool_need_not_be_the_versions() {
    let project = two_scales();
    let flags = ["--preset", "cli", "--server", "weigh {port}", "--command", "curl -s", "--old", "old", "--new", "new"];
    let output = project.gristmill(&[&["init"], &flags[..]].concat());
    assert_contains(&output.stdout, "command = \"{version}/bin/weigh {port}\"");
    assert_contains(&output.stdout, "command = \"curl -s\"");
    assert_contains(&output.stdout, "the server's port is $port");
}

#[test]
fn a_workspace_that_runs_a_tool_from_a_shell_on_a_terminal_still_works() {
    let project = two_scales();
    let config = r#"[[version]]
name = "old"
path = "old"

[[version]]
name = "new"
path = "new"

[client]
command = "/bin/sh"
env = { PATH = "{version}/bin:/usr/local/bin:/usr/bin:/bin", PS1 = '[$?] $ ', PS2 = '> ' }
prompt = '\[\d+\] \$ $'
followups = ["^> $"]
"#;
    project.write("gristmill.toml", config).script("new/bin/weigh", &scales("lb").replace("exit 3", "exit 4"));
    assert_eq!(record(&project, &["t"], "weigh stone\n").code, 0);
    assert_contains(&project.expect("t.ts", "differs"), "[4] $");
}

#[test]
fn a_command_of_several_lines_is_recorded_as_one_grain() {
    let project = two_scales();
    init(&project, &CLI);
    let scripts = [
        "mkdir sub; cd sub\n",
        "weigh lines <<'END'\n)\n\n# oats\nEND\n",
        "weigh 'two\nsacks'\n",
        "weigh \\\n  wheat\n",
        "pwd |\nweigh lines\n",
        "if weigh stone\nthen echo fine\nfi\n",
        "twice() {\n  weigh $1; weigh $1\n}\n",
        "twice rye\n",
        "done\n",
    ];
    let output = record(&project, &["day"], &format!("# A day at the scales.\n\n{}", scripts.concat()));
    assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
    let test = project.read("universe/day.ts");
    let saved: Vec<_> = test.lines().map(|grain| project.read(&format!("universe/grains/{grain}"))).collect();
    // The last is a syntax error, which is not waited on, and is dropped.
    assert_eq!(saved, scripts[..scripts.len() - 1]);
    assert_eq!(named(&project.run("day.ts"), "differs"), ["day.ts"]);
}

#[test]
fn the_replay_compares_every_channel() {
    let project = two_scales();
    init(&project, &CLI);
    // The mark is outside the sandbox, so only the recording finds none.
    for (name, script) in [("stdout", "echo again"), ("stderr", "echo again >&2"), ("exit", "(exit 9)")] {
        let lines =
            format!("weigh rye; if [ -e \"$workspace/{name}\" ]; then {script}; else : >\"$workspace/{name}\"; fi\n");
        let output = record(&project, &[name, "--format", "json"], &lines);
        assert_eq!(output.code, 1, "{}{}", output.stdout, output.stderr);
        assert_eq!(output.json()["mismatches"][0]["channel"], name);
    }
}

#[test]
fn recording_a_command_says_what_it_cannot_keep() {
    let project = two_scales();
    init(&project, &CLI);
    let cut = record(&project, &["cut"], "wiegh oats\nweigh rye\nweigh lines <<EOF\noats\n");
    assert_eq!((cut.code, project.read("universe/cut.ts").as_str()), (2, "cut/rye.gr\n"));
    assert_contains(&cut.stderr, "left out `wiegh-oats`: a command was not found");
    assert_contains(&cut.stderr, "in the middle of a command");

    assert_contains(&record(&project, &["key"], "#@ key: ctrl-c\n").stderr, "no use for `#@ key`");
    assert_contains(&record(&project, &["more", "--add-followups"], "weigh\n").stderr, "no use for --add-followups");
    assert_contains(&record(&project, &["idle"], "echo rye\n").stdout, "No grain ran the subject");

    project.configure("[[user]]\nname = 'miller'\n[[user]]\nname = 'baker'\npassword_env = 'BAKER'");
    project.write("typed", "weigh rye\n#@ user: baker\nweigh $user\nweigh '\nsourdough'\n");
    let mut command = project.command(&["record", "users"]);
    command.env("BAKER", "sourdough").stdin(std::fs::File::open(project.path("typed")).unwrap());
    assert_contains(&crate::Output::of(&mut command).stderr, "baker weighs");
    assert_eq!(project.read("universe/users.ts"), "users/rye.gr miller\nusers/user.gr baker\n");
    assert_eq!(files_holding(project.root(), "sourdough"), [project.path("typed")]);
}

#[test]
fn recording_a_command_by_hand_shows_prompts_and_survives_ctrl_c() {
    let project = two_scales();
    init(&project, &CLI);
    let mut terminal = open(&project, "", &["record", "day"]);
    terminal.wait_for("$ ").write("echo $((6 * 7)); sleep 1000\n").wait_for("42").press("ctrl-c");
    terminal.wait_for("killed by SIGINT").write("weigh \\\n").wait_for("> ").write("rye\n").wait_for("rye weighs");
    assert!(terminal.press("ctrl-d").wait_for_exit().success(), "{}", terminal.text());
    assert_eq!(project.read("universe/day.ts"), "day/rye.gr\n");
}
