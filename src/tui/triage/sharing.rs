//! Reports, and runs that travel as one file.

use std::sync::Arc;

use super::TriageTab;
use crate::model::{Context, Problem, Result};
use crate::report::{Document, Dossier, Report};
use crate::triage::{export, import};
use crate::tui::Cx;
use crate::tui::overlay::{Choice, Confirm, Picker, Prompt};
use crate::tui::run::RunTab;

const ADVICE: &str = "A relative path starts at the workspace.";

#[derive(Clone, Copy)]
struct Form {
    label: &'static str,
    purpose: &'static str,
    extension: &'static str,
    /// `None` is the run itself.
    document: Option<Document>,
    is_of_group: bool,
}

const fn form(label: &'static str, purpose: &'static str, extension: &'static str, document: Option<Document>) -> Form {
    Form { label, purpose, extension, document, is_of_group: false }
}

const FORMS: [Form; 7] = [
    Form { is_of_group: true, ..form("Markdown, of this group", "for a bug report", "md", Some(Document::Markdown)) },
    form("Markdown, of every group", "with their diffs", "md", Some(Document::Markdown)),
    form("Release notes", "a line for each cause", "notes.md", Some(Document::Notes)),
    form("A comment", "for a pull request", "comment.md", Some(Document::Comment)),
    form("HTML", "one page with side-by-side diffs", "html", Some(Document::Html)),
    form("JUnit XML", "for CI", "xml", Some(Document::Junit)),
    form("The whole run", "to import on another machine", "gristmill", None),
];

impl TriageTab {
    pub(super) fn share(&mut self, cx: &mut Cx<Self>) {
        let Some(report) = self.list.as_ref().map(|list| Arc::clone(&list.report)) else { return };
        let group = self.shown_group().map(|(_, group)| group.number);
        let forms: Vec<_> = FORMS.into_iter().filter(|form| !form.is_of_group || group.is_some()).collect();
        let choices = forms.iter().map(|form| Choice::new(form.label).detail(form.purpose)).collect();
        cx.pick(Picker::new(format!("Write run {} as", report.run.id), choices), move |_, index, cx| {
            let (form, group) = (forms[index], group.filter(|_| forms[index].is_of_group));
            let part = group.map(|number| format!("-group-{number}")).unwrap_or_default();
            let name = format!("run-{}{part}.{}", report.run.id, form.extension);
            cx.prompt(file_prompt("Write to the file", &name), move |_, name, cx| {
                let workspace = Arc::clone(cx.workspace());
                let path = workspace.root.join(&name);
                cx.spawn(
                    move || workspace.check_output(&path).map(|()| path.symlink_metadata().is_ok()),
                    move |_, exists, cx| {
                        let question =
                            Confirm::new(format!("Replace {name}?"), vec!["This cannot be undone.".to_owned()]);
                        let go_on = move |_: &mut Self, (), cx: &mut Cx<Self>| write(report, (form, group), name, cx);
                        match exists {
                            Ok(true) => cx.confirm(question, go_on),
                            Ok(false) => cx.send(cx.reply(go_on)(())),
                            Err(trouble) => cx.fail(trouble),
                        }
                    },
                );
            });
        });
    }

    pub(super) fn import(&mut self, cx: &mut Cx<Self>) {
        cx.prompt(file_prompt("Import the run in", ""), |_, name, cx| {
            let root = cx.workspace().root.clone();
            cx.spawn(
                move || import(&root, &[root.join(name)]),
                |tab, imported, cx| match imported {
                    Ok(imported) => {
                        let (run, rules) = (imported.run, ". It was judged by other rules, and these apply here");
                        cx.notify(format!(
                            "Imported as run {run}{}",
                            if imported.has_other_rules { rules } else { "" }
                        ));
                        cx.tell(move |tab: &mut RunTab, cx: &mut Cx<_>| tab.show_run(Some(run), cx));
                        tab.show_run(run, cx);
                    }
                    Err(trouble) => cx.fail(trouble),
                },
            );
        });
    }
}

fn file_prompt(title: &str, name: &str) -> Prompt {
    Prompt::new(title, name, ADVICE)
        .checked(|name, _| if name.is_empty() { Err(Problem::new("name a file")) } else { Ok(()) })
}

fn write(report: Arc<Report>, (form, group): (Form, Option<usize>), name: String, cx: &mut Cx<TriageTab>) {
    let (results, workspace) = (Arc::clone(&cx.results), Arc::clone(cx.workspace()));
    let file = workspace.root.join(&name);
    let write = move || {
        let store = results.open()?;
        let Some(document) = form.document else { return export(&workspace, &store, &report.run, &file) };
        let text = Dossier::new(&report, &workspace, &store).only(group.as_slice())?.render(document)?;
        std::fs::write(&file, text).cannot("write", &file)
    };
    cx.spawn(write, move |_, written: Result<()>, cx| match written {
        Ok(()) => cx.notify(format!("Wrote {name}")),
        Err(trouble) => cx.fail(trouble),
    });
}
