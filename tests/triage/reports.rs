use std::fs;

use crate::project::{Project, assert_contains};
use crate::{done, listed, printing, refused};

const HOSTILE: &str = "\x1b[31m</script><script>alert(1)</script> ]]> ``` &amp; \0";

/// One new difference, one intended, and one test that is the same.
fn judged() -> Project {
    let project = printing(&[("a", "plain", HOSTILE), ("b", "costs 5", "costs 6"), ("c", "x", "x")]);
    project.run("all");
    done(&project, &["verdict", "intended", "b", "--note", "<b>dear</b>", "--link", "javascript:alert(1)"]);
    project
}

#[test]
fn every_kind_of_report_counts_verdicts_and_keeps_text_as_text() {
    let project = judged();
    let [junit, markdown, html] = ["junit", "markdown", "html"].map(|format| {
        let (output, file) = (project.gristmill(&["report", "--format", format]), project.path(format));
        assert_eq!(output.code, 1, "{}", output.stderr);
        assert!(!output.stdout.contains(['\x1b', '\0']), "{format}");
        project.gristmill(&["report", &format!("--{format}"), file.to_str().unwrap()]);
        assert_eq!(project.read(format), output.stdout);
        output.stdout
    });
    let parsed = quick_junit::Report::deserialize_from_str(&junit).unwrap();
    assert_eq!((parsed.tests, parsed.failures, parsed.errors), (3, 1, 0));
    assert_contains(&junit, r#"<property name="intended" value="1"/>"#);
    assert_contains(&junit, "+␛[31m&lt;/script&gt;");
    assert_contains(&markdown, "1 same, 2 differs (1 new, 1 intended)");
    assert_contains(&markdown, "````diff\n@@ grain 1 of 1: a.gr, line 1 @@\n › show a\n-plain\n+␛[31m</script>");
    assert_contains(&html, "(1 new, 1 intended)");
    assert_contains(&html, "&lt;b&gt;dear");
    assert!(!html.contains("<script") && !html.contains("href=\"javascript") && !html.contains("src="));
    let (json, _) = project.json(&["report"]);
    assert_eq!(json["pairs"][0]["tests"][1]["differences"][0]["hunks"][0]["lines"][2], "+costs 6");
    refused(&project, &["runs", "--format", "html"], "only `report`");
}

#[test]
fn an_exported_run_opens_without_the_subject() {
    let library = |id, size| format!("go() {{ echo id {id}; echo size {size} > file; }}; touch \"$MARK\"");
    let (project, elsewhere) = (Project::shell(&library(1, 5), &library(2, 6)), Project::empty());
    let mark = elsewhere.path("ran");
    project
        .grain("g", "go\n")
        .configure(&format!("env = {{ MARK = '{}' }}\n[[mask]]\npattern = 'id \\d'", mark.display()));
    project.run("all");
    done(&project, &["verdict", "known", "g"]);
    let file = project.path("run.gristmill");
    done(&project, &["export", file.to_str().unwrap()]);
    fs::remove_file(&mark).unwrap();

    done(&elsewhere, &["import", file.to_str().unwrap()]);
    assert_eq!(done(&elsewhere, &["diff"]), done(&project, &["diff"]));
    assert_eq!(elsewhere.transcript("g"), project.transcript("g"));
    assert!(!mark.exists() && !elsewhere.read("gristmill.toml").contains("repl"));

    let other = Project::shell("", "");
    assert_contains(&done(&other, &["import", file.to_str().unwrap()]), "judged by other rules");
    assert_contains(&listed(&other.json(&["diff"]).0["pairs"][0])[0], "id 1 → 2");
}

#[test]
fn a_damaged_export_is_refused_and_leaves_nothing() {
    let (project, elsewhere) = (judged(), Project::empty());
    let file = project.path("run.gristmill");
    done(&project, &["export", file.to_str().unwrap()]);
    let packed = fs::read(&file).unwrap();
    let plain = zstd::decode_all(&packed[..]).unwrap();
    let repacked = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    let mut damaged = vec![Vec::new(), packed[..packed.len() - 1].to_vec(), repacked(&[&plain[..], b"x"].concat())];
    damaged.push(repacked(&[&plain[..16], &[0xff; 40]].concat()));
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..10 {
        let (mut flipped, at) = (plain.clone(), random.usize(16..plain.len()));
        flipped[at] ^= 1 << random.u8(..8);
        damaged.extend([repacked(&flipped), repacked(&plain[..at])]);
    }
    for bytes in damaged {
        fs::write(&file, bytes).unwrap();
        refused(&elsewhere, &["import", file.to_str().unwrap()], "damaged");
        assert_eq!(fs::read_dir(elsewhere.root()).unwrap().count(), 0);
    }
}
