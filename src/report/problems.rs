//! Problems as a compiler would show them: the cause, the line at fault, and a hint.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::model::{Problem, Trouble, text};

/// With colours, which the stream that it is written to may strip.
pub fn render_trouble(trouble: &Trouble) -> String {
    trouble.0.iter().map(render).collect::<Vec<_>>().join("\n\n")
}

fn render(problem: &Problem) -> String {
    let cause = text::visible_lines(&problem.cause);
    let (title, details) = cause.split_once('\n').unwrap_or((&cause, ""));
    let mut group = Group::with_title(Level::ERROR.primary_title(title));
    if let Some(location) = &problem.location {
        let [before, within] =
            [0..location.span.start, location.span.clone()].map(|part| text::visible(&location.excerpt[part]));
        let span = AnnotationKind::Primary.span(before.len()..before.len() + within.len());
        let snippet = Snippet::source(text::visible(&location.excerpt)).line_start(location.line);
        group =
            group.element(snippet.path(text::visible(location.file.as_os_str().as_encoded_bytes())).annotation(span));
    }
    if !details.is_empty() {
        group = group.element(Level::NOTE.no_name().message(details));
    }
    if let Some(hint) = &problem.hint {
        group = group.element(Level::HELP.message(text::visible(hint)));
    }
    Renderer::styled().render(&[group])
}
