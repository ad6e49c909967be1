//! No password reaches a screen, a report, an export or the verdicts, and each is still compared.

use std::process::Command;

use crate::project::{Output, Project, assert_contains};

const LOGIN: &str = "login = [{ expect = 'password: $', send = '{password}' }]";

#[test]
fn a_password_of_1_is_hidden_where_it_is_sent_and_every_other_1_is_compared() {
    let project = Project::shell("printf 'password: '; read -r _; says=1", "printf 'password: '; read -r _; says=2");
    project.configure(&format!("{LOGIN}\n[[user]]\nname = 'u'\npassword = '1'")).grain("g", "echo $says\n");
    assert_contains(&project.expect("g", "differs"), "-1\n    2 +2");
    assert_contains(&project.transcript("g"), "password: ‹password›\n> echo");
}

#[test]
fn a_password_from_the_environment_is_stored_nowhere() {
    const SECRET: &str = "correct-horse";
    let asks = "printf 'password: '; read -r heard";
    let project = Project::shell(asks, &format!("{asks}; echo you said $heard"));
    project
        .configure(&format!("{LOGIN}\n[[user]]\nname = 'u'\npassword_env = 'TOY_PASSWORD'"))
        .grain("g", "echo $heard\n");
    assert_contains(&project.gristmill(&["run", "g"]).stderr, "$TOY_PASSWORD, which is not set");

    let output = Output::of(project.command(&["run", "g"]).env("TOY_PASSWORD", SECRET));
    assert_eq!(output.code, 1);
    assert_contains(&project.transcript("g"), "you said {password}");
    let store = gristmill::store::Store::open(&project.path(".gristmill")).unwrap();
    let blobs = store.blobs_needed_by(&store.runs().unwrap()).unwrap();
    let stored = blobs.iter().map(|hash| store.read_blob(hash).unwrap().to_vec());
    for bytes in stored.chain([std::fs::read(project.path(".gristmill/store.db")).unwrap(), output.stdout.into()]) {
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET));
    }
}

/// A command whose grain gives it the password of `bob` as `$1`. `ann` has one too.
fn tool_with_password(password: &str, script: &str) -> Project {
    let project = Project::tool(script);
    project.grain("g", "tool \"$password\"\n");
    project.configure(&format!("[[user]]\nname = 'bob'\npassword = '{password}'"));
    project.configure("[[user]]\nname = 'ann'\npassword = 'staple'");
    project
}

/// All that a tester can get to see of the latest run, or pass on.
fn everything_shown(project: &Project) -> String {
    let mut shown = String::new();
    let commands: [&[&str]; 8] = [
        &["diff"],
        &["diff", "--show", "raw"],
        &["diff", "--show", "transcript"],
        &["groups"],
        &["report", "--format", "json"],
        &["report", "--format", "html"],
        &["verdict", "known", "*"],
        &["export", "run.export"],
    ];
    for command in commands {
        let output = Output::of(project.command(command).current_dir(project.root()));
        shown += &(output.stdout + &output.stderr);
    }
    shown += &std::fs::read_to_string(project.path("verdicts.toml")).unwrap_or_default();
    let export = zstd::decode_all(std::fs::File::open(project.path("run.export")).unwrap()).unwrap();
    shown + &String::from_utf8_lossy(&export)
}

#[test]
fn a_password_is_hidden_wherever_the_subject_puts_it() {
    let script = r#"echo "$V:$1"; echo "$1 $V" >&2; echo "$V=$1" | tee text ~/home "$TMPDIR/temporary" ../beside >viewed
        printf '\0%s%s' $V "$1" >binary; mkdir "$1"; echo $V >"$1/$1.txt"; ln -s "$V/$1" link; echo staple"#;
    for password in ["correct-horse", "zq7x"] {
        let project = tool_with_password(password, script);
        project.configure("[[view]]\nfiles = ['viewed', '*.txt']\ncommand = 'cat {file}; ls'");
        let diff = project.expect("g", "differs");
        assert_contains(&diff, "data: {password}/{password}.txt");
        assert_contains(&diff, "+new={password}");
        let shown = everything_shown(&project);
        let in_hex = password.bytes().take(3).map(|byte| format!("{byte:02x} ")).collect::<String>();
        for secret in [password, "staple", &in_hex] {
            assert!(!shown.contains(secret), "{secret} is in:\n{shown}");
        }
    }
}

#[test]
fn another_password_or_none_or_the_stand_in_itself_differs() {
    for other in ["staple", "", "{password}"] {
        for place in ["", ">file"] {
            let script = format!(r#"[ $V = new ] && set -- '{other}'; echo "password: $1" {place}"#);
            let diff = tool_with_password("1", &script).expect("g", "differs");
            assert_contains(&diff, "-password: {password}\n");
        }
    }
}

#[test]
fn rules_apply_to_what_the_subject_wrote() {
    let masked = tool_with_password("redis", "echo \"redis version $V\" | tee redis.log; echo $0");
    masked
        .configure("[[mask]]\npattern = 'redis version \\w+'\nfiles = ['redis.*']\ngrains = ['*']")
        .expect("g", "same");
    // The password is a part of one version's path.
    tool_with_password("new", "echo $0; printf '\\0%s' $0 >binary").expect("g", "same");
    let close = tool_with_password("100", "[ $V = old ] && echo 100 || echo 100.01");
    close.configure("[[tolerance]]\nabsolute = 0.1").expect("g", "same");
    let offsets = tool_with_password("bob", r#"printf '\0bob%s' $V >binary"#);
    offsets.configure("[[mask]]\nfiles = ['binary']\nbytes = [4, 7]").expect("g", "same");
}

#[test]
fn sessions_and_views_get_their_files_with_the_passwords_in_them() {
    let script = r#"for file in fixed.zq7x prepared ~/prepared; do [ "$(cat $file)" = "$1 {password}" ] || exit 1; done
        [ "$(cat where)" = "$PWD $1" ] && echo "all there"; echo "$1 $V" >zq7x.dat"#;
    let project = tool_with_password("zq7x", script);
    project.write("fixture/fixed.zq7x", "zq7x {password}\n").configure("[data]\nfixture = 'fixture'");
    project.configure("[prepare]\ncommands = ['cat fixed.* | tee prepared ~/prepared; echo {data} {password} >where']");
    project.configure("[[view]]\nfiles = ['zq7x.*']\ncommand = 'wc -c <{file}'").expect("g", "same");
    assert_contains(&project.transcript("g"), "all there");
    assert!(!everything_shown(&project).contains("zq7x"));
}

#[test]
fn a_database_that_holds_a_password_shows_as_rows_also_to_someone_who_lacks_it() {
    let project = Project::tool(r#"cp "$(dirname "$0")/users.db" ."#);
    project.grain("g", "tool\n").configure("[[user]]\nname = 'bob'\npassword_env = 'TOY_PASSWORD'");
    for version in ["old", "new"] {
        let database = rusqlite::Connection::open(project.path(&format!("{version}/users.db"))).unwrap();
        let rows = format!("CREATE TABLE users AS SELECT '{version}' a, 'h0rse9' b, CAST('h0rse9' AS BLOB) c");
        database.execute_batch(&rows).unwrap();
    }
    let knowing = |command: &mut Command| Output::of(command.env("TOY_PASSWORD", "h0rse9"));
    assert_eq!(knowing(&mut project.command(&["run", "g"])).code, 1);
    let diff = knowing(&mut project.command(&["diff"])).stdout;
    assert_contains(&diff, r#""{password}""#);
    assert_contains(&diff, "{password, in hex}");
    assert_contains(&project.gristmill(&["diff"]).stdout, r#""******""#);
    assert!(!everything_shown(&project).contains("h0rse9"));
}

#[test]
fn a_failure_to_start_or_to_answer_tells_no_part_of_a_password() {
    let user = "[[user]]\nname = 'u'\npassword = 'zq7xzq7xzq'";
    let long_line = "printf '%0235d zq7xzq7xzq and more\\n' 0";
    let asking = Project::shell("", "");
    asking.grain("g", "printf 'for zq7xzq7xzq: '; read -r _\n").configure("timeout = '300ms'");
    let failing = Project::shell(&format!("{long_line}; exit 1"), "");
    let preparing = Project::shell("", "");
    preparing
        .script("fail", &format!("#!/bin/sh\n{long_line}; exit 1"))
        .configure("[prepare]\ncommands = ['{workspace}/fail']");
    for project in [&failing, &preparing] {
        project.grain("g", ":\n");
    }
    for project in [asking, failing, preparing] {
        let output = project.configure(user).gristmill(&["run", "g"]);
        assert_eq!(output.code, 2);
        let shown = output.stdout + &output.stderr + &everything_shown(&project);
        assert!(!shown.contains("zq7") && !shown.contains("xzq"), "{shown}");
    }
}

#[test]
fn a_password_in_a_gzip_file_is_hidden_also_from_someone_who_lacks_it() {
    let project = tool_with_password("Zebra-horse9", "[ $V = new ] && word=$1; echo key $word | gzip >f.gz");
    assert_contains(&project.expect("g", "differs"), "+key {password}\n");
    let export = project.path("run.export");
    project.gristmill(&["export", export.to_str().unwrap()]);
    let other = Project::empty();
    other.gristmill(&["import", export.to_str().unwrap()]);
    assert_contains(&other.gristmill(&["diff"]).stdout, "+key {password}\n");
}
