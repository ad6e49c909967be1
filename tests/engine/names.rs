//! Names that differ only in Unicode normalization.

use crate::project::{Project, assert_contains, named};

const COMPOSED: &str = "caf\u{e9}";
const DECOMPOSED: &str = "cafe\u{301}";

#[test]
fn a_name_finds_its_file_in_either_form() {
    for [stored, typed] in [[DECOMPOSED, COMPOSED], [COMPOSED, DECOMPOSED]] {
        let project = Project::shell("says=old", "says=new");
        project.grain(&format!("{stored}/{stored}"), "echo $says\n");
        project.write("universe/t.ts", format!("{typed}/{typed}.gr\n"));
        project.write(&format!("suites/{stored}s.suite"), format!("{typed}/*\nt.ts\n"));
        let grain = format!("{COMPOSED}/{COMPOSED}.gr");
        assert_eq!(named(&project.run(&format!("{typed}s")), "differs"), [&grain, "t.ts"]);
        assert_contains(&project.expect(&format!("{typed}/{typed}"), "differs"), "+new");

        assert_eq!(project.gristmill(&["verdict", "known", &format!("{typed}/*")]).code, 0);
        project.write("verdicts.toml", project.read("verdicts.toml").replace(COMPOSED, DECOMPOSED));
        assert_eq!(project.gristmill(&["run", typed]).code, 0);
        assert_eq!(project.gristmill(&["mv", &format!("{typed}/{typed}"), "plain"]).code, 0);
        assert_eq!(project.read("universe/t.ts"), "plain.gr\n");
        assert_eq!(project.gristmill(&["run", "plain"]).code, 0);
    }
}

#[test]
fn a_rule_finds_its_grains_in_either_form() {
    let project = Project::shell("says=old", "says=new");
    project.configure(&format!("[[mask]]\npattern = 'old|new'\ngrains = ['{DECOMPOSED}.gr']"));
    project.grain(COMPOSED, "echo $says\n").expect(COMPOSED, "same");
}

#[test]
fn two_files_that_differ_only_so_are_named() {
    let project = Project::shell("", "");
    project.grain(COMPOSED, ":\n").grain(DECOMPOSED, ":\n").grain("other", ":\n");
    let output = project.gristmill(&["run", "all"]);
    assert_eq!(output.code, 2);
    assert_contains(&output.stderr, "differ only in how its accents are encoded");
    project.expect("other", "same");
}

#[test]
fn the_names_of_a_subjects_files_are_compared_byte_for_byte() {
    Project::doing(&format!("touch {COMPOSED}"), &format!("touch {DECOMPOSED}")).expect("g", "differs");
}
