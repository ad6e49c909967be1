//! Where a part comes from, as far as that tells its places from those of other tests.

use crate::compare::Part;
use crate::compare::noise::Origin;
use crate::compare::tokens::without_numbers;
use crate::model::{Observation, Sent, Stage, text};

pub(super) fn of(observation: &Observation, part: &Part) -> Origin {
    let source = match part {
        Part::Output(Stage::Grain(_), channel) => channel.name().to_owned(),
        _ => part.title(observation),
    };
    // Any grain may have a part in a file, or in how the session ended.
    let grains = match part.grain() {
        Some(index) => observation.grains.get(index..=index).unwrap_or_default(),
        None => &observation.grains,
    };
    let mut origin = Origin { source: text::visible(source), ..Origin::default() };
    for grain in grains {
        let mut inputs = grain.exchanges.iter().filter_map(|exchange| match &exchange.sent {
            Sent::Line(input) | Sent::Script(input) => Some(input.as_str()),
            _ => None,
        });
        let command = inputs.clone().next().and_then(|input| input.split_whitespace().next());
        origin.commands.extend(command.unwrap_or_default().bytes().chain([b'\n']));
        for input in &mut inputs {
            origin.inputs.extend(without_numbers(input.as_bytes()));
        }
        origin.inputs.push(b'\n');
    }
    origin
}
