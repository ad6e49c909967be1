//! Taking a run to another machine. Its rules, verdicts and leads go with it; commands and users never do.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::Lead;
use crate::model::{Context, Problem, Result, Trouble};
use crate::store::{Archive, ArchivedRun, Attachments, Plan, RunId, RunRecord, Store};
use crate::workspace::{CONFIG_FILE, VERDICTS_FILE, Verdicts, Workspace, check_size, read_text, save};

const RULES: &str = "rules";
const LEADS: &str = "leads";

#[derive(Clone, Copy, Debug)]
pub struct Imported {
    pub run: RunId,
    /// Whether a workspace was made for it.
    pub is_new_workspace: bool,
    /// Whether the workspace has other rules than the run was judged by, so that outcomes may be others here.
    pub has_other_rules: bool,
}

/// Writes a stored run to `file`.
pub fn export(workspace: &Workspace, store: &Store, run: &RunRecord, file: &Path) -> Result<()> {
    workspace.check_output(file)?;
    let leads: Vec<_> = (0..run.plan.pairs().count()).map(|pair| Lead::of_pair(workspace, &run.plan, pair)).collect();
    let mut attachments = Attachments::from([
        (RULES.to_owned(), rules_in(&read_text(&workspace.root, Path::new(CONFIG_FILE))?)?.to_string()),
        (LEADS.to_owned(), serde_json::to_string(&leads).context("cannot encode the run")?),
    ]);
    attachments.extend(workspace.verdicts()?.text().map(|text| (VERDICTS_FILE.to_owned(), text.to_owned())));
    store.export(run, attachments, file)
}

/// Adds the run in `files`, which if there are several hold its shards, to the workspace at `root`. If there is none,
/// it makes one that holds the run's rules and verdicts, and no subject. It checks every file whole before it writes
/// anything, and runs nothing.
pub fn import(root: &Path, files: &[PathBuf]) -> Result<Imported> {
    let archived = ArchivedRun::check(files)?;
    let rules = rules_in(archived.attachment(RULES).unwrap_or_default())?;
    let leads = archived.archives.iter().map(leads_in).collect::<Result<Vec<_>>>()?;
    let is_new_workspace = root.join(CONFIG_FILE).symlink_metadata().is_err();
    if is_new_workspace {
        make_workspace(root, &archived, &rules)?;
    }
    let workspace = Workspace::load_config(root)?;
    Trouble::unless_empty(workspace.config_problems.clone())?;
    let store = Store::open(&workspace.state_folder())?;
    let run = store.import(&archived)?;
    for by_pair in leads {
        for (pair, leads) in (0..archived.plan().pairs().count()).zip(by_pair).filter(|(_, leads)| !leads.is_empty()) {
            Lead::keep(&workspace, archived.plan(), pair, leads)?;
        }
    }
    store.results(run, &workspace.config.rules)?;
    store.flush()?;
    let has_other_rules = rules_in(&read_text(&workspace.root, Path::new(CONFIG_FILE))?)? != rules;
    Ok(Imported { run, is_new_workspace, has_other_rules })
}

/// By pair.
fn leads_in(archive: &Archive) -> Result<Vec<Vec<Lead>>> {
    serde_json::from_str(archive.attachment(LEADS).unwrap_or("[]")).cannot("read", archive.file)
}

/// The rules for comparing in the text of a `gristmill.toml`, and nothing else of it.
fn rules_in(config: &str) -> Result<Table> {
    let mut table: Table = config.parse().context("cannot read the rules")?;
    let ignore = table.get("data").and_then(|data| data.get("ignore")).cloned();
    let kind = table.get("client").and_then(|client| client.get("kind")).and_then(Value::as_str);
    // The kind of client, which sets this default, does not travel.
    if kind == Some("command")
        && let Value::Table(compare) = table.entry("compare").or_insert(Table::new().into())
    {
        compare.entry("json_layout").or_insert(true.into());
    }
    table.retain(|key, _| ["mask", "unordered", "tolerance", "compare"].contains(&key));
    table.extend(ignore.map(|ignore| ("data".to_owned(), Table::from_iter([("ignore".to_owned(), ignore)]).into())));
    Ok(table)
}

fn make_workspace(root: &Path, archive: &ArchivedRun, rules: &Table) -> Result<()> {
    let verdicts = archive.attachment(VERDICTS_FILE).map(|text| Verdicts::parse(text.to_owned())).transpose()?;
    if verdicts.is_some() && root.join(VERDICTS_FILE).symlink_metadata().is_ok() {
        let problem = Problem::new(format!("{} already has a {VERDICTS_FILE}", root.display()));
        return Err(problem.hint("import into an empty folder").into());
    }
    check_size(Path::new(VERDICTS_FILE), archive.attachment(VERDICTS_FILE).map_or(0, str::len))?;
    let config = format!("{}\n{rules}", subjectless_config(archive.plan()));
    check_size(Path::new(CONFIG_FILE), config.len())?;
    Workspace::check_config(root, &config)?;
    std::fs::create_dir_all(root).cannot("make", root)?;
    let root = root.canonicalize().cannot("open", root)?;
    verdicts.iter().filter_map(Verdicts::text).try_for_each(|text| save(&root, Path::new(VERDICTS_FILE), text))?;
    save(&root, Path::new(CONFIG_FILE), config)
}

fn subjectless_config(plan: &Plan) -> String {
    let mut seen = BTreeSet::new();
    let names = plan.versions.iter().map(|version| version.name.as_str()).filter(|name| seen.insert(*name));
    let versions: String =
        names.map(|name| format!("[[version]]\nname = {}\npath = \"absent\"\n\n", Value::from(name))).collect();
    format!(
        "# This workspace holds imported runs, and the rules that they were judged by. The subject is not here.\n\n\
         {versions}[client]\ncommand = \"false\"\nprompt = '> $'\n"
    )
}
