//! Edits, from planning to undoing, on real files.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroUsize;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::edit_journal::Journal;
use super::{Composition, Edit, EditLock, Grouping, Kind, Stamp, Way, Workspace, save};
use crate::model::{Pair, Side, limits};

const CONFIG: &str = "[[version]]\r\nname = 'a'\r\npath = '.'\r\n[client]\r\ncommand = 'sh'\r\nprompt = '> '\r\n";

/// The bytes and the mode of each file.
type Contents = BTreeMap<PathBuf, (Vec<u8>, u32)>;

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let grains = ["a/one", "a/two", "b/three"].map(|name| format!("universe/grains/{name}.gr"));
        for file in &grains {
            folder.write(file, "send\n");
        }
        [("gristmill.toml", CONFIG)].iter().chain(files).for_each(|(file, text)| folder.write(file, text));
        folder
    }

    fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        save(&self.0.path().canonicalize().unwrap(), Path::new(file), text).unwrap();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).unwrap()
    }

    fn load(&self) -> Workspace {
        Workspace::load(self.0.path()).unwrap()
    }

    fn contents(&self) -> Contents {
        let entries = walkdir::WalkDir::new(self.0.path()).into_iter();
        let entries = entries.filter_entry(|entry| entry.file_name() != super::STATE_FOLDER).map(Result::unwrap);
        let state = |path: &Path| (fs::read(path).unwrap(), path.metadata().unwrap().permissions().mode());
        entries.filter(|entry| entry.file_type().is_file()).map(|it| (it.path().to_owned(), state(it.path()))).collect()
    }

    /// Applies an edit, and checks on the way that undoing it restores every byte.
    fn edit(&self, plan: impl FnOnce(&Workspace) -> crate::model::Result<Edit>) -> Edit {
        let (workspace, before) = (self.load(), self.contents());
        let edit = plan(&workspace).unwrap();
        assert_eq!(self.contents(), before, "planning wrote");
        edit.apply(&workspace).and_then(|()| edit.reversed().apply(&workspace)).unwrap();
        assert_eq!(self.contents(), before, "undoing left a trace");
        edit.apply(&workspace).unwrap();
        edit
    }

    fn rename(&self, kind: Kind, moves: &[(&str, &str)]) -> Edit {
        let moves: Vec<_> = moves.iter().map(|(old, new)| (kind, old.to_string(), new.to_string())).collect();
        let edit = self.edit(|workspace| Edit::rename(workspace, &moves));
        assert_eq!(self.load().problems(), []);
        edit
    }
}

#[test]
fn a_rename_changes_only_the_name_in_each_reference() {
    let test = "\u{feff}# a/one.gr first\r\n  a/one.gr\tbob pw # why\r\na/two.gr\r\n\r\ngrains/a/one";
    let folder = Folder::with(&[("universe/t.ts", test), ("suites/s", "a/one # quick\nt.ts\n")]);
    let edit = folder.rename(Kind::Grain, &[("a/one.gr", "c/new name")]);
    assert_eq!(edit.summary, "Renamed a/one.gr to c/new name.gr, and updated 2 files");
    let renamed = "\u{feff}# a/one.gr first\r\n  \"c/new name.gr\"\tbob pw # why\r\na/two.gr\r\n\r\n\"c/new name.gr\"";
    assert_eq!(folder.read("universe/t.ts"), renamed);
    assert_eq!(folder.read("suites/s"), "\"c/new name.gr\" # quick\nt.ts\n");
}

#[test]
fn a_suite_keeps_what_leaves_its_glob() {
    let folder = Folder::with(&[("suites/s.suite", "a/*\nb # last\n"), ("suites/wide.suite", "*.gr\n")]);
    folder.rename(Kind::Grain, &[("a/one.gr", "c/one"), ("b/three.gr", "c/3")]);
    assert_eq!(folder.read("suites/s.suite"), "a/*\nc/one.gr\nc/3.gr # last\n");
    assert_eq!(folder.read("suites/wide.suite"), "*.gr\n");
}

#[test]
fn a_glob_follows_its_folder() {
    let folder = Folder::with(&[("suites/s.suite", "a/*\na\n")]);
    folder.rename(Kind::Grain, &[("a/one.gr", "x/y/one"), ("a/two.gr", "x/y/two")]);
    assert_eq!(folder.read("suites/s.suite"), "x/y/*\nx/y\n");
    assert!(!folder.0.path().join("universe/grains/a").exists());
}

#[test]
fn prepare_test_follows_a_rename() {
    let config = |name| format!("{CONFIG}[prepare]\r\ntest  = {name}   # the world\r\n");
    let folder = Folder::with(&[("universe/t.ts", "a/one.gr\n"), ("gristmill.toml", &config("'t'"))]);
    assert_eq!(folder.load().broken_by_deleting(&[(Kind::Test, "t.ts".into())]), ["gristmill.toml"]);
    folder.rename(Kind::Test, &[("t.ts", "setup/world")]);
    assert_eq!(folder.read("gristmill.toml"), config("\"setup/world.ts\""));
}

#[test]
fn a_composed_suite_can_still_be_replaced_after_a_rename() {
    let folder = Folder::with(&[]);
    let compose = |size| {
        let size = NonZeroUsize::new(size).unwrap();
        folder.edit(|it| Composition::new(it, "coarse", "all", size, Grouping::InOrder)?.edit(it));
    };
    compose(1);
    folder.rename(Kind::Grain, &[("a/one.gr", "one")]);
    compose(3);
    assert_eq!(folder.load().universe.tests.keys().collect::<Vec<_>>(), ["coarse/001.ts"]);
}

#[test]
fn a_split_lists_grains_and_keeps_users() {
    let folder = Folder::with(&[("universe/t.ts", "a/one.gr\na/two.gr bob pw\na/one.gr\n")]);
    folder.edit(|workspace| Composition::split(workspace, "fine", "t.ts")?.edit(workspace));
    assert_eq!(folder.load().test_names("fine").unwrap(), ["a/one.gr", "fine/002.ts"]);
    assert!(folder.read("universe/fine/002.ts").ends_with("\na/two.gr bob pw\n"));
}

#[test]
fn tags_change_and_the_rest_of_a_grain_does_not() {
    let folder = Folder::with(&[("universe/grains/t.gr", "x\r\n#@ tags: old, kept\r\n#@ tags: old\r\n\r\n")]);
    folder.write("universe/grains/u.gr", "\u{feff}y\r\n");
    folder.edit(|workspace| Edit::tag(workspace, &["t.gr", "u.gr"], &["new".into()], &["old".into()]));
    assert_eq!(folder.read("universe/grains/t.gr"), "x\r\n#@ tags: kept new\r\n\r\n");
    assert_eq!(folder.read("universe/grains/u.gr"), "\u{feff}#@ tags: new\r\ny\r\n");
}

#[test]
fn deleting_tidies_suites_and_can_bring_back_any_bytes() {
    let folder = Folder::with(&[("suites/s.suite", "# mine\na/*\nb/*\n")]);
    folder.write("universe/grains/b/three.gr", b"\xff\xfe");
    fs::set_permissions(folder.0.path().join("universe/grains/b/three.gr"), fs::Permissions::from_mode(0o600)).unwrap();
    let doomed = ["a/one.gr", "b/three.gr"].map(|name| (Kind::Grain, name.to_owned()));
    folder.edit(|workspace| Edit::delete(workspace, &doomed));
    assert_eq!(folder.read("suites/s.suite"), "# mine\na/*\n");
    assert_eq!(folder.load().universe.grains.keys().collect::<Vec<_>>(), ["a/two.gr"]);
}

#[test]
fn a_change_from_outside_is_never_overwritten() {
    let folder = Folder::with(&[("universe/t.ts", "a/one.gr\n")]);
    let (workspace, moves) = (folder.load(), [(Kind::Grain, "a/one.gr".to_owned(), "uno".to_owned())]);
    let planned = Edit::rename(&workspace, &moves).unwrap();
    folder.write("universe/t.ts", "a/one.gr # mine\n");
    let before = folder.contents();
    for refused in [planned.apply(&workspace), Edit::rename(&workspace, &moves).map(drop)] {
        assert!(refused.unwrap_err().to_string().starts_with("universe/t.ts was changed outside"));
    }
    assert_eq!(folder.contents(), before);

    let applied = folder.edit(|workspace| Edit::rename(workspace, &moves));
    folder.write("universe/grains/uno.gr", "better\n");
    let before = folder.contents();
    assert!(applied.reversed().apply(&workspace).unwrap_err().to_string().contains("uno.gr was changed outside"));
    assert_eq!(folder.contents(), before);
}

#[test]
fn an_edit_that_fails_half_way_is_taken_back() {
    let folder = Folder::with(&[]);
    let (workspace, before) = (folder.load(), folder.contents());
    // The second needs the first to be a folder.
    let moves = [("a/one.gr", "x.gr"), ("a/two.gr", "x.gr/y")].map(|(old, new)| (Kind::Grain, old.into(), new.into()));
    Edit::rename(&workspace, &moves).unwrap().apply(&workspace).unwrap_err();
    assert_eq!(folder.contents(), before);
}

#[test]
fn a_bad_or_taken_name_is_refused() {
    let workspace = Folder::with(&[]).load();
    for name in ["", "a/one", "../x", "/x", "a//b", ".hidden", "a\nb", "x/"] {
        assert!(Edit::create(&workspace, Kind::Grain, name, "x\n").is_err(), "{name:?}");
    }
    assert!(Edit::create(&workspace, Kind::Suite, "all", "").is_err());
}

#[test]
fn deleting_a_link_never_deletes_its_target() {
    let folder = Folder::with(&[]);
    std::os::unix::fs::symlink("a/one.gr", folder.0.path().join("universe/grains/link.gr")).unwrap();
    let refused = Edit::delete(&folder.load(), &[(Kind::Grain, "link.gr".into())]).unwrap_err();
    assert!(refused.to_string().contains("is a link"));
}

#[test]
fn what_is_contaminated_follows_a_rename() {
    let test = "#@ contaminates:  a/*\r\n#@ resource: a/one.gr\r\na/one.gr\r\n";
    let folder = Folder::with(&[("universe/t.ts", test), ("universe/grains/g.gr", "#@ contaminates: t\na/one.gr\n")]);
    folder.rename(Kind::Grain, &[("a/one.gr", "c/uno")]);
    let followed = "#@ contaminates:  a/*\r\n#@ contaminates:  c/uno.gr\r\n#@ resource: a/one.gr\r\nc/uno.gr\r\n";
    assert_eq!(folder.read("universe/t.ts"), followed);
    folder.rename(Kind::Test, &[("t.ts", "u")]);
    assert_eq!(folder.read("universe/grains/g.gr"), "#@ contaminates: u.ts\na/one.gr\n");
}

#[test]
fn the_scope_of_a_rule_keeps_its_grains() {
    let config = |[mask, unordered, tolerance]: [&str; 3]| {
        format!(
            "tolerance = [{{ absolute = 1, grains = {tolerance} }}]\n{CONFIG}[[mask]]\npattern = 'x'\ngrains = {mask} # why\n\
             files = ['a']\n[[unordered]]\ngrains = {unordered}\n"
        )
    };
    let folder = Folder::with(&[("gristmill.toml", &config(["'a'", "['b/*', '*.gr']", "['one.gr']"]))]);
    folder.rename(Kind::Grain, &[("a/one.gr", "[1]"), ("b/three.gr", "c/three")]);
    let one = r#""/[[]1[]].gr""#;
    let [mask, tolerance] = [format!(r#"["a", {one}]"#), format!("[{one}]")];
    assert_eq!(folder.read("gristmill.toml"), config([&mask, r#"["c/*", '*.gr']"#, &tolerance]));
    assert!(folder.load().config.rules.masks[0].scope.grains.matches("[1].gr"));
}

#[test]
fn specs_and_studies_follow_a_rename() {
    let spec =
        |name| format!("#@ check: {name}\nkind:\n  a/one.gr.  #@ text: a/one.gr\n  ready. #@ setup:  {name} bob\n");
    let study = "suites = ['s', 'a/*', 'a/one', 'all'] # these\n";
    let folder =
        Folder::with(&[("specs/s.tsl", &spec("a/one.gr")), ("studies/s.toml", study), ("suites/s.suite", "b\n")]);
    folder.write("specs/t.spec", spec("a/one.gr"));
    folder.rename(Kind::Grain, &[("a/one.gr", "uno")]);
    folder.rename(Kind::Suite, &[("s", "quick")]);
    assert_eq!(folder.read("specs/s.tsl"), spec("uno.gr"));
    assert_eq!(folder.read("specs/t.spec"), spec("uno.gr"));
    assert_eq!(folder.read("studies/s.toml"), "suites = [\"quick\", 'a/*', \"uno.gr\", 'all'] # these\n");
}

#[test]
fn verdicts_follow_a_rename_with_their_comments() {
    let line = |test: &str| format!("tests.\"{test}\" = [\"0123456789abcdef\"]");
    let verdicts = |first: &str, second: &str| format!("[verdict.a]\nis = \"known\"\n{first}\n{second}\n");
    let [old, new] = ["a/one.gr", "z.gr"].map(|name| format!("# why\n{} # so", line(&format!("{name} @0123abcd"))));
    let folder = Folder::with(&[("verdicts.toml", &verdicts(&old, &line("a/two.gr")))]);
    folder.rename(Kind::Grain, &[("a/one.gr", "z")]);
    assert_eq!(folder.read("verdicts.toml"), verdicts(&line("a/two.gr"), &new));

    folder.write("verdicts.toml", "<<<<<<< ours\n");
    let refused = Edit::rename(&folder.load(), &[(Kind::Grain, "z.gr".into(), "y".into())]).unwrap_err();
    assert!(refused.to_string().starts_with("verdicts.toml:1"), "{refused}");
}

#[test]
fn composed_tests_keep_out_of_the_conflicts_of_those_they_came_from() {
    let folder = Folder::with(&[
        ("universe/t.ts", "#@ resource: db\na/one.gr\n"),
        ("universe/victim.ts", "a/two.gr\n"),
        ("universe/grains/rude.gr", "#@ contaminates: victim.ts\nsend\n"),
        ("suites/s.suite", "t.ts\nvictim.ts\nb\n"),
    ]);
    let body = |file: &str| folder.read(file).split_once('\n').unwrap().1.to_owned();
    folder.edit(|it| Composition::new(it, "two", "s", NonZeroUsize::new(2).unwrap(), Grouping::InOrder)?.edit(it));
    assert_eq!(body("universe/two/001.ts"), "#@ contaminates: rude.gr\n#@ resource: db\na/one.gr\na/two.gr\n");
    assert_eq!(body("universe/two/002.ts"), "b/three.gr\n");
    folder.edit(|it| Composition::split(it, "fine", "t.ts")?.edit(it));
    assert_eq!(body("universe/fine/001.ts"), "#@ resource: db\na/one.gr\n");
}

#[test]
fn only_changed_files_are_read_again_unless_a_folder_or_a_link_is_involved() {
    let folder = Folder::with(&[("universe/t.ts", "a/one.gr\n")]);
    let before = folder.load();
    let after = |workspace: &Workspace, changed: &[&str]| {
        workspace.after_changes(&changed.iter().map(|file| workspace.root.join("universe").join(file)).collect())
    };
    for file in ["grains/a/one.gr", "grains/a/two.gr", "grains/new.gr", "grains/new.gr~"] {
        folder.write(&format!("universe/{file}"), "changed\n");
    }
    fs::remove_file(before.root.join("universe/t.ts")).unwrap();
    let universe = after(&before, &["grains/a/one.gr", "grains/new.gr", "grains/new.gr~", "t.ts"]).unwrap().universe;
    let texts: Vec<_> = universe.grains.values().map(|grain| grain.text.trim()).collect();
    assert_eq!((texts, universe.tests.len()), (vec!["changed", "send", "send", "changed"], 0));

    fs::remove_dir_all(before.root.join("universe/grains/b")).unwrap();
    assert!(["grains/a", "grains/b", "grains"].iter().all(|folder| after(&before, &[folder]).is_none()));
    std::os::unix::fs::symlink("a/one.gr", before.root.join("universe/grains/link.gr")).unwrap();
    assert!(after(&before, &["grains/link.gr"]).is_none() && after(&folder.load(), &["grains/a/one.gr"]).is_none());
}

#[test]
fn an_adopted_rule_joins_those_that_are_there_however_they_are_written() {
    for written in [
        "# why\r\nmask = { pattern = 'old' } # so\r\n",
        "# why\r\nmask = [\r\n  { pattern = 'old' }, # so\r\n]\r\n",
        "# why\r\n[mask]\r\npattern = 'old' # so\r\n",
        "# why\r\n[[mask]]\r\npattern = 'old' # so\r\n",
    ] {
        let folder = Folder::with(&[("gristmill.toml", &format!("\u{feff}{written}{CONFIG}"))]);
        folder.edit(|workspace| Edit::adopt_rules(workspace, "[[mask]]\npattern = 'new'\n"));
        let (workspace, text) = (folder.load(), folder.read("gristmill.toml"));
        let labels: Vec<_> = workspace.config.rules.masks.iter().map(|mask| mask.label.as_str()).collect();
        assert_eq!((labels, workspace.problems()), (vec!["old", "new"], vec![]), "{text}");
        assert!(text.starts_with("\u{feff}# why\r\n") && text.contains("# so\r\n"), "{text:?}");
        assert_eq!(text.matches('\n').count(), text.matches("\r\n").count(), "{text:?}");
    }
}

#[test]
fn a_prompt_and_a_followup_are_added_where_they_are_read_from() {
    let config = |prompt: &str, followups: &str| {
        format!(
            "version = [{{ name = 'a', path = '.', prompt = {prompt} }}]\r\n\
             [client]\r\ncommand = 'sh'\r\nprompt = '> '\r\nfollowups = {followups} # why\r\n"
        )
    };
    let folder = Folder::with(&[("gristmill.toml", &config("'a> '", "'more'"))]);
    folder.edit(|workspace| Edit::add_prompt(workspace, "a", "b> "));
    folder.edit(|workspace| Edit::add_followup(workspace, "sure"));
    assert_eq!(folder.read("gristmill.toml"), config(r#""a> |b> ""#, r#"['more', "sure"]"#));
}

#[test]
fn a_command_of_several_lines_is_the_same_with_crlf() {
    let config = format!("{CONFIG}[build]\r\ncommand = \"\"\"\r\n./configure\r\nmake\r\n\"\"\"\r\n");
    let workspace = Folder::with(&[("gristmill.toml", &config)]).load();
    assert_eq!(workspace.config.build.command.unwrap().source, "./configure\nmake\n");
}

#[test]
fn line_ends_alone_are_no_edit_to_a_stamped_file() {
    let text = Stamp::GeneratedGrain.on("buy\n12\n");
    let saved = [text.replace('\n', "\r\n"), text.trim_end().to_owned(), format!("{text}\n"), text.replace("12", "1")];
    assert_eq!(saved.map(|text| Stamp::GeneratedGrain.is_intact(&text)), [true, true, false, false]);
}

#[test]
fn verdicts_keep_their_line_ends_and_stay_readable_when_written_inline() {
    let block = |test: &str| format!("{{ is = 'known', tests = {{ '{test}' = ['0123456789abcdef'] }} }}");
    let text = format!("# ours\r\n\r\n[verdict]\r\na = {}\r\nb = {}\r\n", block("a/one.gr"), block("a/two.gr"));
    let folder = Folder::with(&[("verdicts.toml", &text)]);
    folder.rename(Kind::Grain, &[("a/one.gr", "z")]);
    let (verdicts, text) = (folder.load().verdicts().unwrap(), folder.read("verdicts.toml"));
    assert_eq!(["a/one.gr", "a/two.gr", "z.gr"].map(|test| verdicts.about(test).count()), [0, 1, 1]);
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count(), "{text:?}");
}

#[test]
fn composing_again_leaves_a_test_that_was_given_a_name() {
    let folder = Folder::with(&[]);
    let compose = |size| {
        let size = NonZeroUsize::new(size).unwrap();
        folder.edit(|it| Composition::new(it, "coarse", "all", size, Grouping::InOrder)?.edit(it));
    };
    compose(1);
    folder.rename(Kind::Test, &[("coarse/002.ts", "coarse/crashes")]);
    compose(3);
    assert_eq!(folder.load().universe.tests.keys().collect::<Vec<_>>(), ["coarse/001.ts", "coarse/crashes.ts"]);
}

#[test]
fn of_two_files_for_one_suite_the_one_with_the_extension_counts() {
    for files in [[("suites/s", "a\n"), ("suites/s.suite", "b\n")], [("suites/s.suite", "b\n"), ("suites/s", "a\n")]] {
        assert_eq!(Folder::with(&files).load().test_names("s").unwrap(), ["b/three.gr"]);
    }
}

#[test]
fn a_problem_never_shows_a_password() {
    for (user, excerpt) in [
        ("user = [{ nmae = 'a', password = 'secret' }]", "user = [{ nmae = 'a', password = …"),
        ("[[user]]\nname = 'a'\npassword 'secret'", "password = …"),
    ] {
        let workspace = Folder::with(&[("gristmill.toml", &format!("{user}\n{CONFIG}"))]).load();
        assert_eq!(workspace.config_problems[0].location.as_ref().unwrap().excerpt, excerpt);
    }
}

/// A folder in which a rename was cut off after the files that `done` picks, with its contents before and after.
fn interrupted_rename(done: impl Fn(usize) -> bool) -> (Folder, Pair<Contents>) {
    let folder = Folder::with(&[("universe/t.ts", "a/one.gr\nb/three.gr\n"), ("suites/s.suite", "a/one.gr\n")]);
    let workspace = folder.load();
    let edit = Edit::rename(&workspace, &[(Kind::Grain, "a/one.gr".to_owned(), "c/new".to_owned())]).unwrap();
    let old = folder.contents();
    edit.apply(&workspace).unwrap();
    let new = folder.contents();
    assert_eq!(edit.files().count(), 4);
    for (_, file) in edit.files().enumerate().filter(|(index, _)| !done(*index)) {
        match old.get(&folder.0.path().join(file)) {
            Some((bytes, _)) => folder.write(file.to_str().unwrap(), bytes),
            None => fs::remove_file(folder.0.path().join(file)).unwrap(),
        }
    }
    Journal::write(&workspace.root, &edit).unwrap();
    (folder, Pair { old, new })
}

#[test]
fn an_edit_can_be_finished_or_undone_wherever_it_was_interrupted() {
    for done in 0..16 {
        for (way, side) in [(Way::Finish, Side::New), (Way::Undo, Side::Old)] {
            let (folder, contents) = interrupted_rename(|index| done >> index & 1 == 1);
            assert!(folder.load().interrupted_edit().is_some());
            let recovery = EditLock::recovering(&folder.load(), way).unwrap().recovered.unwrap();
            assert!(recovery.left_alone.is_empty());
            assert_eq!(folder.contents(), contents[side]);
            assert_eq!(folder.load().interrupted_edit(), None);
        }
    }
}

#[test]
fn recovering_leaves_a_file_that_was_changed_by_hand_and_removes_nothing_that_it_may_need() {
    let (folder, _) = interrupted_rename(|_| false);
    folder.write("universe/t.ts", "a/one.gr\n");
    let recovery = EditLock::take(&folder.load()).unwrap().recovered.unwrap();
    assert_eq!(recovery.left_alone, ["universe/t.ts", "universe/grains/a/one.gr"].map(PathBuf::from));
    assert_eq!(folder.read("universe/t.ts"), "a/one.gr\n");
    assert_eq!(folder.load().problems(), []);
}

#[test]
fn a_damaged_journal_is_named() {
    let folder = Folder::with(&[(".gristmill/edit.journal", "\u{7f}")]);
    let trouble = folder.load().edit(|_| Ok(Edit::new(""))).unwrap_err();
    assert!(trouble.to_string().contains("edit.journal is damaged"), "{trouble}");
}

#[test]
fn a_journal_writes_nothing_into_a_repository_s_own_folder() {
    let folder = Folder::with(&[]);
    let workspace = folder.load();
    let mut edit = Edit::new("");
    edit.write(&workspace, Path::new(".git/config"), None, "text").unwrap();
    Journal::write(&workspace.root, &edit).unwrap();
    assert!(EditLock::take(&workspace).is_err());
    assert!(!workspace.root.join(".git").exists());
}

#[test]
fn no_edit_writes_a_file_that_is_too_large_to_read() {
    let padding = format!("#{}\n", "x".repeat(limits::WORKSPACE_FILE - 100));
    let text = format!("{padding}\n[verdict.a]\nis = 'known'\ntests.'a/one.gr' = ['0123456789abcdef']\n");
    let folder = Folder::with(&[("verdicts.toml", &text)]);
    let moves = [(Kind::Grain, "a/one.gr".to_owned(), "n".repeat(100))];
    let trouble = folder.load().edit(|it| Edit::rename(it, &moves)).unwrap_err();
    assert!(trouble.to_string().contains("verdicts.toml would be larger than the limit of 16 MiB"), "{trouble}");
    assert!(folder.read("verdicts.toml") == text);
}
