//! Capturing again brings the grains up to date, and loses no edit.

use super::{Capturing, grains_of};
use crate::project::assert_contains;

#[test]
fn the_same_suite_changes_nothing() {
    let capturing = Capturing::new(r#"d=$(mktemp -d); echo a >"$d/in"; tool 'cat "$1"' "$d/in"; rm -r "$d""#);
    let first = capturing.capture_all(1);
    let second = capturing.capture_all(1);
    assert_eq!(first["grains"], second["grains"]);
    assert_eq!(second["written"], 0);
    assert_eq!(second["removed"], 0);
}

#[test]
fn a_grain_whose_call_is_gone_is_removed_unless_it_was_edited() {
    let capturing = Capturing::new("tool 'echo stays'; tool 'cat input'; tool 'cat stale'");
    capturing.checkout.write("input", "still needed\n").write("stale", "no longer needed\n");
    let first = capturing.capture_all(3);
    let names = grains_of(&first);
    for name in &names[..2] {
        let file = format!("universe/grains/{name}");
        capturing.workspace.write(&file, capturing.workspace.read(&file) + "echo my edit\n");
    }

    capturing.set_suite("tool 'echo stays'; tool 'echo added'");
    let second = capturing.capture_all(2);
    assert_eq!(second["edited"][0], format!("universe/grains/{}", names[0]));
    assert_eq!(capturing.scripts().len(), 3);
    assert_eq!(capturing.scripts().concat().matches("my edit").count(), 2);
    assert!(!capturing.workspace.read("suites/captured.suite").contains(names[2]));
    assert_contains(&capturing.printed_without_project(), "still needed");
}

#[test]
fn a_suite_that_stops_early_removes_nothing() {
    let capturing = Capturing::new("tool 'echo a'; tool 'echo b'");
    capturing.capture_all(2);
    capturing.set_suite("tool 'echo a'; exit 1");
    assert_eq!(capturing.capture()["removed"], 0);
    assert_eq!(capturing.workspace.run("captured")["tests"].as_array().unwrap().len(), 2);
}
