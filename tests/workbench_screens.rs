//! What the authoring screens and the overlays look like, and that no key breaks them.

#[path = "support/headless.rs"]
mod headless;
#[path = "support/orchard.rs"]
mod orchard;

use headless::Headless;
use insta::assert_snapshot;
use orchard::Orchard;

fn after(keys: &str) -> String {
    let orchard = Orchard::planted();
    Headless::open(&orchard.root()).press(keys).pictures()
}

#[test]
fn universe() {
    assert_snapshot!("universe_folder", after(""));
    assert_snapshot!("universe_grain_with_marks", after("j space j space"));
    assert_snapshot!("universe_filter", after("/ q u i n"));
    assert_snapshot!("universe_suite", after("G"));
}

#[test]
fn empty_panes_say_what_to_do() {
    let orchard = Orchard::bare();
    let mut workbench = Headless::open(&orchard.root());
    assert_snapshot!("empty_universe", workbench.pictures());
    assert_snapshot!("empty_test", workbench.press("2").pictures());
    assert_snapshot!("empty_suite", workbench.press("]").pictures());
    assert_snapshot!("empty_regroup", workbench.press("]").pictures());
}

#[test]
fn malformed_files_are_marked_and_stay_text() {
    let orchard = Orchard::planted();
    orchard.write("universe/grains/bad\x1b[2J.gr", "#@ tag: x\nup\x1b[A\n");
    orchard.write("universe/winter.ts", "trees/prun.gr\n");
    let mut workbench = Headless::open(&orchard.root());
    assert_snapshot!("universe_malformed", workbench.press("j").pictures());
    assert_snapshot!("problems", workbench.press("! j").pictures());
}

#[test]
fn overlays() {
    assert_snapshot!("help", after("j ?"));
    assert_snapshot!("palette", after("j : d e"));
    assert_snapshot!("themes", after("T"));
    assert_snapshot!("confirm", after("j d"));
    assert_snapshot!("prompt_with_objection", after("n l o o k enter"));
    assert_snapshot!("notice", after("j m 2 enter"));
}

#[test]
fn editor() {
    let orchard = Orchard::planted();
    let mut workbench = Headless::open(&orchard.root());
    assert_snapshot!("editor", workbench.press("j e").write(" north").pictures());
    orchard.write("universe/grains/look.gr", "look south\n");
    assert_snapshot!("editor_conflict", workbench.press("ctrl-l").pictures());
    assert!(workbench.press("ctrl-s").screen(160, 48).contains("the file changed outside"));
    assert_eq!(orchard.read("universe/grains/look.gr"), "look south\n");
    workbench.press("ctrl-o");
    assert_eq!(orchard.read("universe/grains/look.gr"), "look north\n");
    workbench.press("u");
    assert_eq!(orchard.read("universe/grains/look.gr"), "look south\n");
}

#[test]
fn compose() {
    assert_snapshot!("compose_test", after("2 o enter enter j"));
    assert_snapshot!("compose_suite", after("2 ] enter G * enter"));
    assert_snapshot!("compose_regroup", after("2 [ enter left"));
}

#[test]
fn a_composed_test_keeps_its_comments() {
    let orchard = Orchard::planted();
    Headless::open(&orchard.root()).press("2 o enter j j @ k e e p enter K s enter");
    let text = "# From seed to sale.\ntrees/pick.gr keeper # ripe\ntrees/plant.gr\nmarket/sell.gr\n";
    assert_eq!(orchard.read("universe/harvest.ts"), text);
}

#[test]
fn a_draft_never_overwrites_a_change_from_outside() {
    let orchard = Orchard::planted();
    let mut workbench = Headless::open(&orchard.root());
    workbench.press("2 o enter d");
    orchard.write("universe/harvest.ts", "look.gr\n");
    assert!(workbench.press("ctrl-l s enter").screen(160, 48).contains("harvest.ts was changed outside"));
    assert_eq!(orchard.read("universe/harvest.ts"), "look.gr\n");
}

#[test]
fn a_broken_configuration_leaves_the_last_good_one() {
    let orchard = Orchard::planted();
    let mut workbench = Headless::open(&orchard.root());
    orchard.write("gristmill.toml", "[paths]\ngrains = 'elsewhere'\n[client\n");
    let screen = workbench.press("ctrl-l").screen(160, 48);
    assert!(["1 problem", "plant.gr", "old → new"].iter().all(|text| screen.contains(text)), "{screen}");
}

#[test]
fn marks_stay_with_their_files_and_keep_their_order() {
    let orchard = Orchard::planted();
    let mut workbench = Headless::open(&orchard.root());
    assert!(workbench.press("space").screen(160, 48).contains("7 marked"));
    // All of `trees/`, then `look.gr`, and then `trees/pick.gr` is unmarked.
    assert!(workbench.press("space j j j j j space g j space j j j j space").screen(160, 48).contains("4 marked"));
    orchard.write("universe/grains/ask.gr", "ask\n");
    std::fs::remove_file(orchard.root().join("universe/grains/trees/prune.gr")).unwrap();
    workbench.press("ctrl-l C s").write("marked").press("enter");
    assert_eq!(orchard.read("suites/marked.suite"), "trees/plant.gr\ntrees/water.gr\nlook.gr\n");
}

#[test]
fn a_tree_that_is_wholly_closed_stays_closed() {
    let orchard = Orchard::planted();
    let mut workbench = Headless::open(&orchard.root());
    assert!(workbench.press("- h j h j h").screen(160, 48).contains(" 3 of 3 "));
    assert!(workbench.press("ctrl-l").screen(160, 48).contains(" 3 of 3 "));
}

#[test]
fn any_keys_at_any_size_are_survived() {
    let keys = "j j j k l h g G pagedown tab esc esc enter enter enter space space / e n m d D # c C a - u ctrl-r \
                1 2 2 [ ] s @ J K x * o + y ! ? : T ctrl-s ctrl-u backspace 日";
    let keys: Vec<_> = keys.split_whitespace().collect();
    for seed in 0..4 {
        let (orchard, mut random) = (Orchard::planted(), fastrand::Rng::with_seed(seed));
        let mut workbench = Headless::open(&orchard.root());
        for _ in 0..400 {
            let screen = workbench.press(random.choice(&keys).unwrap()).screen(random.u16(30..130), random.u16(8..30));
            assert!(screen.starts_with(" orch"), "seed {seed}:\n{screen}");
        }
    }
}

#[test]
fn a_stored_run_gives_outcomes_a_transcript_and_a_time() {
    let orchard = Orchard::planted();
    let version = |name| format!("[[version]]\nname = '{name}'\npath = 'suites'\nenv = {{ CROP = '{name}' }}\n");
    let client = "[client]\ncommand = 'sh'\nprompt = '> $'\nenv = { PS1 = '> ' }\n";
    orchard.write("gristmill.toml", &[&version("old"), &version("new"), client].concat());
    orchard.write("universe/grains/look.gr", "echo the $CROP crop\n");
    let mut workbench = Headless::open(&orchard.root());
    workbench.press("j");
    assert!(!orchard.root().join(".gristmill").exists(), "looking made a store");

    let mut run = std::process::Command::new(env!("CARGO_BIN_EXE_gristmill"));
    let output = run.current_dir(orchard.root()).args(["run", "look.gr", "--versions", "old,new"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert_snapshot!("universe_with_results", workbench.press("1").pictures());
    let screen = workbench.press("2 [").screen(160, 48);
    assert!(screen.contains("expected time") && screen.contains("2 tests · 7 grains · about "), "{screen}");
}
