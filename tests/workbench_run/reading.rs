//! How the viewer sets a diff out: paired lines, colours, tables, the list of files, and whose each line is.

use gristmill::terminal::Colour;

use crate::headless::Headless;
use crate::mill::open;
use crate::project::{Project, assert_contains};

/// After a run of a grain that runs `old` on one version and `new` on the other.
fn differing(old: &str, new: &str) -> Project {
    let project = Project::doing(old, new);
    project.expect("g.gr", "differs");
    project
}

fn full_screen(project: &Project) -> Headless {
    let mut workbench = Headless::open(project.root());
    workbench.press("3 enter");
    workbench
}

#[track_caller]
fn row_with<'a>(screen: &'a str, text: &str) -> &'a str {
    screen.lines().find(|row| row.contains(text)).unwrap_or_else(|| panic!("no `{text}` in\n{screen}"))
}

/// Prints a table of 60 rows, each with `columns` cells. In row `changed`, the last cell is `value`.
fn table(columns: usize, changed: &str, value: &str) -> String {
    let names: String = (2..columns).map(|column| format!("name{column} ")).collect();
    let cells = "11111 ".repeat(columns - 2);
    format!("echo 'id {names}work'; seq -f '%g {cells}0' 10 69 | sed '/^{changed} /s/0$/{value}/'")
}

#[test]
fn lines_stand_beside_their_like_in_both_layouts() {
    let project =
        differing("echo wheat costs 5; echo rye costs 7", "echo Take care; echo wheat costs 6; echo rye costs 8");
    let mut workbench = full_screen(&project);
    let screen = workbench.screen(120, 24);
    assert_contains(row_with(&screen, "-wheat costs 5"), "+wheat costs 6");
    assert!(!row_with(&screen, "+Take care").contains('-'), "{screen}");
    let unified = workbench.screen(70, 24);
    let places = ["-wheat costs 5", "-rye costs 7", "+Take care", "+wheat costs 6", "+rye costs 8"];
    assert!(places.map(|line| unified.find(line).unwrap()).is_sorted(), "{unified}");
}

#[test]
fn a_tab_is_marked_only_where_it_changed() {
    let project = differing(r"printf 'a\tb\tc\n'", r"printf 'a\tb c\n'");
    let screen = full_screen(&project).screen(120, 24);
    assert_contains(row_with(&screen, "-a       b⇥      c"), "+a       b·c");
}

#[test]
fn colours_are_drawn_and_a_change_of_colour_is_said_in_words() {
    let project = differing(r"printf '\033[32mripe\033[0m rye\n'", r"printf '\033[1;33mripe\033[0m rye\n'");
    let mut terminal = open(&project);
    terminal.press("3 enter").wait_for("test 1 of 1").wait_for("+ripe rye ‹colour of ripe: green → bold yellow›");
    let text = terminal.text();
    let row = text.lines().position(|row| row.contains("-ripe")).unwrap();
    let column = row_with(&text, "-ripe").chars().position(|it| it == '-').unwrap() + 1;
    assert_eq!(terminal.style_at(row as u16, column).foreground, Some(Colour::Palette(2)));
    terminal.press("v").wait_for("unmasked").press("v").wait_for("␛[1;33mripe");
}

#[test]
fn a_table_that_would_wrap_is_unified_under_its_header() {
    let project = differing(&table(14, "50", "0"), &table(14, "50", "100"));
    let screen = full_screen(&project).screen(120, 24);
    assert!(!row_with(&screen, "-50 ").contains("+50 ") && !screen.contains('↪'), "{screen}");
    assert_contains(&screen, "name13 work");
    assert_contains(&screen, "column work");
}

#[test]
fn a_table_wider_than_the_pane_scrolls_to_its_change_and_keeps_its_header() {
    let project = differing(&table(40, "50", "0"), &table(40, "50", "100"));
    let mut workbench = full_screen(&project);
    let screen = workbench.screen(80, 24);
    assert!(screen.contains("11111 100") && screen.contains("name39 work") && !screen.contains('↪'), "{screen}");
    let screen = workbench.press(&"h ".repeat(20)).screen(80, 24);
    assert!(row_with(&screen, "+50 ").contains('≠') && row_with(&screen, " 49 11111").contains('…'), "{screen}");
    let screen = workbench.press("z G").screen(80, 24);
    assert!(screen.contains("id name2") && screen.contains("69 11111") && !screen.contains("10 11111"), "{screen}");
    assert_contains(&workbench.press("w").screen(80, 24), "↪");
}

#[test]
fn changed_files_come_first_and_the_rest_unfold_as_they_are_reached() {
    let name = format!("zone-{}-end", "x".repeat(90));
    let [old, new] = ["old", "new"].map(|text| format!("touch aa bb cc; echo {text} > {name}"));
    let project = differing(&old, &new);
    let mut workbench = full_screen(&project);
    let screen = workbench.screen(80, 24);
    let rows: Vec<_> = screen.lines().skip(2).take(2).collect();
    assert!(rows[0].contains("± zone-x") && rows[0].contains("x…x") && rows[0].contains("-end"), "{screen}");
    assert_contains(rows[1], "⋯ 3 unchanged files");
    let screen = workbench.press("f").screen(80, 24);
    assert!(screen.contains("data: aa") && screen.contains("  cc") && !screen.contains("unchanged"), "{screen}");
}

#[test]
fn the_list_of_files_and_the_two_sides_can_be_resized() {
    let project = differing("echo old > file", "echo new > file");
    let mut workbench = full_screen(&project);
    let mut columns_after = |keys: &str| {
        let screen = workbench.press(keys).screen(160, 48);
        ["-old", "+new"].map(|text| row_with(&screen, text).split(text).next().unwrap().chars().count())
    };
    let [old, new] = columns_after("");
    assert_eq!(columns_after(">"), [old, new + 8]);
    assert_eq!(columns_after("< +")[0], old + 6);
    // Steps past the limit are not remembered.
    let least = columns_after(&"- ".repeat(20))[0];
    assert_eq!(columns_after("+")[0], least + 6);
}

/// `g.gr` has a changed wording and then two changed prices. Other grains show each alone, so they are two groups.
fn with_two_groups() -> Project {
    let version = |refusal: &str, price: usize| {
        format!(
            "refuse() {{ echo '{refusal}: the mill is closed'; }}\nprice() {{ echo \"A sack of $1 costs {price}\"; }}"
        )
    };
    let project = Project::shell(&version("Error", 600), &version("Sorry", 660));
    project.grain("g", "refuse\nseq 9\nprice rye\nseq 9\nprice rye\n");
    project.grain("price", "price rye\n").grain("refuse", "refuse\n");
    project.run("all");
    project
}

/// The full-screen diff of `g.gr`, as a test of the group of prices.
fn among_prices(project: &Project) -> Headless {
    let mut workbench = Headless::open(project.root());
    workbench.press("4 g enter }");
    workbench
}

#[test]
fn a_group_s_own_lines_are_marked_and_are_all_that_next_visits() {
    let project = with_two_groups();
    let mut workbench = among_prices(&project);
    let screen = workbench.screen(160, 48);
    assert_contains(row_with(&screen, "-Error"), " ○ ");
    assert_contains(row_with(&screen, "costs 600"), "▌●");
    assert_contains(&screen, "change 2 of 3");
    assert_contains(&workbench.press("n").screen(160, 48), "change 3 of 3");
    assert_contains(&workbench.press("( (").screen(160, 48), "change 1 of 3");
    assert_contains(&workbench.press("n N").screen(160, 48), "test 1 of 2");
}

#[test]
fn decided_lines_show_their_verdict_and_next_passes_them() {
    let project = with_two_groups();
    assert_eq!(project.gristmill(&["verdict", "intended", "g.gr"]).code, 0);
    let mut workbench = among_prices(&project);
    let screen = workbench.screen(160, 48);
    assert_contains(row_with(&screen, "-Error"), "○✓");
    assert_contains(row_with(&screen, "costs 600"), "▌●✓");
    let screen = workbench.press("{ n").screen(160, 48);
    assert!(screen.contains("That was the last change") && screen.contains("price.gr"), "{screen}");
}

#[test]
fn rows_of_numbers_with_no_header_do_not_wrap_either() {
    let [old, new] = ["5", "6"].map(|last| format!("seq -f '%g {}{last}' 3", "11111 ".repeat(12)));
    let screen = full_screen(&differing(&old, &new)).screen(120, 24);
    let places = ["-1 1", "+1 1", "-2 1", "+2 1"].map(|line| screen.find(line).unwrap());
    assert!(places.is_sorted() && !screen.contains('↪'), "{screen}");
}

#[test]
fn every_changed_line_can_be_reached_whatever_was_pressed_before() {
    let old = format!("{}; printf '\\033[31mred\\t日本\\n'; echo gone; seq 20; echo a > f", table(30, "1.", "7"));
    let new = format!("echo came; {}; printf '\\033[32mred 日本\\n'; seq 21; echo b > f", table(30, "[12].", "8"));
    let project = differing(&old, &new);
    let mut workbench = full_screen(&project);
    let keys: Vec<_> = "n N ( ) j k l h g G pagedown pageup z w | < > + - d f F".split(' ').collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        workbench.press(keys[random.usize(..keys.len())]).screen(random.u16(..170), random.u16(..20));
    }
    if workbench.screen(120, 24).contains("data: f") {
        workbench.press("d");
    }
    let mut seen = workbench.press("g").screen(400, 16);
    for _ in 0..20 {
        seen.push_str(&workbench.press("pagedown").screen(400, 16));
    }
    let rows = (10..30).flat_map(|row| [format!("-{row} 1"), format!("+{row} 1")]);
    for line in rows.chain(["+came", "-gone", "-red", "+red", "+21"].map(String::from)) {
        assert_contains(&seen, &line);
    }
}
