//! The commands that change grains, tests and suites.

#[path = "support/orchard.rs"]
mod orchard;

use std::process::Command;

use orchard::Orchard;

/// The exit code, and all that was printed.
fn gristmill(orchard: &Orchard, words: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gristmill"));
    let output = command.current_dir(orchard.root()).args(words.split(' ')).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn assert_says(orchard: &Orchard, words: &str, code: i32, text: &str) {
    let (found, printed) = gristmill(orchard, words);
    assert!(found == code && printed.contains(text), "`{words}` gave {found}:\n{printed}");
}

#[test]
fn mv_takes_references_along() {
    let orchard = Orchard::planted();
    assert_says(&orchard, "mv look basics/", 0, "Renamed look.gr to basics/look.gr, and updated 2 files.");
    assert_says(&orchard, "mv trees grove", 2, "write `trees.suite` or `trees/`");
    assert_says(&orchard, "mv trees/ grove", 0, "Moved 4 files, and updated 3 files.");
    assert_eq!(orchard.read("suites/trees.suite"), "# All that grows.\ngrove/*\n");
    assert_eq!(orchard.read("universe/winter.ts"), "grove/prune.gr\nbasics/look.gr\n");
    assert_says(&orchard, "mv smoke quick", 0, "Renamed smoke to quick.");
    assert_says(&orchard, "mv grove/pick grove/plant", 2, "there is already a grain `grove/plant.gr`");
    assert_says(&orchard, "mv grove/pick ../pick", 2, "cannot be the name of a grain");
    assert_says(&orchard, "mv grove/pik.gr x", 2, "did you mean `grove/pick.gr`?");
}

#[test]
fn rm_breaks_a_test_only_when_forced() {
    let orchard = Orchard::planted();
    assert_says(&orchard, "rm look.gr", 2, "this would break winter.ts");
    assert_eq!(orchard.read("universe/grains/look.gr"), "look\n");
    assert_says(&orchard, "rm look.gr winter.ts", 0, "Deleted 2 files.");
    assert_says(&orchard, "rm market/* --force", 0, "Deleted 2 files.");
    assert_eq!(orchard.read("suites/smoke.suite"), "harvest.ts\n");
}

#[test]
fn cp_tag_and_split_write_what_they_say() {
    let orchard = Orchard::planted();
    assert_says(&orchard, "cp market/sell market/dump", 0, "Copied market/sell.gr to market/dump.gr.");
    let (_, printed) = gristmill(&orchard, "tag market/dump --add a,b --remove money --format json");
    let document: serde_json::Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(document["files"], serde_json::json!(["universe/grains/market/dump.gr"]));
    assert_eq!(orchard.read("universe/grains/market/dump.gr"), "#@ tags: question a b\nsell\napples\n12\n");
    assert_says(&orchard, "tag harvest.ts --add a", 2, "only grains have tags");
    assert_says(&orchard, "split harvest fine", 0, "Saved the suite fine, of 3 tests.");
    assert!(orchard.read("suites/fine.suite").ends_with("\ntrees/plant.gr\nfine/002.ts\nmarket/sell.gr\n"));
}
