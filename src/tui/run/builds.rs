//! What the builds of a run print, and why a version cannot be used.

use bstr::ByteSlice;
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::model::Trouble;
use crate::model::text::visible;
use crate::store::Plan;
use crate::terminal::visible_tail;
use crate::tui::Canvas;
use crate::tui::canvas::padded;
use crate::tui::widget::{Tail, clipped, trouble_lines};

/// The whole log stays beside the build.
const KEPT_LINES: usize = 500;
const LONGEST_LINE: usize = 1024;

#[derive(Default)]
struct Build {
    version: String,
    has_begun: bool,
    lines: Vec<String>,
    /// The line that is not yet ended.
    rest: Vec<u8>,
    trouble: Option<Trouble>,
}

#[derive(Default)]
pub(super) struct Builds {
    builds: Vec<Build>,
    /// Whether they take the place of the transcripts.
    pub is_shown: bool,
    is_over: bool,
    pub tail: Tail,
}

impl Builds {
    pub fn of(plan: &Plan) -> Self {
        let builds = plan.versions.iter().map(|version| Build { version: visible(&version.name), ..Build::default() });
        Self { builds: builds.collect(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.builds.iter().all(|build| !build.has_begun && build.trouble.is_none())
    }

    pub fn append(&mut self, version: usize, output: &[u8]) {
        let build = &mut self.builds[version];
        self.is_shown |= !std::mem::replace(&mut build.has_begun, true);
        for piece in output.lines_with_terminator() {
            build.rest.extend(piece.iter().take(LONGEST_LINE.saturating_sub(build.rest.len())));
            if piece.ends_with(b"\n") {
                build.lines.push(as_read(&std::mem::take(&mut build.rest)));
            }
        }
        build.lines.drain(..build.lines.len().saturating_sub(KEPT_LINES));
    }

    pub fn fail(&mut self, version: usize, trouble: Trouble) {
        (self.builds[version].trouble, self.is_shown) = (Some(trouble), true);
    }

    /// They make way for the tests, unless one failed.
    pub fn finish(&mut self) {
        if !std::mem::replace(&mut self.is_over, true) {
            self.is_shown = self.builds.iter().any(|build| build.trouble.is_some());
        }
    }

    /// The names of the versions that are being built.
    pub fn under_way(&self) -> Vec<&str> {
        self.builds.iter().filter(|build| build.has_begun && !self.is_over).map(|it| it.version.as_str()).collect()
    }

    pub fn view(&mut self, canvas: &mut Canvas, area: Rect, is_focused: bool) {
        let theme = canvas.theme;
        let inner = canvas.pane(area, "Builds", is_focused);
        let mut builds: Vec<_> = self.builds.iter().filter(|it| it.has_begun || it.trouble.is_some()).collect();
        // A failure comes last, where the eye is.
        builds.sort_by_key(|build| build.trouble.is_some());
        // While several are under way, each has its share of the pane.
        let share =
            if self.is_over { KEPT_LINES } else { (usize::from(inner.height) / builds.len().max(1)).saturating_sub(2) };
        let mut lines = Vec::new();
        for build in builds {
            lines.push(Line::styled(format!("── {}", build.version), theme.heading));
            match &build.trouble {
                Some(trouble) => lines.extend(trouble_lines(trouble, padded(inner).width, theme)),
                None => {
                    let latest = &build.lines[build.lines.len().saturating_sub(share)..];
                    lines.extend(latest.iter().map(|line| Line::from(line.as_str())));
                    lines.push(as_read(&build.rest).into());
                }
            }
        }
        self.tail.view(canvas, inner, lines.len(), |row| lines[row].clone());
    }
}

/// A line without its colours and redraws.
fn as_read(line: &[u8]) -> String {
    clipped(visible_tail(line.trim_end_with(|it| it == '\n' || it == '\r')))
}
