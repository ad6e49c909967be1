//! The `[[view]]` tables of `gristmill.toml`.

use super::Section;
use super::config::View;
use super::read_config::read_distinct;
use super::read_rules::globs;
use crate::model::Placeholder::{self, Data, File, Port, Version, Workspace};
use crate::model::{Problem, ShellLine, ViewedLive};

const IN_VIEW: &[Placeholder] = &[Version, Workspace, Data, Port, File];

#[derive(Default)]
pub(super) struct Views {
    pub of_files: Vec<View>,
    pub live: Vec<View>,
    pub viewed_live: ViewedLive,
}

struct DeclaredView {
    view: View,
    is_live: bool,
    /// Whether it has `files`, even as an empty list.
    lists_files: bool,
}

pub(super) fn read_views(top: &mut Section) -> Views {
    let has_server = top.has("server");
    let declared = read_distinct(top, "view", |table| read_view(table, has_server), |declared| &declared.view.name);
    let mut views = Views::default();
    for DeclaredView { view, is_live, lists_files } in declared {
        if is_live {
            views.viewed_live.is_everything |= !lists_files;
            views.viewed_live.files = views.viewed_live.files.or(&view.files);
            views.live.push(view);
        } else {
            views.of_files.push(view);
        }
    }
    views
}

fn read_view(table: &mut Section, has_server: bool) -> Option<DeclaredView> {
    let name = table.get("name");
    let files = globs(table, "files");
    let is_live = table.get("live").unwrap_or(false);
    let command = table.require("command").parsed("command", |source: String| ShellLine::parse(&source, IN_VIEW))?;
    let view = View { name: name.unwrap_or_else(|| command.source.clone()), files, command };
    if is_live && !has_server {
        table.report("live", Problem::new("a live view asks a server, and there is no [server]"));
    }
    if is_live && view.is_per_file() {
        let problem = Problem::new("a live view runs once, and so has no {file}");
        table.report("command", problem.hint("name what it stands for in `files`"));
    }
    Some(DeclaredView { view, is_live, lists_files: table.has("files") })
}
