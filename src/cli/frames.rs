//! `gristmill frames`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::Format;
use super::context::{Invocation, printed, without_raw_controls};
use crate::model::{Result, Trouble};
use crate::report::Status;
use crate::spec::tsl::{self, Frame, Spec};

/// Lists the test frames of a TSL spec; needs no workspace
#[derive(Args)]
pub(super) struct Frames {
    /// The spec's file
    spec: PathBuf,
    /// Print only how many there are
    #[arg(long)]
    count: bool,
}

impl Frames {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let text = invocation.read(&self.spec)?;
        let (spec, problems) = tsl::parse(&self.spec, &text);
        Trouble::unless_empty(problems)?;
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let written = match (self.count, invocation.format) {
            (true, Format::Text) => writeln!(out, "{}", spec.count()?),
            (true, Format::Json) => writeln!(out, "{{\"count\": {}}}", spec.count()?),
            (false, Format::Text) => spec.write_frames(&mut out),
            (false, Format::Json) => write_json(&spec, &mut out),
        };
        printed(written.and_then(|()| out.flush())).map(|()| Status::Clean)
    }
}

/// One document, written a frame at a time.
fn write_json(spec: &Spec, out: &mut impl Write) -> io::Result<()> {
    let named = |(category, choice): (usize, Option<usize>)| {
        let category = &spec.categories[category];
        json!({"category": category.name, "choice": choice.map(|choice| &category.choices[choice].name)})
    };
    write!(out, "{{\"frames\": [")?;
    for (index, frame) in spec.frames().enumerate() {
        let (mark, choices): (_, Vec<_>) = match frame {
            Frame::Lone(lone) => (Some(lone.mark.to_string()), vec![named((lone.category, Some(lone.choice)))]),
            Frame::Combined(chosen) => (None, chosen.into_iter().enumerate().map(named).collect()),
        };
        let frame = json!({"number": index + 1, "mark": mark, "choices": choices}).to_string();
        write!(out, "{}\n  {}", if index == 0 { "" } else { "," }, without_raw_controls(&frame))?;
    }
    writeln!(out, "\n]}}")
}
