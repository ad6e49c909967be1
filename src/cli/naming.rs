//! From what the command line names to versions, results and groups.

use std::collections::HashSet;

use crate::model::text::counted;
use crate::model::{CorpusName, Globs, Problem, Result, text};
use crate::report::Report;
use crate::store::TestResult;
use crate::triage::{ChangeSet, Group};
use crate::workspace::Workspace;

/// The versions that `--versions` names or, if it names none, `default`.
pub(super) fn versions_or(named: &[String], default: Vec<String>) -> Vec<String> {
    if named.is_empty() { default } else { named.iter().map(|name| name.trim().to_owned()).collect() }
}

pub(super) fn last_pair(workspace: &Workspace) -> Vec<String> {
    let mut listed = workspace.config.default_versions();
    listed.split_off(listed.len().saturating_sub(2))
}

/// Whether `selector` is the name of a result's test, or of the grain of its corpus, with or without its extension.
pub(super) fn is_named(result: &TestResult, selector: &str) -> bool {
    let selector = &*text::composed(selector);
    let is_name = |name: &str| name.strip_prefix(selector).is_some_and(|rest| ["", ".gr", ".ts"].contains(&rest));
    is_name(&result.name) || is_name(result.test_name()) || is_name(CorpusName::without_file(result.test_name()))
}

/// The results that a name, a folder or a glob picks out.
pub(super) fn select<'a>(results: &'a [TestResult], selector: &str) -> Result<Vec<&'a TestResult>> {
    let selector = &*text::composed(selector);
    let is_named = |result: &TestResult| is_named(result, selector);
    let has_named = results.iter().any(is_named);
    let globs = Globs::new(vec![selector.to_owned()]).unwrap_or_default();
    let in_corpus =
        CorpusName::parse(selector).and_then(|wanted| Some((wanted, Globs::new(vec![wanted.file.to_owned()]).ok()?)));
    let is_match = |name: &str| match (&in_corpus, CorpusName::parse(name)) {
        (Some((wanted, files)), Some(name)) => name.grain == wanted.grain && files.matches(name.file),
        _ => globs.matches(CorpusName::without_file(name)),
    };
    let is_picked = |result: &&TestResult| if has_named { is_named(result) } else { is_match(result.test_name()) };
    let (picked, others): (Vec<_>, Vec<_>) = results.iter().partition(is_picked);
    if picked.is_empty() {
        let unknown = Problem::unknown("test", selector, others.iter().map(|result| result.name.as_str()));
        return Err(Problem { cause: format!("this run has no test `{selector}`"), ..unknown }.into());
    }
    Ok(picked)
}

/// The numbered groups, or else all, cut down to the selected tests if any are.
pub(super) fn chosen(report: &Report, numbers: &[usize], selectors: &[String]) -> Result<Vec<Group>> {
    if numbers.is_empty() && selectors.is_empty() {
        let hint = "name a test, or `--group N` with a number from `gristmill groups`";
        return Err(Problem::new("no test or group was named").hint(hint).into());
    }
    let mut groups = match numbers {
        [] => report.groups.clone(),
        _ => numbers.iter().map(|number| report.group(*number).cloned()).collect::<Result<_>>()?,
    };
    let mut names = HashSet::new();
    let grouped: HashSet<_> =
        groups.iter().flat_map(|it| &it.members).map(|it| &report.results[it.result].name).collect();
    for selector in selectors {
        let selected = select(&report.results, selector)?;
        if !selected.iter().any(|result| grouped.contains(&result.name)) {
            let place = if numbers.is_empty() { format!("run {}", report.run.id) } else { "that group".to_owned() };
            return Err(Problem::new(format!("`{selector}` does not differ in {place}")).into());
        }
        names.extend(selected.into_iter().map(|result| &result.name));
    }
    for group in groups.iter_mut().filter(|_| !selectors.is_empty()) {
        group.members.retain(|member| names.contains(&report.results[member.result].name));
    }
    groups.retain(|group| !group.members.is_empty());
    Ok(groups)
}

/// Cuts the share in one group down to the distinct changes with these numbers, if there are any.
pub(super) fn only_changes(report: &Report, shares: Vec<Group>, numbers: &[usize]) -> Result<Vec<Group>> {
    if numbers.is_empty() {
        return Ok(shares);
    }
    let [share] = &shares[..] else {
        return Err(Problem::new("changes are numbered within one group").hint("name just one").into());
    };
    let changes = report.group(share.number)?.distinct_changes(&report.results);
    let hint = format!("`gristmill groups {}` lists its {}", share.number, counted(changes.len(), "change"));
    let mut picked = ChangeSet::default();
    for number in numbers {
        let Some(change) = number.checked_sub(1).and_then(|index| changes.get(index)) else {
            return Err(Problem::new(format!("group {} has no change {number}", share.number)).hint(hint).into());
        };
        picked.add(&change.members);
    }
    let part = picked.share(share).ok_or_else(|| Problem::new("none of those tests shows that change").hint(hint))?;
    Ok(vec![part])
}
