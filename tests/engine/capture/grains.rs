//! Each distinct call is one grain, which works without the suite.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use super::{Capturing, grains_of, left_out};
use crate::project::{Output, assert_contains, named};

#[test]
fn a_grain_has_the_arguments_the_input_and_the_suites_variables() {
    let capturing = Capturing::new(
        r#"exec >log
        tool 'echo "$@"' a 'b c'; tool 'echo "$@"' a 'b c'
        echo one | tool cat; echo two | tool cat; printf 'x\ny\n' | tool sort
        export MODE=fast TOOL="$GRISTMILL_SUBJECT -v"; MAKEFLAGS=-j2 tool 'echo $MODE'"#,
    );
    let report = capturing.capture_all(5);
    assert_eq!(report["calls"], 6);
    let expected = [
        "MODE=fast tool 'echo $MODE'\n",
        "echo one | tool cat\n",
        "echo two | tool cat\n",
        "tool 'echo \"$@\"' a 'b c'\n",
        "tool sort <<'EOF'\nx\ny\nEOF\n",
    ];
    assert_eq!(capturing.scripts(), expected);
}

#[test]
fn the_captured_suite_shows_what_a_version_changed() {
    let capturing = Capturing::new("tool 'echo same'; tool 'echo $V'");
    let report = capturing.capture_all(2);
    assert_eq!(named(&capturing.workspace.run("captured"), "differs"), [grains_of(&report)[1]]);
}

#[test]
fn it_gets_the_files_that_it_read_as_they_were_before_the_call() {
    let capturing = Capturing::new(
        r#"exec >log
        work=$(mktemp -d); trap 'rm -r "$work"' EXIT
        echo temporary >"$work/in"; tool 'tr a-z A-Z <"$1"' "$work/in"
        echo before >"$work/in"; tool 'tr a-z A-Z <"$1"; echo after >"$1"' "$work/in"
        echo redirected >"$work/in"; tool 'tr a-z A-Z' <"$work/in"
        echo "$PWD/data/included" >"$work/list"; LIST=$work/list tool 'tr a-z A-Z <"$(cat "$LIST")"'
        ln -s data alias; tool 'tr a-z A-Z <alias/linked'
        mkdir "$work/empty"; cd "$work"; tool 'ls -F | tr a-z A-Z'"#,
    );
    capturing.checkout.write("data/included", "included\n").write("data/linked", "linked\n");
    capturing.checkout.write("data/other", "never read\n");
    capturing.capture_all(6);
    capturing.assert_not_stored("never read");
    let printed = capturing.printed_without_project();
    for text in ["TEMPORARY", "BEFORE", "REDIRECTED", "INCLUDED", "LINKED", "EMPTY/"] {
        assert_contains(&printed, text);
    }
}

#[test]
fn a_helper_that_a_variable_names_is_copied_only_for_the_calls_that_run_it() {
    let capturing = Capturing::new(r#"export HELPER=$PWD/helper; tool 'echo alone'; tool '$HELPER'"#);
    capturing.checkout.script("helper", "#!/bin/sh\necho helped | tr a-z A-Z\n");
    capturing.capture_all(2);
    assert_eq!(capturing.scripts().concat().matches("#@ files:").count(), 1);
    assert_contains(&capturing.printed_without_project(), "HELPED");
}

#[test]
fn calls_that_differ_only_in_a_temporary_name_are_one() {
    let capturing = Capturing::new(
        r#"for round in 1 2 3; do
            file=$(mktemp); echo text >"$file"; tool 'cat "$1"' "$file"; rm "$file"
            folder=$(mktemp -d); echo text >"$folder/a"; tool 'wc -l <"$1"' "$folder/a"; rm -r "$folder"
        done"#,
    );
    assert_eq!(capturing.capture_all(2)["calls"], 6);
}

#[test]
fn a_call_that_prints_its_temporary_path_gets_no_random_name() {
    let capturing = Capturing::new(r#"d=$(mktemp -d); cd "$d"; : >in; tool 'ls "$1"' "$d/in" | cat; rm -r "$d""#);
    capturing.capture_all(1);
    assert_contains(&capturing.scripts()[0], "\ntool 'ls \"$1\"' \"$data/in\"\n");
}

#[test]
fn odd_names_arguments_and_input_stay_text() {
    let names: [&[u8]; 9] = [
        b"a b",
        b"-rf",
        b"$(touch x)",
        b"it's \"so\"",
        b"two\n#@ each: *\n",
        b"\xff\xfe",
        b"*",
        b".gitignore",
        b"\x1b[31m",
    ];
    let capturing = Capturing::new(
        r#"exec >log; cd in
        for name in * .gitignore; do printf '\0%s' "$name" | NAME=$name tool 'cat - "./$1" "./$NAME" | cksum' "$name"; done"#,
    );
    fs::create_dir(capturing.checkout.path("in")).unwrap();
    for name in names {
        fs::write(capturing.checkout.path("in").join(OsStr::from_bytes(name)), name).unwrap();
    }
    capturing.capture_all(names.len());
    let sums = capturing.checkout.read("log");
    assert_eq!(sums.lines().count(), names.len());
    let printed = capturing.printed_without_project();
    for sum in sums.lines() {
        assert_contains(&printed, sum);
    }
}

#[test]
fn a_call_that_its_replay_does_not_reproduce_is_reported_and_left_out() {
    let capturing = Capturing::new(
        r#"exec >log; umask 077
        tool 'echo fine'; tool umask; tool '[ $(umask) = 0077 ]' "$(printf '\033[31m')""#,
    );
    let report = capturing.capture();
    assert_eq!(capturing.scripts(), ["tool 'echo fine'\n"]);
    assert_eq!(left_out(&report, "kind"), ["not_reproduced"; 2]);

    let output = Output::of(&mut capturing.command(&["--", "./check.sh"]));
    assert_eq!(output.code, 1);
    assert_contains(&output.stdout, "3 calls on old, 3 distinct. 1 became a grain (33%).");
    assert_contains(&output.stdout, "printed something else (replay → call, on stdout: ");
    assert_contains(&output.stdout, "    tool umask\n");
    assert!(!output.stdout.contains('\x1b'), "{}", output.stdout);
}

#[test]
fn output_that_changes_by_itself_is_no_reason_to_leave_a_call_out() {
    Capturing::new("tool 'echo id $(od -An -N16 -tx8 /dev/urandom)' >log").capture_all(1);
}

#[test]
fn a_call_that_the_subject_makes_of_itself_is_a_part_of_the_first() {
    let capturing = Capturing::new(r#"tool 'tool "echo inner" | tr a-z A-Z' >log"#);
    assert_eq!(capturing.capture_all(1)["calls"], 1);
    assert_contains(&capturing.printed_without_project(), "INNER");
}

#[test]
fn a_program_that_goes_by_the_name_of_a_link_is_told_that_name() {
    let capturing = Capturing::new(
        r#"exec >log; ln -s "$GRISTMILL_SUBJECT" untool
        tool -c 'echo called ${0##*/}'; ./untool -c 'echo called ${0##*/}'"#,
    );
    for program in ["old/tool", "new/tool"] {
        fs::copy("/bin/sh", capturing.workspace.path(program)).unwrap();
    }
    capturing.capture_all(2);
    assert_eq!(capturing.checkout.read("log"), "called tool\ncalled untool\n");
    assert_contains(&capturing.printed_without_project(), "called untool");
}
