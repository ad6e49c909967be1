//! The banner is the same for every test, so what changed in it is reported once, and not again at each login.

use std::collections::HashSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::{Captures, Match, Regex};

use super::align::changed_blocks;
use super::tokens::lines;
use crate::model::{Pair, Places};

/// Lines, and those that replace them.
#[derive(PartialEq, Eq, Hash)]
struct Rewrite<'a> {
    old: &'a [&'a [u8]],
    new: &'a [&'a [u8]],
}

/// The rewrites between two texts, each with the index of its first line in the new one.
fn rewrites<'a>(old: &'a [&'a [u8]], new: &'a [&'a [u8]]) -> Vec<(usize, Rewrite<'a>)> {
    let mut found = Vec::new();
    for (removed, added) in changed_blocks(old, new).0 {
        if removed.len() == added.len() {
            let line_for_line = removed.zip(added);
            found
                .extend(line_for_line.map(|(at, with)| (with, Rewrite { old: &old[at..=at], new: &new[with..=with] })));
        } else {
            found.push((added.start, Rewrite { old: &old[removed], new: &new[added] }));
        }
    }
    found
}

/// The new text of a later login, with each change undone that the two sessions' banners show too.
pub(super) fn without_changes_of_banner(logins: Pair<&[u8]>, banners: Pair<&[u8]>) -> Vec<u8> {
    let banners = banners.map(lines);
    let known: HashSet<_> = rewrites(&banners.old, &banners.new).into_iter().map(|(_, rewrite)| rewrite).collect();
    let logins = logins.map(lines);
    let mut undone = logins.new.clone();
    for (start, rewrite) in rewrites(&logins.old, &logins.new).into_iter().rev() {
        if known.contains(&rewrite) {
            undone.splice(start..start + rewrite.new.len(), rewrite.old.iter().copied());
        }
    }
    undone.concat()
}

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("a valid regex")
}

static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i-u)\d+(?:(?:\.\d+)+(?:[-+.]?(?:alpha|beta|rc|dev|pre|post|a|b|p)\.?\d*\b)?)?"));
static VERSION_WORD: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i-u)\b(?:v|(?:ver|version|release|build|rev|revision|patchlevel)[.:=]? ?[v#]?)\z"));
/// Numbers with several points that are something else: an address, an amount, a day.
static NO_VERSION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)\A(?:\d{1,3}(?:\.\d{1,3}){3}|\d{1,3}(?:\.\d{3})+|\d\d?\.\d\d?\.(?:19|20)\d\d)\z"));
static BUILD_WORD: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i-u)\b(?:built|build date|build time|compiled|released|copyright)\b|\(c\)|\xC2\xA9"));
/// A date, a time of day, either of them masked as today's, or the years of a copyright.
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*";
    let year = r"(?:19|20)[0-9]{2}";
    regex(&format!(
        r"(?x) (?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,?\ )?
               (?: {month}\ +[0-9]{{1,2}}(?:,?\ {year})? | [0-9]{{1,2}}\ {month}\ {year} | {year}\ {month}\ [0-9]{{1,2}} )
             | {year}[-/][0-9]{{2}}[-/][0-9]{{2}}
             | [0-9]{{1,2}}:[0-9]{{2}}:[0-9]{{2}}
             | ‹%[^›]*›(?:,?\ {year})?
             | (?<years> (?i:\(c\)|©|copyright) (?:[-,\ ]+{year})+ )"
    ))
});

/// All that may stand between a build's date and the version, the word about the build, or the date before it.
static LEAD_TO_DATE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?xi-u)
        \A (?: [-+~_] [\w.+~-]* )?             # The rest of a version.
        (?: [^\w]
          | \( [\w/.:-]+ ,                     # A branch or a tag, as Python names it.
          | \| [^|]* \|                        # A packager.
          | \b (?:by|for|with|on) \ + [^\s,;]+ \b
          | \b (?:on|at|of|from|date|dated|build|release|last\ modified|[0-9a-f]{7,40}) \b
          | T \z
        )* \z",
    )
});
static DOTTED_DAY: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)\A(?:19|20)\d\d\.\d\d\.\d\d\z"));

/// Whether two banners differ only in version numbers and the dates of builds.
pub(super) fn differ_only_in_release(banners: Pair<&[u8]>, places: Pair<&Places>) -> bool {
    let banners = banners.map(lines);
    let mut changed = banners.old.iter().zip(&banners.new).filter(|(old, new)| old != new);
    banners.old.len() == banners.new.len()
        && changed.all(|(old, new)| line_differs_only_in_release(Pair { old, new }, places))
}

fn line_differs_only_in_release(line: Pair<&[u8]>, places: Pair<&Places>) -> bool {
    let names_version = |line: &[u8], places| NUMBER.find_iter(line).any(|number| is_version(line, number, places));
    let is_about_build =
        BUILD_WORD.is_match(line.old) || names_version(line.old, places.old) || names_version(line.new, places.new);
    if !is_about_build {
        return false;
    }
    let old = without_dates_of_build(line.old, places.old);
    let new = without_dates_of_build(line.new, places.new);
    let is_excused = |(before, after): (Match, Match)| {
        let both_have_points = [before, after].iter().all(|number| number.as_bytes().contains(&b'.'));
        let are_versions = [is_version(&old, before, places.old), is_version(&new, after, places.new)];
        before.as_bytes() == after.as_bytes()
            || are_versions == [true, true]
            || (both_have_points && are_versions.contains(&true))
    };
    NUMBER.split(&old).eq(NUMBER.split(&new)) && NUMBER.find_iter(&old).zip(NUMBER.find_iter(&new)).all(is_excused)
}

/// Any other date, such as the end of a licence, stays.
fn without_dates_of_build(line: &[u8], places: &Places) -> Vec<u8> {
    let has_point = |number: &Match| number.as_bytes().contains(&b'.') && !NO_VERSION.is_match(number.as_bytes());
    let versions = NUMBER.find_iter(line).filter(|number| has_point(number) || is_version(line, *number, places));
    let mut anchors: Vec<_> = versions.chain(BUILD_WORD.find_iter(line)).map(|found| found.end()).collect();
    let replace = |captures: &Captures| {
        let date = captures.get(0).expect("the whole match");
        let mut leads = anchors.iter().filter_map(|anchor| line.get(*anchor..date.start()));
        let is_of_build = captures.name("years").is_some() || leads.any(|lead| LEAD_TO_DATE.is_match(lead));
        if !is_of_build {
            return date.as_bytes().to_vec();
        }
        anchors.push(date.end());
        b"(date)".to_vec()
    };
    DATE.replace_all(line, replace).into_owned()
}

/// A number with one point could be anything, and one like 2024.05.23 could be a day, so it takes the program's name
/// or the version's to vouch for it.
fn is_version(line: &[u8], number: Match, places: &Places) -> bool {
    let before = &line[..number.start()];
    if VERSION_WORD.is_match(before) {
        return true;
    }
    let points = number.as_bytes().find_iter(".").count();
    if points == 0 {
        return false;
    }
    if points > 1 && !DOTTED_DAY.is_match(number.as_bytes()) {
        return !NO_VERSION.is_match(number.as_bytes());
    }
    let word = before.trim_end_with(|character| " (-/".contains(character)).to_ascii_lowercase();
    let program = places.program.split(|it: char| it.is_ascii_digit() || it == '.').next().unwrap_or_default();
    let follows_program = !program.is_empty() && word.ends_with_str(program.to_ascii_lowercase());
    let folder = places.version.rsplit('/').next().unwrap_or_default();
    follows_program || NUMBER.find_iter(folder.as_bytes()).any(|it| it.as_bytes() == number.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_note(old: &str, new: &str) -> bool {
        let places = Places { program: "lua5.4".to_owned(), version: "/opt/old".to_owned(), ..Places::default() };
        differ_only_in_release(Pair { old, new }.map(str::as_bytes), Pair { old: &places, new: &places })
    }

    #[test]
    fn version_numbers_and_the_dates_of_builds_are_a_note() {
        let releases = [
            ("Tool 1.9.4", "Tool 2.0.1"),
            ("Toy 1.9", "Toy 2.0.1rc2"),
            ("Lua 5.3  Copyright (C) 1994-2020", "Lua 5.4  Copyright (C) 1994-2023"),
            ("Mill v7, release 12", "Mill v8, release 3"),
            ("SQLite version 3.40.0 2022-11-16 12:10:08", "SQLite version 3.46.0 2024-05-23 13:25:27"),
            (
                "Py 3.11.7 (main, Dec  4 2023, 18:10:11) [GCC 12.2.0]",
                "Py 3.13.1 (main, Jan 13 2025, 09:50:58) [GCC 13.3.0]",
            ),
            ("built 2024-01-01", "built ‹%Y-%m-%d›"),
            (
                "VIM - Vi IMproved 9.1 (2024 Jan 02, compiled May  1 2024 10:00:00)",
                "VIM - Vi IMproved 9.1 (2024 Jan 03, compiled Jun 11 2025 11:00:00)",
            ),
            (
                "Py 3.11.7 | packaged by a-b | (main, Dec  4 2023, 18:10:11) [GCC 12.2.0] on linux",
                "Py 3.13.1 | packaged by a-b | (main, Jan 13 2025, 09:50:58) [GCC 12.2.0] on linux",
            ),
            ("Toy 1.9.4-deb (2023-06-16T10:00:00Z)", "Toy 2.0.1-deb (2024-01-02T11:30:00Z)"),
            ("built by ann@mill on Mar  3 2021", "built by ann@mill on Nov 21 2022"),
            ("Lua 2023.06.16", "Lua 2024.01.02"),
        ];
        for (old, new) in releases {
            assert!(is_note(old, new), "{old}");
        }
    }

    #[test]
    fn any_other_number_is_a_finding() {
        let changes = [
            ("Loaded 100 records, 0 corrupt", "Loaded 0 records, 100 corrupt"),
            ("Tool 1.9.4, 100 records", "Tool 2.0.1, 0 records"),
            ("Balance 10.50", "Balance 99.50"),
            ("Listening on 127.0.0.1", "Listening on 0.0.0.0"),
            ("Limit 1.000.000", "Limit 2.000.000"),
            ("Expires 2030-01-01", "Expires 2020-01-01"),
            ("Tool 1.9.4, 2000 records", "Tool 2.0.1, 1999 records"),
            ("Tool 1.9.4", "Tool 0"),
            ("Tool 1.2.0, licensed until 2099-05-01", "Tool 1.2.0, licensed until 2001-05-01"),
            ("Tool 1.2.0, licensed until 2099.05.01", "Tool 1.2.0, licensed until 2001.05.01"),
            (
                "Tool 1.2.0 (built 2020-01-01), expires May 1, 2099",
                "Tool 1.2.0 (built 2021-01-01), expires Jun 1, 2099",
            ),
            ("(c) 2020 Acme. Next backup at 03:00:00", "(c) 2020 Acme. Next backup at 15:00:00"),
        ];
        for (old, new) in changes {
            assert!(!is_note(old, new), "{old}");
        }
    }

    #[test]
    fn a_later_login_loses_only_the_changes_that_the_banner_has() {
        let banners = Pair { old: "Toy 1\nrole: admin\n> ", new: "Toy 2\nrole: admin\n> " }.map(str::as_bytes);
        let logins = Pair { old: "Toy 1\nhello\n> ", new: "Toy 2\nhello\nrole: admin\n> " }.map(str::as_bytes);
        assert_eq!(without_changes_of_banner(logins, banners).as_bstr(), "Toy 1\nhello\nrole: admin\n> ");
    }
}
