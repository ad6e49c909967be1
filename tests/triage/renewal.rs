use gristmill::compare::REVISION;
use serde_json::{Value, json};

use crate::project::{Project, assert_contains};
use crate::{done, printing};

const STALE: &str = "0123456789abcdef";
const ADVICE: &str = "Give it again if the change is still the same.";

/// The fingerprints in `verdicts.toml`.
fn fingerprints(project: &Project) -> Vec<String> {
    let text = project.read("verdicts.toml");
    let is_fingerprint = |word: &&str| word.len() == 16 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    text.split('"').filter(is_fingerprint).map(str::to_owned).collect()
}

fn edit(project: &Project, from: &str, to: &str) {
    let text = project.read("verdicts.toml");
    assert_contains(&text, from);
    project.write("verdicts.toml", text.replace(from, to));
}

/// Gives all changes a verdict, as release 0.1.0 wrote it.
fn decide_as_released(project: &Project, verdict: &str) {
    project.run("all");
    done(project, &["verdict", verdict, "*", "--note", "dearer <ships>"]);
    edit(project, &format!("comparer = {REVISION}\n"), "");
}

/// The tests `a` and `b` share a released verdict, whose fingerprint for `a` no longer matches.
fn with_stale_verdict() -> Project {
    let project = printing(&[("a", "costs 5", "costs 6"), ("b", "costs 5", "costs 6")]);
    decide_as_released(&project, "intended");
    edit(&project, &fingerprints(&project)[0], STALE);
    project
}

fn renewals(project: &Project) -> Value {
    project.run("all")["renewals"].take()
}

#[test]
fn a_released_verdict_that_still_matches_goes_on_excusing() {
    let project = printing(&[("a", "costs 5\nok\nbye", "costs 6\nok\nbye")]);
    decide_as_released(&project, "intended");
    done(&project, &["run", "all"]);
    assert_eq!(renewals(&project), json!([]));
    project.write("new/a", "costs 6\nok\nfarewell\n");
    assert_eq!(renewals(&project), json!([]), "the other change is simply new");
}

#[test]
fn a_released_verdict_that_no_longer_matches_is_listed_everywhere() {
    let project = with_stale_verdict();
    let id = project.json(&["verdict", "list"]).0["verdicts"][0]["id"].take();
    let wanted = json!([{
        "id": id, "verdict": "intended", "change": "show: costs 5 → 6", "note": "dearer <ships>", "link": null,
        "tests": ["a.gr"],
    }]);
    assert_eq!(renewals(&project), wanted);
    assert_eq!(project.json(&["groups"]).0["pairs"][0]["renewals"], wanted);
    for command in [&["run", "all"][..], &["diff"], &["diff", "a"], &["groups"]] {
        let output = project.gristmill(command);
        assert_eq!(output.code, 1);
        for words in ["needs renewal: show: costs 5 → 6  [intended]", "dearer <ships>\n          a.gr\n", ADVICE] {
            assert_contains(&output.stdout, words);
        }
    }
    assert!(!done(&project, &["diff", "b"]).contains("renewal"));

    let report = |format| project.gristmill(&["report", "--format", format]).stdout;
    let markdown = report("markdown");
    assert_contains(&markdown, "need renewal\n\n- `show: costs 5 → 6` (intended), in `a.gr`; `dearer <ships>`");
    assert_contains(&markdown, ADVICE);
    let html = report("html");
    assert_contains(&html, "intended</span><blockquote>dearer &lt;ships&gt;</blockquote><details><summary>1 test");
    assert_contains(&html, ADVICE);
    assert_contains(&report("junit"), r#"<property name="renewals" value="1"/>"#);
}

#[test]
fn any_new_verdict_ends_the_listing_and_leaves_the_old_block() {
    for verdict in ["intended", "regression"] {
        let project = with_stale_verdict();
        let old_block = project.read("verdicts.toml");
        done(&project, &["verdict", verdict, "a"]);
        assert_eq!(renewals(&project), json!([]));
        let text = project.read("verdicts.toml");
        assert_contains(&text, &old_block);
        assert_eq!(text.matches(&format!("comparer = {REVISION}\n")).count(), 1);
    }
}

#[test]
fn a_renewed_known_bug_is_not_reported_as_fixed() {
    let project = printing(&[("a", "costs 5", "costs 6")]);
    decide_as_released(&project, "known");
    edit(&project, &fingerprints(&project)[0], STALE);
    done(&project, &["verdict", "known", "a"]);
    assert_eq!(project.run("all")["fixed"], json!([]));
}

#[test]
fn a_test_that_no_longer_differs_needs_no_renewal() {
    let project = with_stale_verdict();
    project.write("new/a", "costs 5\n");
    assert_eq!(renewals(&project), json!([]));
}

#[test]
fn a_verdict_on_part_of_a_signature_needs_renewal() {
    let project = printing(&[("a", "costs 5\nok\ncosts 5", "costs 6\nok\ncosts 6")]);
    decide_as_released(&project, "intended");
    edit(&project, &format!("\"{}\", ", fingerprints(&project)[0]), "");
    assert_eq!(renewals(&project)[0]["tests"], json!(["a.gr"]));
}

#[test]
fn a_verdict_of_this_comparer_or_a_later_one_is_never_listed() {
    for revision in [REVISION, REVISION + 1] {
        let project = with_stale_verdict();
        edit(&project, "is = ", &format!("comparer = {revision}\nis = "));
        assert_eq!(renewals(&project), json!([]));
        done(&project, &["diff", "b"]);
    }
}

#[test]
fn a_verdict_that_matches_in_reverse_or_in_another_pair_is_not_listed() {
    let project = printing(&[("a", "costs 5", "costs 6")]);
    decide_as_released(&project, "known");
    let (run, _) = project.json(&["run", "all", "--versions", "new,old"]);
    assert_eq!(run["pairs"][0]["renewals"], json!([]));

    project.script("next/repl", &project.read("new/repl"));
    project.write("next/lib.sh", project.read("new/lib.sh")).write("next/a", "costs 7\n");
    project.configure("[[version]]\nname = 'next'\npath = 'next'");
    let (run, code) = project.json(&["run", "all", "--versions", "old,new,next"]);
    assert_eq!(code, 1);
    assert_eq!(run["pairs"][1]["renewals"], json!([]));
}

#[test]
fn a_renewed_verdict_keeps_its_note_and_a_regression_is_not_overruled_for_needing_renewal() {
    let project = printing(&[("a", "costs 5", "costs 6")]);
    decide_as_released(&project, "regression");
    edit(&project, &fingerprints(&project)[0], STALE);
    assert_contains(&done(&project, &["verdict", "known", "*"]), "Left the regression of 1 test alone");
    done(&project, &["verdict", "known", "a"]);
    assert_eq!(project.run("all")["groups"][0]["notes"], json!(["dearer <ships>"]));
}
