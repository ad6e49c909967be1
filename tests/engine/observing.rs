//! All that a version does beside printing an answer, and that nothing of it is erased by a guess.

use crate::project::{Project, assert_contains, named};
use crate::toy::{TOY, toy_project};

/// Both versions start by running `library`, in which `$V` is `old` or `new`.
fn versions_of(library: &str) -> Project {
    Project::shell(&format!("V=old\n{library}"), &format!("V=new\n{library}"))
}

#[test]
fn an_answer_that_ends_like_its_input_is_not_its_echo() {
    let asks = "printf 'sure? '; stty -icanon -echo; head -c 2 >/dev/null; stty icanon echo";
    let project =
        Project::doing(&format!("{asks}; echo Removed 3 easily"), &format!("{asks}; echo Removed 900 easily"));
    project.grain("g", "go\ny\n");
    assert_contains(&project.expect("g", "differs"), "sure? y ‹not echoed›\n    3 -Removed 3 easily");
}

#[test]
fn a_secret_that_is_now_shown_as_it_is_typed_differs() {
    let project = Project::doing("stty -echo; printf 'pin? '; read -r _; stty echo", "printf 'pin? '; read -r _");
    assert_contains(&project.grain("g", "go\n1234\n").expect("g", "differs"), "-pin? 1234 ‹not echoed›");
}

#[test]
fn a_later_login_keeps_the_lines_that_the_first_banner_has() {
    let project = versions_of("printf 'name: '; read -r name; [ $name = root -o $V = new ] && echo 'role: admin'");
    project.configure("login = [{ expect = 'name: $', send = '{user}' }]").grain("g", ":\n");
    project.write("universe/t.ts", "g.gr root x\ng.gr guest x\n");
    assert_contains(&project.expect("t", "differs"), "+role: admin");
}

#[test]
fn no_mask_hides_an_exit_status() {
    let project = versions_of("trap '[ $V = old ] && exit 1; exit 2' EXIT");
    project.configure("[[mask]]\npattern = 'status \\d+'").grain("g", "echo status 200\n");
    assert_contains(&project.expect("g", "differs"), "quitting, exit\n    1 -exit status 1\n    1 +exit status 2");
}

#[test]
fn how_a_client_takes_a_hang_up_counts() {
    for (trap, wanted) in [("kill -SEGV $$", "+signalled: SIGSEGV while quitting"), ("exit 3", "+exit status 3")] {
        let project = versions_of(&format!("[ $V = new ] && trap '{trap}' HUP"));
        project.grain("g", "printf 'sure? '; read -r _\n");
        assert_contains(&project.expect("g", "differs"), wanted);
    }
}

#[test]
fn a_timer_and_a_child_get_time_to_print_after_the_last_grain() {
    for grain in [format!("exec {} late $V\n", TOY.display()), "(sleep 0.3; echo $V) &\n".to_owned()] {
        let project = versions_of("");
        let shown = project.grain("g", &grain).expect("g", "differs");
        assert_contains(&shown, "new\n");
    }
}

#[test]
fn work_that_is_not_due_in_time_is_not_waited_for() {
    let project = versions_of("");
    project.configure("linger = '1h'").grain("g", "sleep 100000 & mkfifo $HOME/never; cat $HOME/never &\n");
    project.expect("g", "same");
}

#[test]
fn what_is_left_in_the_home_and_the_temporary_folder_counts() {
    let project = versions_of("");
    project.grain("home", "echo $V >~/.todo\n").grain("litter", "[ $V = new ] && touch $TMPDIR/left\n");
    project.grain(
        "history",
        "echo $V >~/.tool_history; mkdir -p ~/.cache/$V ~/.local/state/$V; : >~/.local/state/$V/history\n",
    );
    assert_eq!(named(&project.run("all"), "differs"), ["home.gr", "litter.gr"]);
    let shown = project.gristmill(&["diff"]).stdout;
    assert_contains(&shown, "data: ~/.todo\n    1 -old\n    1 +new");
    assert_contains(&shown, "data entry: $TMPDIR/left");

    let settings = project.read("gristmill.toml");
    let differing =
        |more: &str| named(&project.write("gristmill.toml", format!("{settings}{more}")).run("all"), "differs");
    assert_eq!(differing("[compare]\nhome = false"), ["litter.gr"]);
    assert_eq!(differing("[compare]\ntemporary = false\nhistories = true"), ["history.gr", "home.gr"]);
    assert_eq!(differing("[data]\nignore = ['~/.todo', '$TMPDIR/*']"), [""; 0]);
}

#[test]
fn what_is_left_beside_the_data_directory_counts() {
    for name in ["stray", "output", "inputrc"] {
        let project = Project::doing(":", &format!("echo x >>../{name}"));
        assert_contains(&project.expect("g", "differs"), &format!("../{name}"));
        project.configure("[data]\nignore = ['../*']").expect("g", "same");
    }
}

#[test]
fn a_hard_link_is_known_by_the_file_that_it_joins() {
    let project = Project::doing(": >a; : >b; ln a c; ln b ~/d", ": >a; : >b; ln b c; ln a ~/d");
    assert_contains(&project.expect("g", "differs"), "+hard link to b");
    Project::doing(": >a; : >b; ln a c; ln b d", ": >d; : >c; ln d b; ln c a").expect("g", "same");
}

#[test]
fn every_session_starts_with_what_preparing_left_in_the_home_folder() {
    let project = Project::shell("", "");
    project.configure("[prepare]\ncommands = ['echo $HOME >~/.rc; : >~/.a_history']\ntest = 'more'");
    project.grain("more", "mkdir ~/.config; echo more >~/.config/rc\n");
    project.grain("g", "grep -cx $HOME ~/.rc; cat ~/.config/rc; ls -A ~ | wc -l; rm -r ~/.rc ~/.config\n");
    project.expect("g", "same");
    assert_eq!(project.transcript("g").matches("\n1\nmore\n2\n").count(), 2);
}

#[test]
fn the_state_that_the_terminal_is_left_in_counts() {
    let project = versions_of("");
    project.grain("echo", "[ $V = new ] && trap 'stty -echo' EXIT\n");
    assert_contains(&project.expect("echo", "differs"), "quitting, terminal state\n    1 +stty -echo");
    project.grain(
        "cursor",
        "trap \"printf '\\033[?25h'\" EXIT; printf '\\033[?25l'; [ $V = old ] && printf '\\033[?25h'\n",
    );
    assert_contains(&project.expect("cursor", "differs"), "cursor.gr, terminal state\n    1 +the cursor is hidden");
    assert_eq!(project.configure("[compare]\nterminal = false").gristmill(&["run", "all"]).code, 0);
}

#[test]
fn only_a_version_in_the_banner_is_a_mere_note() {
    let status = |old, new| Project::shell(old, new).grain("g", ":\n").gristmill(&["run", "g"]).code;
    assert_eq!(status("echo Loaded 100 records, 0 corrupt", "echo Loaded 0 records, 100 corrupt"), 1);
    assert_eq!(status("echo Repl 1.9, built 2024-01-05", "echo Repl 2.0, built 2025-03-04"), 0);
}

#[test]
fn a_reused_sandbox_keeps_no_extended_attribute_and_one_that_is_set_counts() {
    for target in ["note", "."] {
        let project = toy_project("[client]\nkind = 'command'\ncommand = '{version}/toy'\n[data]\nfixture = 'fixture'");
        project.write("fixture/note", "hi");
        for number in 0..6 {
            project.grain(&format!("both/{number}"), format!("toy tag {target}\n"));
        }
        assert_eq!(project.json(&["run", "both/*", "--jobs", "1"]).0["pairs"][0]["counts"]["same"], 6);
        if !project.transcript("both/5").contains("no extended attributes here") {
            project.grain("g", format!("toy tag $([ $(cat $version/name) = new ] && echo {target})\n"));
            assert_contains(&project.expect("g", "differs"), "+attribute \"user.tag\" = \"red\"");
        }
    }
}

#[test]
fn a_reused_sandbox_keeps_no_owner() {
    let project = Project::tool("stat -c %u . sub ~ $TMPDIR; chown 7 . sub ~ $TMPDIR 2>/dev/null");
    project.write("fixture/sub/note", "hi").configure("[data]\nfixture = 'fixture'");
    for number in 0..4 {
        project.grain(&format!("{number}"), "tool\n");
    }
    assert_eq!(project.json(&["run", "all", "--jobs", "1"]).0["pairs"][0]["counts"]["same"], 4);
    let own = format!("{}\n", rustix::process::geteuid().as_raw());
    assert_eq!(project.transcript("3").matches(&format!("‹stdout›\n{}", own.repeat(4))).count(), 2);
}

#[test]
fn a_write_through_a_mapping_is_seen_and_put_back() {
    let project = toy_project("[client]\nkind = 'command'\ncommand = '{version}/toy'\n[data]\nfixture = 'fixture'");
    project.write("fixture/sub/note", "a");
    // The first tests let the file's stamp grow old enough to be believed.
    for number in 0..8 {
        let poke = if number < 4 { "none" } else { "poke sub/note" };
        project
            .grain(&format!("both/{number}"), format!("sleep 0.02; cat sub/note; toy {poke}\n").replace("none", "tag"));
    }
    project.grain("last", "toy tag; [ $(cat $version/name) = old ] || toy poke sub/note\n");
    let (report, _) = project.json(&["run", "all", "--jobs", "1"]);
    assert_eq!(named(&report["pairs"][0], "differs"), ["last.gr"]);
    assert_contains(&project.gristmill(&["diff", "last"]).stdout, "data: sub/note");
    assert_eq!(project.transcript("both/7").matches("‹stdout›\na\n").count(), 2);
}

#[test]
fn a_test_that_both_versions_cut_short_is_an_error() {
    let project = versions_of("");
    assert_contains(&project.grain("g", "exit 1\necho $V\n").expect("g", "error"), "with 1 input still to send");
    project.grain("ok", ":\n").grain("early", "exit 0\necho $V\n").write("universe/t.ts", "early.gr\nok.gr\n");
    project.expect("t", "error");
    project.grain("whole", "exit 1\n\n").expect("whole", "same");
}

#[test]
fn two_versions_that_start_the_same_program_are_refused() {
    let project = Project::doing("echo old", "echo new");
    project.write("gristmill.toml", project.read("gristmill.toml").replace("{version}", "{workspace}/new"));
    for command in [&["run", "g"][..], &["check"]] {
        let output = project.gristmill(command);
        assert_eq!(output.code, 2);
        assert_contains(&output.stderr, "nothing uses {version}");
    }
    assert_eq!(project.gristmill(&["run", "g", "--versions", "new,new"]).code, 0);
}
