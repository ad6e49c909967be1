//! What is the tester's own is not stored.

use std::time::Duration;

use super::{Capturing, grains_of, left_out};
use crate::project::{Output, Project, assert_contains};

const SECRET: &str = "hunter2-4f9a1c";

#[test]
fn nothing_from_the_home_folder_is() {
    let capturing = Capturing::new(
        r#"exec >log; ln -s ~/.toolrc link
        tool 'cat ~/.toolrc >/dev/null 2>&1; echo unaffected'
        tool 'cat ~/.toolrc 2>/dev/null; true'; tool 'ls -A ~'
        tool 'cat "$1"' ~/.toolrc; tool cat <~/.toolrc; tool 'cat link'
        SETTINGS=~/.toolrc tool 'echo also unaffected'"#,
    );
    capturing.home.write(".toolrc", SECRET).write("private-plans", "");
    let output = Output::of(&mut capturing.json_command());
    let report = output.json();
    assert_eq!(grains_of(&report).len(), 2, "{report:#}");
    assert_eq!(left_out(&report, "cause").len(), 5, "{report:#}");
    assert_eq!(report["private_variables"][0], "SETTINGS");
    for private in [SECRET, "private-plans"] {
        capturing.assert_not_stored(private);
        assert!(!output.stdout.contains(private), "{}", output.stdout);
    }
    assert!(!capturing.scripts().concat().contains(capturing.home.root().to_str().unwrap()));
}

#[test]
fn a_project_in_the_home_folder_gives_only_its_own_files() {
    let capturing = Capturing::new("");
    capturing.home.write("project/input", "of the project\n").write("notes", SECRET);
    let mut command = capturing.command(&["--format", "json", "--", "sh", "-c"]);
    command.arg(r#"tool 'cat "$1"' "$PWD/input"; tool 'cat ../notes'"#);
    let report = Output::of(command.current_dir(capturing.home.path("project"))).json();
    assert_eq!(left_out(&report, "call"), ["tool 'cat ../notes'"]);
    capturing.assert_not_stored(SECRET);
    assert_contains(&capturing.printed_without_project(), "of the project");
}

#[test]
fn no_variable_that_the_tester_already_had_is() {
    let capturing = Capturing::new(
        r#"exec >log
        FLAGS="$FLAGS -w" PATH=/nowhere:$PATH COPY=$API_TOKEN tool 'echo fine'
        tool 'echo $API_TOKEN'; tool : "--token=$API_TOKEN"; echo "$API_TOKEN" | tool 'wc -c'
        echo "key: $API_TOKEN" >settings; tool 'wc -l <settings'"#,
    );
    let mut command = capturing.json_command();
    let output = Output::of(command.env("API_TOKEN", SECRET).env("FLAGS", "-mine").env("PLAIN", "yes"));
    assert_eq!(capturing.scripts(), ["FLAGS=-w tool 'echo fine'\n"]);
    assert_eq!(left_out(&output.json(), "cause").len(), 4, "{}", output.stdout);
    assert!(!output.stdout.contains(SECRET), "{}", output.stdout);
    capturing.assert_not_stored(SECRET);
}

#[test]
fn nor_is_its_value_with_escapes_or_a_secret_part_of_it() {
    let capturing = Capturing::new(
        r#"tool : fine; tool : 'abc%2Fdef%2Bghi%3D'; tool : '{"p": "se\"same"}'; tool : hunter77; tool : Zm9vYmFy42"#,
    );
    let mut command = capturing.json_command();
    command.env("API_TOKEN", "abc/def+ghi=").env("PASS", "se\"same").env("DATABASE", "pg://me:hunter77@db/x");
    let output = Output::of(command.env("KEY", "--- begin ---\nZm9vYmFy42\n--- end ---"));
    assert_eq!(capturing.scripts(), ["tool : fine\n"], "{}", output.stdout);
    capturing.assert_not_stored("hunter77");
}

#[test]
fn nor_is_a_temporary_file_that_was_there_before_unless_its_folder_is_named() {
    let elsewhere = Project::empty();
    elsewhere.write("ticket", SECRET);
    let capturing = Capturing::new(&format!("tool 'wc -c <$1' {} >log", elsewhere.path("ticket").display()));
    // A file that changed within a tick of the clock before the suite began counts as the suite's.
    let written = elsewhere.path("ticket").metadata().unwrap().modified().unwrap();
    std::thread::sleep(Duration::from_millis(20).saturating_sub(written.elapsed().unwrap_or_default()));
    let report = capturing.capture();
    assert_contains(left_out(&report, "cause")[0], "/ticket, outside the project");
    assert_contains(left_out(&report, "hint")[0], "--project");
    capturing.assert_not_stored(SECRET);

    let folder = elsewhere.root().to_str().unwrap();
    assert_eq!(Output::of(&mut capturing.command(&["--project", folder, "--", "./check.sh"])).code, 0);
    drop(elsewhere);
    assert_contains(&capturing.printed_without_project(), &SECRET.len().to_string());
}
