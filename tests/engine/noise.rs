//! Noise through real sessions. `compare::tests` has the statistics, on seeded samples.

use crate::project::{Project, assert_contains};

const RANDOM: &str = "$(od -An -N4 -tu4 /dev/urandom | tr -d ' ')";

fn printing(old: &str, new: &str) -> Project {
    Project::doing(&old.replace("RANDOM", RANDOM), &new.replace("RANDOM", RANDOM))
}

#[test]
fn noise_is_listed_apart_and_does_not_fail_the_run() {
    let project = printing("echo job RANDOM done", "echo job RANDOM done");
    assert_contains(&project.expect("g", "noisy"), "noise in grain 1");
    assert_eq!(project.gristmill(&["run", "g"]).code, 0);
}

#[test]
fn the_rest_of_a_noisy_line_still_counts() {
    let shown = printing("echo job RANDOM cost 600", "echo job RANDOM cost 660").expect("g", "differs");
    assert_contains(&shown, "-job ‹noise› cost 600\n    2 +job ‹noise› cost 660");
}

#[test]
fn noise_in_a_binary_file_is_known_to_the_byte() {
    let write = |last| format!(r"(printf '\0head'; head -c 8 /dev/urandom; printf {last}) >f");
    printing(&write("a"), &write("a")).expect("g", "noisy");
    assert_contains(&printing(&write("a"), &write("b")).expect("g", "differs"), "~~ ~~ 62");
}

#[test]
fn files_with_random_names_are_noise_but_their_contents_count() {
    let write = |text| format!("echo {text} >job-RANDOM.txt");
    printing(&write("a"), &write("a")).expect("g", "noisy");
    assert_contains(&printing(&write("a"), &write("b")).expect("g", "differs"), "-a\n    1 +b");
}

#[test]
fn noise_in_the_start_state_is_found_with_fresh_ones() {
    let project = Project::doing("cat id", "cat id");
    let (report, code) =
        project.configure(&format!("[prepare]\ncommands = [\"echo {RANDOM} >id\"]")).json(&["run", "g"]);
    let pair = &report["pairs"][0];
    assert_eq!((code, [&pair["tests"][0]["outcome"], &pair["findings"][0]["outcome"]]), (0, [&"noisy".into(); 2]));
}

#[test]
fn a_value_that_changes_slowly_is_noise_wherever_the_change_falls() {
    // It steps once, after this many sessions.
    for step in 1..=4 {
        let count =
            format!(r#"log="$(dirname "$0")/../log"; echo >>"$log"; echo minute $(($(wc -l <"$log") > {step}))"#);
        let project = Project::doing(
            &format!("{count}; echo RANDOM").replace("RANDOM", RANDOM),
            &format!("{count}; echo {RANDOM}"),
        );
        project.expect("g", "noisy");
    }
}

#[test]
fn a_new_version_that_misbehaves_only_once_differs() {
    let project =
        Project::doing("echo fine", r#"mkdir "$(dirname "$0")/../once" 2>/dev/null && echo oops || echo fine"#);
    assert_contains(&project.expect("g", "differs"), "the new version did this in 1 of");
}

#[test]
fn a_proposed_mask_is_adopted_only_on_request() {
    let project = printing("echo job RANDOM done", "echo job RANDOM done");
    project.grain("other", "go\n").configure("# a comment that stays").run("all");
    let before = project.read("gristmill.toml");
    let (listed, _) = project.json(&["noise"]);
    assert_eq!(listed["proposals"][0]["affected"], serde_json::json!(["g.gr", "other.gr"]));
    assert_eq!(project.read("gristmill.toml"), before);

    project.gristmill(&["noise", "--adopt", "1"]);
    assert_eq!(project.read("gristmill.toml"), format!("{before}\n[[mask]]\npattern = '^job (?<mask>\\d+) done$'\n"));
    assert_eq!(project.json(&["diff"]).0["pairs"][0]["counts"]["same"], 2);
}

#[test]
fn no_mask_is_proposed_that_would_hide_steady_text_too() {
    let proposals = |script| {
        let project = printing(script, script);
        project.expect("g", "noisy");
        project.json(&["noise"]).0["proposals"].as_array().unwrap().len()
    };
    assert_eq!(["echo total; echo RANDOM", "echo 600; echo RANDOM"].map(proposals), [1, 0]);
}

#[test]
fn reruns_that_agreed_under_a_mask_count_again_once_it_is_gone() {
    let project = Project::doing("echo price 1; echo id $$", "echo price 2; echo id $$");
    let unmasked = project.read("gristmill.toml");
    assert_contains(&project.configure("[[mask]]\npattern = 'id \\d+'").expect("g", "differs"), "+price 2");
    assert_contains(&project.write("gristmill.toml", unmasked).gristmill(&["diff", "g"]).stdout, "id ‹noise›");
}
