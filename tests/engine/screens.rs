//! Full-screen programs: when a screen has settled, what of it counts, and masks on it.

use crate::project::{Project, assert_contains, named};

/// Runs grains, given by name and text, and checks which of them differ. The rest must be `same`.
#[track_caller]
fn expect_differing(project: &Project, grains: &[[&str; 2]], differing: &[&str]) {
    for [name, text] in grains {
        project.grain(name, format!("{text}\n"));
    }
    let pair = project.run("all");
    let differing: Vec<_> = differing.iter().map(|name| format!("{name}.gr")).collect();
    assert_eq!(named(&pair, "differs"), differing, "{pair:#}");
    assert_eq!(named(&pair, "same").len(), grains.len() - differing.len(), "{pair:#}");
}

#[test]
fn a_screen_counts_as_it_is_seen() {
    let project = Project::screen(
        r"draw() { case $key$V in
            aold) printf '\e[2J\e[Hone\e[2;1Htwo' ;; anew) printf '\e[2;1Hxxx\rtwo\e[Hone\e[2;4H' ;;
            bold) printf '\e[32mok' ;; bnew) printf '\e[31mok' ;;
            cnew) printf '\e[3;3H' ;;
            dnew) printf '\a' ;;
            enew) printf 'for one line' ;; f*) printf '\e[2J\e[H' ;;
        esac; }; each_key draw",
    );
    let grains =
        [["bell", "d"], ["colour", "b"], ["cursor", "c"], ["drawn", "a"], ["passing", "e\nf"], ["unseen", "ef"]];
    expect_differing(&project, &grains, &["bell", "colour", "cursor", "passing"]);
    assert_contains(&project.gristmill(&["diff", "colour"]).stdout, "green → red");
    let page = project.gristmill(&["report", "--format", "html"]).stdout;
    assert_contains(&page, "style=\"color:#cd0000;\">ok</mark>");
}

#[test]
fn work_that_a_key_sets_off_is_waited_for() {
    let project = Project::screen(
        r"draw() { case $key in
            a) sleep 0.03; printf $V ;;
            b) (sleep 0.15; printf $V) & ;;
            c) (for _ in {1..3000}; do :; done; printf $V) & ;;
            d) read -rt 0.15 -n1; printf $V ;;
            x) printf '\e[2J\e[H' ;;
        esac; }; each_key draw",
    );
    let grains = [["asleep", "a\nx"], ["child-asleep", "b\nx"], ["child-at-work", "c\nx"], ["timer-at-the-end", "d"]];
    expect_differing(&project, &grains, &["asleep", "child-asleep", "child-at-work", "timer-at-the-end"]);
}

#[test]
fn a_lone_escape_does_not_merge_with_the_next_key() {
    let project = Project::screen(
        r#"draw() { if [ "$key" != $'\e' ]; then printf "key-$key "
            elif read -rt 0.15 -n1 key; then printf "alt-$key "; else printf 'escape '; fi; }; each_key draw"#,
    );
    project.grain("g", "<Esc>x<M-y><Esc>\nz\n").expect("g.gr", "same");
    assert_contains(&project.transcript("g.gr"), "escape key-x alt-y escape key-z");
}

#[test]
fn keys_and_sizes_reach_the_program_as_a_terminal_sends_them() {
    let project = Project::screen(
        r#"printf '\e[?1h%s ' $TERM; draw() { if [ "$key" = s ]; then stty size; else printf '%q' "$key"; fi; }; each_key draw"#,
    );
    project.configure("size = '60x10'").grain("g", "s<Up><lt>\n#@ resize: 70x12\ns\n").expect("g.gr", "same");
    let transcript = project.transcript("g.gr");
    for wanted in ["xterm-256color 10 60", r"$'\E'OA\<", "12 70"] {
        assert_contains(&transcript, wanted);
    }
}

#[test]
fn a_program_that_never_rests_needs_updates_or_a_wait() {
    let looping = |begin: &str, end: &str| {
        Project::screen(&format!(
            r"shown=idle; while :; do read -t 0 && read -rn1 && shown=$V; printf '{begin}\e[2J\e[Hstate'; printf ' %s{end}' $shown; done"
        ))
    };
    let project = looping(r"\e[?2026h", r"\e[?2026l");
    project.grain("g", "x\n").gristmill(&["run", "g.gr", "--versions", "new"]);
    assert_contains(&project.transcript("g.gr"), "› x\nstate new\n");

    let project = Project::screen("read -rn1; printf 'begun in %s' $V; while :; do :; done");
    project.configure("timeout = '300ms'").grain("bare", "x\n").grain("waits", "#@ timeout: 30s\nx\n#@ wait: begun\n");
    let output = project.gristmill(&["run", "all", "--versions", "new"]).stdout;
    assert_contains(&output, "it does not come to rest; if it never does, follow the line with `#@ wait: REGEX`");
    assert_contains(&project.transcript("waits.gr"), "#@ wait: begun\nbegun in new\n");
}

#[test]
fn text_that_never_appears_is_no_pass() {
    let project = Project::screen("each_key true");
    project.configure("timeout = '200ms'").grain("late", "x\n#@ wait: done\n").grain("gone", "qx\n");
    let pair = project.run("all");
    assert_eq!(named(&pair, "error"), ["gone.gr", "late.gr"]);
    assert_contains(&pair.to_string(), "`done` did not appear on the screen");
}

#[test]
fn masks_keep_their_width_and_hide_no_more() {
    let project = Project::screen(
        r"draw() { case $key$V in
            aold) printf 'took 9 ms, fine' ;; anew) printf 'took 120 ms, fine' ;;
            bold) printf 'took 9 ms, fine' ;; bnew) printf 'took 120 ms,          fine' ;;
            c*) printf '\e[24;71H%s\e[H' $V ;;
            d*) printf '\e[24;69H%s\e[H' $V ;;
            enew) printf '\e]2;a title\a' ;;
        esac; }; each_key draw",
    );
    project.configure("[[mask]]\npattern = '\\d+ ms'\n[[mask]]\nrows = -1\ncolumns = [71, 80]");
    project.configure("[[mask]]\npattern = '^the window.*'\nname = ''");
    let grains = [["beside", "d"], ["inside", "c"], ["moved", "b"], ["title", "e"], ["wider", "a"]];
    expect_differing(&project, &grains, &["beside", "moved"]);
    assert_contains(&project.gristmill(&["diff", "moved"]).stdout, "took ░░░░, fine");
}

#[test]
fn noise_gets_a_rectangle_that_leaves_a_change_beside_it() {
    let project =
        Project::screen(r"printf 'seed: %s |\r\n' $SRANDOM; draw() { [ $key = v ] && printf $V; }; each_key draw");
    project.grain("quiet", "x\n").run("all");
    project.gristmill(&["noise", "--adopt"]);
    assert_contains(&project.read("gristmill.toml"), "[[mask]]\nrows = 1\ncolumns = [6, ");
    expect_differing(&project, &[["quiet", "x"], ["loud", "v"]], &["loud"]);
}

#[test]
fn the_release_in_a_title_bar_is_no_difference() {
    let project = Project::screen(
        r"[ $V = old ] && release=1.9 || release=1.10; printf 'show %-8s notes\r\n' $release
        draw() { [ $key = v ] && printf 'limit %s' $release; }; each_key draw",
    );
    expect_differing(&project, &[["elsewhere", "v"], ["title", "x"]], &["elsewhere"]);
    assert_eq!(project.gristmill(&["run", "title.gr"]).code, 0);
}

#[test]
fn a_password_on_a_screen_is_hidden_and_still_compared() {
    let project = Project::screen(r"draw() { [ $V = old ] && printf '*' || printf $key; }; each_key draw");
    project.configure("size = '8x4'\n[[user]]\nname = 'ann'\npassword = 'wonderland9'\ndefault = true");
    let shown = project.grain("g", "wonderland9\n").expect("g.gr", "differs");
    assert_contains(&shown, "row 1, column 1 shows {password}");
    assert!(!(shown + &project.transcript("g.gr")).contains("wonder"));
}

#[test]
fn a_test_goes_on_after_a_grain_that_quits_and_is_shrunk_to_its_cause() {
    let project = Project::screen(r"draw() { [ $key = v ] && printf $V; }; each_key draw");
    project.grain("leave", "x\nq\n").grain("which", "v\n").write("universe/day.ts", "leave.gr\nleave.gr\nwhich.gr\n");
    assert_contains(&project.expect("day.ts", "differs"), "grain 3 of 3: which.gr, screen 2, after v");
    assert_contains(&project.gristmill(&["shrink", "day.ts"]).stdout, "1 of 3 grains");
    project.gristmill(&["verdict", "intended", "day.ts"]);
    assert_eq!(project.gristmill(&["run", "day.ts"]).code, 0);
}

#[test]
fn a_mistyped_key_or_size_is_pointed_out() {
    let project = Project::screen("each_key true");
    project.grain("key", "ok\n<PageDwn>\n").grain("size", "#@ resize: 80\n");
    let output = project.gristmill(&["check"]);
    let said = output.stdout + &output.stderr;
    for wanted in ["key.gr:2", "did you mean `<pagedown>`?", "`80` is not a size"] {
        assert_contains(&said, wanted);
    }
    let dialogue = Project::shell("", "");
    let output = dialogue.grain("g", "#@ wait: x\n").gristmill(&["check"]);
    assert_contains(&(output.stdout + &output.stderr), "`#@ wait:` is for a full-screen program");
}
