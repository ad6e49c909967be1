//! Noise through real sessions. `simulation` has the statistics, on seeded samples.

use gristmill::store::Store;

use crate::project::{Project, assert_contains, named};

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

/// Two versions of one script for `sh`, in which `$new` is 0 or 1 and `random N` prints a number below N.
fn versions(script: &str) -> Project {
    let script = |new| format!("new={new}; random() {{ echo $(({RANDOM} % $1)); }}; {script}");
    Project::doing(&script(0), &script(1))
}

fn sessions(project: &Project) -> Vec<usize> {
    let store = Store::open(&project.path(".gristmill")).unwrap();
    let results = store.stored_results(store.run(None).unwrap().id).unwrap();
    results.iter().map(|result| result.samples.old.len() + result.samples.new.len()).collect()
}

#[test]
fn a_noisy_test_shows_a_value_of_each_version() {
    let project = versions("id=$(random 1000000000); echo id $id; echo $id >>\"$(dirname \"$0\")/../ids-$new\"");
    let summary = project.run("g")["tests"][0]["summary"].as_str().unwrap().to_owned();
    let (old, new) = summary.rsplit_once(": ").unwrap().1.split_once(" → ").unwrap();
    for (shown, log) in [(old, "ids-0"), (new, "ids-1")] {
        assert!(project.read(log).lines().any(|id| format!("id {id}") == shown), "{summary}");
    }
}

#[test]
fn a_change_within_noise_is_put_in_words_that_a_verdict_can_hold_to() {
    let project = versions("echo wrote backup_$(random 1000000000)x_$([ $new = 1 ] && echo incr || echo full).tar");
    assert_contains(&project.expect("g", "differs"), "+wrote backup_‹noise›x_incr.tar");
    project.gristmill(&["verdict", "intended", "g.gr"]);
    assert_eq!(project.gristmill(&["run", "g", "--fresh"]).code, 0);
}

#[test]
fn an_id_must_stay_the_same_from_one_grain_to_the_next() {
    let project = versions("[ $new = 0 ] && [ -n \"$id\" ] || id=$(random 1000000000); echo id $id");
    project.write("universe/twice.ts", "g.gr\ng.gr\n");
    assert_contains(&project.expect("twice", "differs"), "-id ‹as earlier›");
}

#[test]
fn many_files_with_random_names_hide_no_wrong_value() {
    let write =
        |wrong| format!("for n in 1 2 3 4 5; do echo amount=$((n * 10 + {wrong})) >$(random 1000000000).rec; done");
    versions(&write("0")).expect("g", "noisy");
    assert_contains(&versions(&write("(new && n == 3)")).expect("g", "differs"), "+amount=31");
}

#[test]
fn a_real_change_makes_no_coin_fail_that_prints_the_same() {
    let project = versions(r#"[ "$1" -lt 8 ] && echo the result is $new || echo the result is $(random 2)"#);
    for number in 0..60 {
        project.grain(&format!("many/{number:02}"), format!("go {number}\n"));
    }
    let steady: Vec<_> = (0..8).map(|number| format!("many/{number:02}.gr")).collect();
    assert_eq!(named(&project.run("many/*"), "differs"), steady);
}

#[test]
fn a_change_that_many_tests_show_costs_reruns_in_one_and_stays_confirmed_under_a_new_mask() {
    let project = versions("[ $new = 1 ] && echo Sorry: no field $1 || echo Error: no field $1");
    for number in 0..30 {
        project.grain(&format!("many/{number}"), format!("go {number}\n"));
    }
    assert_eq!(named(&project.run("many/*"), "differs").len(), 30);
    assert_eq!(sessions(&project).iter().sum::<usize>(), 20 + 29 * 2);
    project.configure("[[mask]]\npattern = 'field \\d+'");
    assert_eq!(project.json(&["diff"]).0["pairs"][0]["counts"]["differs"], 30);
}

#[test]
fn what_a_removed_mask_uncovers_is_not_confirmed() {
    let project = versions("echo job $(random 1000000000)");
    let unmasked = project.read("gristmill.toml");
    project.configure("[[mask]]\npattern = 'job \\d+'").expect("g", "same");
    let shown = project.write("gristmill.toml", unmasked).gristmill(&["diff"]);
    assert_contains(&shown.stdout, "not confirmed");
    assert_eq!(shown.code, 2);
}

#[test]
fn repeating_finds_a_fault_that_shows_only_sometimes_and_no_verdict_on_another_change_excuses_it() {
    // The new version goes wrong in every fourth of its sessions.
    let count =
        r#"log="$(dirname "$0")/../log"; [ $new = 1 ] && echo >>"$log" && wrong=$(($(wc -l <"$log") % 4 == 0))"#;
    let project = versions(&format!(
        "{count}; echo word $new; echo total $((5 + ${{wrong:-0}} * $(cat \"$(dirname \"$0\")/../on\")))"
    ));
    project.write("on", "0\n").expect("g", "differs");
    project.gristmill(&["verdict", "intended", "g.gr"]);
    assert_eq!(project.gristmill(&["run", "g", "--repeat", "12"]).code, 0);
    assert_eq!(sessions(&project), [24]);
    assert_eq!(project.write("on", "1\n").gristmill(&["run", "g", "--repeat", "12"]).code, 1);
    assert_contains(&project.gristmill(&["diff", "g"]).stdout, "+total 6");
    assert_contains(&project.gristmill(&["run", "g", "--repeat", "0"]).stderr, "from 1 to 1000");
}

#[test]
fn a_time_that_stayed_at_the_prepare_steps_differs() {
    let project = versions("[ $new = 1 ] || date '+%F %T' >stamp; cat stamp");
    project.configure("[prepare]\ncommands = [\"date '+%F %T' >stamp\"]");
    let diff = project.expect("g", "differs");
    assert_contains(&diff, "of the prepare step");
    assert!(!diff.contains("the new version did this in"), "it is no steady change:\n{diff}");
}

#[test]
fn a_proposed_mask_covers_its_whole_group() {
    let project = versions("echo ship $1 was built for $((100 + new)) coins");
    for (name, ship) in [("a", "4"), ("b", "17"), ("c", "dory")] {
        project.grain(&format!("ships/{name}"), format!("go {ship}\n"));
    }
    project.run("ships/*");
    project.gristmill(&["mask", "--group", "1", "--save"]);
    assert_eq!(project.json(&["diff"]).0["pairs"][0]["counts"]["same"], 3);
}

#[test]
fn one_mask_is_proposed_for_a_place_that_many_tests_have() {
    let project = versions("echo row $1 took $(random 1000000000) ticks");
    for number in 0..3 {
        project.grain(&format!("many/{number}"), format!("go {number}\n"));
    }
    project.run("many/*");
    let (listed, _) = project.json(&["noise"]);
    assert_eq!(listed["proposals"].as_array().unwrap().len(), 1);
    assert_eq!(listed["proposals"][0]["affected"].as_array().unwrap().len(), 3);
}
