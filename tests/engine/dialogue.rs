//! Sending grains, and reading their answers.

use std::process::Command;

use crate::project::{GRISTMILL, Output, Project, assert_contains};
use crate::toy::{TOY, toy_project};

/// The transcript of the test `name` on the old version alone.
fn transcript_alone(project: &Project, name: &str) -> String {
    project.gristmill(&["run", name, "--versions", "old"]);
    project.transcript(name)
}

#[test]
fn a_line_of_5000_bytes_arrives_whole() {
    let project = Project::shell("", "");
    project.grain("g", format!("printf %s {} | wc -c\n", "x".repeat(5000)));
    assert_contains(&transcript_alone(&project, "g"), "wc -c\n5000\n> ");
}

#[test]
fn a_command_that_holds_the_prompt_is_not_its_own_answer() {
    let project = Project::shell("say() { echo old; }", "say() { echo new; }");
    project.grain("g", "say # > \n");
    assert_contains(&project.expect("g", "differs"), "-old\n    2 +new");
}

#[test]
fn a_program_that_repeats_its_input_still_shows_it() {
    let project = Project::shell("hi() { echo hi; }", "hi() { :; }");
    project.grain("g", "hi\n");
    assert_contains(&project.expect("g", "differs"), "› hi\n    2 -hi\n");
}

#[test]
fn a_tab_reaches_readline_as_text_and_check_names_the_grain() {
    let project = toy_project("[client]\ncommand = 'bash --norc'\nprompt = 'ready> $'\nenv = { PS1 = 'ready> ' }");
    project.grain("tab", "printf %s 'a\tb' | od -An -c\n");
    assert_contains(&transcript_alone(&project, "tab"), "-c\n   a  \\t   b\n");
    assert_contains(&project.gristmill(&["check"]).stdout, "tab.gr holds a tab");
}

#[test]
fn thousands_of_lines_each_get_their_answer() {
    let project = Project::shell("", "");
    project.grain("g", (0..2000).map(|number| format!("echo ={number}\n")).collect::<String>());
    assert_eq!(transcript_alone(&project, "g").matches("\n=").count(), 2000);
}

#[test]
fn reading_goes_on_while_a_long_line_is_written() {
    let project = Project::shell("", "");
    let long = "x".repeat(300_000);
    project.grain("g", format!("printf 'text? '; head -n 1; echo end\n{long}\n"));
    assert_contains(&transcript_alone(&project, "g"), &format!("\n{long}\nend\n> "));
}

#[test]
fn the_timeout_covers_writing() {
    let project = Project::shell("", "");
    let grain =
        format!("#@ timeout: 500ms\nprintf 'text? '; read -r one; exec sleep 60\none\n{}\n", "x".repeat(300_000));
    project.configure("trust_prompt = true").grain("g", grain.replace("exec sleep", "printf 'more? '; exec sleep"));
    assert_contains(&transcript_alone(&project, "g"), "‹timed out at grain 1");
}

#[test]
fn the_next_grain_never_answers_an_open_question() {
    let project = Project::shell("", "");
    project.grain("ask", "printf 'sure? '; read -r answer; echo \"heard $answer\"\n").grain("next", "echo second\n");
    project.write("universe/t.ts", "ask.gr\nnext.gr\n");
    let transcript = transcript_alone(&project, "t");
    assert_contains(&transcript, "sure? \n‹the grain ended before the subject had stopped asking›\n‹hung up›");
    assert_contains(&transcript, "echo second\nsecond\n");
    assert!(!transcript.contains("heard echo"), "{transcript}");
}

#[test]
fn the_cancel_key_backs_out_of_a_question_and_keeps_the_client() {
    let project = Project::shell("", "");
    project
        .configure("cancel = 'ctrl-d'")
        .grain("ask", "kept=yes; printf 'sure? '; head -n 1\n")
        .grain("next", "echo $kept\n");
    project.write("universe/t.ts", "ask.gr\nnext.gr\n");
    assert_contains(&transcript_alone(&project, "t"), "echo $kept\nyes\n");
}

#[test]
fn a_crash_belongs_to_its_grain_and_later_grains_are_not_run() {
    let project = Project::doing("echo fine", "kill -SEGV $$");
    project.grain("ok", "echo ok\n").write("universe/t.ts", "ok.gr\ng.gr\nok.gr\nok.gr\n");
    let shown = project.expect("t", "differs");
    assert_contains(&shown, "+signalled: SIGSEGV at grain 2");
    assert_eq!(shown.matches("+‹not run›").count(), 2, "{shown}");
    assert!(!shown.contains("grain 1 of 4"), "{shown}");
}

#[test]
fn grains_after_one_that_quits_are_still_compared() {
    let project = Project::doing("echo old", "echo new");
    project.grain("quit", "exit\n").write("universe/t.ts", "quit.gr\ng.gr\n");
    assert_contains(&project.expect("t", "differs"), "grain 2 of 2");
}

#[test]
fn ctrl_c_interrupts_even_if_gristmill_was_started_with_it_ignored() {
    let project = Project::shell("trap 'echo interrupted' INT", "");
    project.grain("g", "sleep 60\n#@ key: ctrl-c\n");
    let mut ignoring = Command::new("sh");
    ignoring.args(["-c", "trap '' INT; exec \"$0\" run g --versions old", GRISTMILL]).current_dir(project.root());
    assert_eq!(Output::of(&mut ignoring).code, 0);
    assert_contains(&project.transcript("g"), "‹ctrl-c›\ninterrupted\n> ");
}

#[test]
fn output_that_holds_the_prompt_still_goes_to_its_grain() {
    let project = Project::doing("printf '> '; sleep 0.2; echo late old", "printf '> '; sleep 0.2; echo late new");
    project.grain("ok", "echo ok\n").write("universe/t.ts", "g.gr\nok.gr\n");
    let shown = project.expect("t", "differs");
    assert_contains(&shown, "grain 1 of 2");
    assert!(!shown.contains("grain 2 of 2"), "{shown}");
}

#[test]
fn a_question_about_the_cursor_is_answered_and_stays_out_of_the_diff() {
    let project = Project::doing("echo abc ends in column 4", &format!("{} cursor", TOY.display()));
    project.expect("g", "same");
}

#[test]
fn bracketed_paste_codes_do_not_count_but_can_be_seen() {
    let project = Project::shell("", "");
    let wrapped = r#"while printf '\033[?2004h> '; IFS= read -r line; do printf '\033[?2004l\r'; eval "$line"; done
                     printf '\033[?2004l'; exit 0"#;
    project.write("new/lib.sh", wrapped).grain("g", "echo hi\n");
    project.expect("g", "same");
    assert_contains(&project.gristmill(&["diff", "g", "--show", "raw"]).stdout, "␛[?2004h");
}

#[test]
fn a_redraw_is_not_a_new_prompt() {
    let project = Project::shell("", "");
    project.write("old/lib.sh", "while printf '> '; IFS= read -r line; do echo \"got $line\"; done; exit 0");
    project.write("new/lib.sh", format!("exec {} editor", TOY.display()));
    project.grain("g", format!("one > two\n{}\n\nlast\n", "long ".repeat(20)));
    project.expect("g", "same");
}

#[test]
fn a_timeout_quotes_the_last_line_and_offers_a_pattern() {
    let project = Project::shell("", "");
    project.grain("g", "#@ timeout: 700ms\nprintf 'Size (1-9): '; read -r size\n");
    assert_contains(
        &project.expect("g", "error"),
        r"it stopped at `Size (1-9): `; if that is a prompt or a follow-up, its pattern is 'Size \(\d+\-\d+\): $'",
    );
}

#[test]
fn a_subject_that_polls_its_terminal_works() {
    let project = toy_project("[client]\ncommand = '{version}/toy poller'\nprompt = '> $'\ntrust_prompt = true");
    project.grain("g", "one\ntwo\n");
    assert_contains(&transcript_alone(&project, "g"), "> one\ngot one\n> two\ngot two\n> ");
}

#[test]
fn the_last_line_before_an_exit_is_kept() {
    let project = Project::doing("echo goodbye; exit 3", "echo farewell; exit 3");
    assert_contains(&project.expect("g", "differs"), "-goodbye\n    2 +farewell");
    assert_contains(&project.transcript("g"), "‹exited with status 3 at grain 1›");
}

#[test]
fn invalid_bytes_are_compared_and_shown_as_escapes() {
    let project = Project::doing(r"printf 'a\376\n'", r"printf 'a\377\n'");
    assert_contains(&project.expect("g", "differs"), "-a\\xfe\n    2 +a\\xff");
}

#[test]
fn a_difference_after_25_megabytes_is_found() {
    let print = |last| format!("head -c 25000000 /dev/zero | tr '\\0' x; echo {last}");
    let project = Project::doing(&print("a"), &print("a"));
    assert_eq!(project.run("g")["tests"][0]["outcome"], "same");
    project.write("new/lib.sh", format!("go() {{ {}; exit 3; }}", print("b")));
    project.gristmill(&["run", "g", "--versions", "new"]);
    assert!(project.transcript("g").ends_with("xxb\n‹exited with status 3 at grain 1›\n\nrun 2  new: 1 ran\n"));
}

#[test]
fn endless_output_ends_at_the_limit_and_is_never_the_same() {
    let project = Project::doing("yes", "yes");
    project.configure("timeout = '5m'");
    assert_contains(&project.expect("g", "error"), "passed the limit of 128 MiB of output for a grain");
}

#[test]
fn line_ends_count_and_can_be_seen() {
    assert_contains(&Project::doing("echo hi", "printf hi").expect("g", "differs"), "+hi> ");
    assert_contains(&Project::doing("echo hi", r"printf 'hi\r\n'").expect("g", "differs"), "+hi␍");
    assert_contains(&Project::doing("echo hi", "echo 'hi '").expect("g", "differs"), "+hi ¶");
    assert_contains(&Project::doing("echo hi >f", "printf hi >f").expect("g", "differs"), "+hi‹no newline›");
}

#[test]
fn a_change_of_user_logs_in_again_and_that_counts_less_the_banner() {
    let login = |number, greeting| {
        format!(
            "echo Toy {number}; printf 'name: '; read -r name; printf 'password: '; read -r _; echo {greeting} $name"
        )
    };
    let project = Project::shell(&login(1, "hello"), &login(2, "hello"));
    project.configure(
        "login = [{ expect = 'name: $', send = '{user}' }, { expect = 'password: $', send = '{password}' }]",
    );
    project
        .grain("who", "echo I am $name, $((count += 1))\n")
        .write("universe/t.ts", "who.gr a x\nwho.gr a x\nwho.gr b y\n");
    project.expect("t", "same");
    let transcript = project.transcript("t");
    for line in ["I am a, 1", "I am a, 2", "I am b, 1"] {
        assert_contains(&transcript, line);
    }

    project.write("new/lib.sh", login(2, "$([ $name = b ] && echo bye || echo hello)"));
    assert_contains(&project.expect("t", "differs"), "+bye b");
}

#[test]
fn where_reads_fall_does_not_matter() {
    const PIECES: [&str; 9] = ["\n", "> ", "? ", "text", "日本", "\x1b[31m", "\x1b[?2004h", "\r", "\n> "];
    let project = Project::doing("cat $1", "dd if=$1 bs=$2 status=none");
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..20 {
        let text: String = (0..200).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        project.write(&format!("fixture/{number}"), text);
        project.grain(&format!("cut/{number}"), format!("go {number} {}\necho after\n", random.usize(1..9)));
    }
    assert_eq!(project.configure("[data]\nfixture = 'fixture'").run("cut/*")["counts"]["same"], 20);
}
