//! `gristmill run --watch`

use std::sync::Arc;

use super::context::{Interrupts, Invocation, tell};
use super::follow::{follow, print};
use crate::model::Result;
use crate::model::text::visible;
use crate::report::{Report, Status, render_trouble};
use crate::run::{End, Options, Request, Round, Run, Selection, Watch};
use crate::store::Store;
use crate::workspace::Workspace;

/// Runs `request`, and then whatever each change affects, until it is interrupted. Its configurations stay as they are.
pub(super) async fn watch(
    invocation: &Invocation,
    workspace: &Workspace,
    store: Arc<Store>,
    request: Request,
    options: Options,
    interrupts: &mut Interrupts,
) -> Result<Status> {
    let selection = Selection {
        tests: None,
        versions: request.subjects.iter().map(|subject| subject.name().to_owned()).collect(),
        configurations: request.configured.into_iter().map(|it| it.configuration).collect(),
        suite: request.suite,
        strategy: request.strategy,
    };
    // What is wrong from the start ends the command. Later it is only a file that is half edited.
    selection.request(workspace)?;
    let mut watch = Watch::new(workspace.root.clone(), selection, None)?;
    let mut has_news = false;
    loop {
        let round = tokio::task::block_in_place(|| watch.round(&store));
        let news = round.as_ref().map_or_else(|trouble| Some(render_trouble(trouble)), |it| it.news().map(visible));
        if let Some(news) = &news {
            tell(news);
        }
        has_news |= news.is_some();
        match round {
            Ok(Round::Run { workspace, request, .. }) => {
                let (report, end) = follow(
                    Run::start(Arc::clone(&workspace), Arc::clone(&store), *request, options.clone()),
                    interrupts,
                )
                .await?;
                print(invocation, &store, (&judged(report, &workspace), end), false)?;
                if end == End::Stopped {
                    return Ok(Status::Interrupted);
                }
                // Something may have changed meanwhile.
                continue;
            }
            Ok(Round::Judge(workspace, run)) => {
                let report = Report::new(store.run(Some(run))?, store.results(run, &workspace.config.rules)?);
                print(invocation, &store, (&judged(report, &workspace), End::Finished), false)?;
            }
            Ok(Round::Nothing | Round::Restless(_)) | Err(_) => {}
        }
        if std::mem::take(&mut has_news) {
            watch.unseen.iter().for_each(|trouble| tell(&render_trouble(trouble)));
            tell("Watching for changes. Ctrl-C stops.");
        }
        tokio::select! {
            () = watch.changed() => {}
            () = interrupts.next() => return Ok(Status::Interrupted),
        }
    }
}

/// A broken file of verdicts excuses nothing, and does not end the watching.
fn judged(report: Report, workspace: &Workspace) -> Report {
    report.judged(workspace.verdicts().inspect_err(|trouble| tell(&render_trouble(trouble))).unwrap_or_default())
}
