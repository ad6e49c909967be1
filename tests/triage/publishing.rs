//! Release notes, the comment for a pull request, and what the HTML page and the terminal show of a diff.

use crate::project::{Project, assert_contains};
use crate::{done, printing, refused};

/// What `report` writes with this flag.
fn written(project: &Project, flag: &str) -> String {
    let output = project.gristmill(&["report", flag, project.path("out").to_str().unwrap()]);
    assert_contains(&output.stderr, "Wrote");
    project.read("out")
}

/// `markdown` without its code blocks and spans.
fn outside_code(markdown: &str) -> String {
    let backticks = |text: &str| text.len() - text.trim_start_matches('`').len();
    let mut outside = String::new();
    let mut open = None;
    let mut rest = markdown;
    while let Some(at) = rest.find('`') {
        let count = backticks(&rest[at..]);
        if open.is_none() {
            outside.push_str(&rest[..at]);
            open = Some(count);
        } else if open == Some(count) {
            open = None;
        }
        rest = &rest[at + count..];
    }
    assert_eq!(open, None, "{markdown}");
    outside + rest
}

#[test]
fn notes_have_a_line_for_each_cause_under_its_verdict() {
    let project =
        printing(&[("a", "rye costs 5", "rye costs 6"), ("b", "Error: shut", "Sorry: shut"), ("c", "x", "x")]);
    project.run("all");
    done(&project, &["verdict", "intended", "a", "--note", "Rye is dearer", "--link", "https://example.com/7"]);
    let notes = written(&project, "--notes");
    let lines: Vec<_> = notes.lines().filter(|line| !line.is_empty()).collect();
    assert_eq!(lines.len(), 6, "{notes}");
    assert_eq!([lines[1], lines[2], lines[4]], ["Drafted from 3 tests of `all`.", "## Changes", "## Not decided yet"]);
    assert_contains(
        lines[3],
        "`: Rye is dearer <https://example.com/7>. Example: `show a` gave `rye costs 5`, and now gives `rye costs 6` (1 test).",
    );
    assert_contains(lines[5], "`show b` gave `Error: shut`, and now gives `Sorry: shut`");
}

#[test]
fn a_comment_says_how_many_tests_ran_also_when_nothing_differs() {
    let project = printing(&[("a", "x", "x"), ("b", "y", "y")]);
    project.run("all");
    let comment = written(&project, "--comment");
    assert!(comment.starts_with("<!-- gristmill -->\n### ✓ Gristmill: nothing differs\n"), "{comment}");
    assert_contains(&comment, "**2 of 2 tests ran**.");
    assert_contains(&written(&project, "--notes"), "Nothing changed in 2 tests");

    project.grain("c", "exit 3\nshow a\n");
    project.run("all");
    let comment = written(&project, "--comment");
    assert_contains(&comment, "! Gristmill: 1 test ended in an error");
    assert_contains(
        &comment,
        "**2 of 3 tests ran**, 2 with the old version's session from the cache; 1 ended in an error.",
    );
    assert_contains(&comment, "- Error in `c.gr`");
}

#[test]
fn a_comment_fits_however_much_differs() {
    // Each test is a group, with a command of its own, long lines and a long note.
    let word = |number: usize| -> String { number.to_string().bytes().map(|digit| char::from(digit + 60)).collect() };
    let project = Project::shell("", "");
    let mut commands = String::new();
    for number in 0..150 {
        let name = word(number).repeat(3);
        commands.push_str(&format!("{name}() {{ seq -f \"{name}$V {} %g\" 30; }}\n", "日本語".repeat(60)));
        project.grain(&name, format!("{name}\n"));
    }
    for version in ["old", "new"] {
        project.write(&format!("{version}/lib.sh"), format!("V={version}\n{commands}"));
    }
    project.run("all");
    let note = "長".repeat(140);
    done(&project, &["verdict", "regression", "*", "--note", &note]);
    let comment = written(&project, "--comment");
    assert!(comment.len() <= 65_536, "{}", comment.len());
    assert_contains(&comment, "**150 of 150 tests ran**");
    assert_contains(&comment, "```diff");
    let groups = project.json(&["groups"]).0["groups"].as_array().map_or(0, Vec::len);
    let shown = comment.matches("\n✗ **").count();
    assert_contains(&outside_code(&comment), &format!("There is no room for {} more groups", groups - shown));
}

#[test]
fn what_a_subject_prints_stays_text_in_notes_and_comments() {
    let hostile = "@everyone ``` </details><img src=x> [a](https://example.com) #12\n```\n# @everyone";
    let project = printing(&[("a", "plain", hostile)]);
    project.run("all");
    done(&project, &["verdict", "known", "a", "--note", "ask @everyone <img src=x>", "--link", "javascript:alert(1)"]);
    for flag in ["--notes", "--comment"] {
        let markdown = written(&project, flag);
        assert_contains(&markdown, "@everyone ``` </details>");
        let outside = outside_code(&markdown);
        for markup in ["@", "<img", "https:", "#12", "javascript"] {
            assert!(!outside.contains(markup), "{markup} in\n{markdown}");
        }
        assert_eq!(outside.matches("<details>").count(), outside.matches("</details>").count());
    }
}

#[test]
fn notes_and_a_comment_need_a_file_each() {
    let project = printing(&[("a", "x", "y")]);
    project.run("all");
    let file = project.path("both.md");
    let file = file.to_str().unwrap();
    refused(&project, &["report", "--notes", file, "--comment", file], "two reports would be written");
    refused(&project, &["report", "--notes", project.path("gristmill.toml").to_str().unwrap()], "gristmill.toml");
}

#[test]
fn a_group_s_example_tells_its_own_lines_from_those_of_others() {
    let both = |refusal: &str, price: usize| format!("{refusal}: the mill is closed\nso\nrye costs {price}");
    let (old, new) = (both("Error", 5), both("Sorry", 6));
    let project = printing(&[("a", &old, &new), ("b", "Error: the mill is closed", "Sorry: the mill is closed")]);
    project.run("all");
    let comment = written(&project, "--comment");
    assert_contains(&comment, "+Sorry: the mill is closed ‹another group›\n so\n-rye costs 5\n+rye costs 6\n");
    let html = written(&project, "--html");
    assert_contains(
        &html,
        r#"<div class="line added other" data-number="2"><span class="text" data-sign="+"><mark class="other">Sorry"#,
    );
    assert_contains(
        &html,
        r#"<div class="line added" data-number="4"><span class="text" data-sign="+">rye costs <mark>6"#,
    );
}

#[test]
fn the_terminal_and_the_page_name_a_cell_and_a_colour() {
    let rows = |work: usize| format!("id name work\n{}9 rye {work}", "1 oats 1\n".repeat(9));
    let (old, new) = (rows(0), rows(100));
    let project = printing(&[("a", &old, &new), ("b", "\x1b[31mno\x1b[0m", "\x1b[32mno\x1b[0m")]);
    project.run("all");
    let printed = project.gristmill(&["diff"]).stdout;
    let html = written(&project, "--html");
    for text in ["id name work", "‹column work›", "‹colour of no: red → green›"] {
        assert_contains(&printed, text);
        assert_contains(&html, text);
    }
    assert_contains(&html, r#"<span style="--ink:#00cd00;">no</span>"#);
    assert_contains(&project.gristmill(&["diff", "b", "--show", "raw"]).stdout, "+␛[32mno");
}

#[test]
fn each_verdict_s_share_of_a_group_has_its_own_line_in_the_notes() {
    let project = printing(&["a", "b", "c", "d"].map(|name| (name, "rye costs 5", "rye costs 6")));
    project.run("all");
    done(&project, &["verdict", "intended", "a", "--note", "Dearer"]);
    done(&project, &["verdict", "intended", "b", "--note", "Taxed"]);
    done(&project, &["verdict", "known", "c", "--note", "Rounded"]);
    let notes = written(&project, "--notes");
    let lines: Vec<_> = notes.lines().filter(|line| !line.is_empty()).collect();
    assert_eq!([lines[2], lines[4], lines[6]], ["## Changes", "## Known bugs", "## Not decided yet"], "{notes}");
    assert_contains(lines[3], "`: Dearer. Taxed. Example: `show a`");
    assert_contains(lines[3], "(2 tests).");
    assert_contains(lines[5], "`: Rounded. Example: `show c`");
    assert_contains(lines[7], "`. Example: `show d`");
}

#[test]
fn a_change_in_the_middle_of_a_long_word_is_shown_everywhere() {
    let word = |middle: &str| format!("{0}{middle}{0}", "x".repeat(4000));
    let project = printing(&[("a", &word("Q"), &word("Z"))]);
    project.run("all");
    let reports = ["--comment", "--markdown", "--notes"].map(|flag| written(&project, flag));
    for text in reports.iter().chain([&project.gristmill(&["diff"]).stdout]) {
        assert_contains(text, "xxxQxxx");
        assert_contains(text, "xxxZxxx");
    }
}

#[test]
fn a_change_of_unicode_normalization_is_said_in_words() {
    let project = printing(&[("a", "caf\u{e9} 1", "cafe\u{301} 2"), ("b", "caf\u{e9}", "caf\u{e8}")]);
    project.run("all");
    let remark = "‹Unicode normalization of caf\u{e9}: composed → decomposed›";
    assert_contains(&project.gristmill(&["diff", "a"]).stdout, remark);
    assert!(!project.gristmill(&["diff", "b"]).stdout.contains("normalization"));
}
