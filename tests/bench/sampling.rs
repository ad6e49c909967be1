//! The sizes of covering arrays, and the time that they take, beside TCA's sizes and the best that are known.
//!
//! `GRISTMILL_MODELS` names a folder with the five named models of GIST-NJU/CCAG, as `apache.pict` and so on.

use std::path::PathBuf;
use std::time::Instant;

use itertools::Itertools;

use crate::project::Project;

enum Source {
    /// So many options with so many values each.
    Shape(&'static [(usize, usize)]),
    Named(&'static str),
}

use Source::{Named, Shape};

const VIM: Source = Shape(&[(77, 2), (7, 3), (2, 4), (3, 6), (1, 10)]);

/// Each with its strength, the seconds that it is given, TCA's rows after 5 seconds, and the best known.
const MODELS: [(Source, &str, &str, usize, usize); 15] = [
    (Shape(&[(4, 3)]), "2", "4", 9, 9),
    (Shape(&[(15, 4), (17, 3), (29, 2)]), "2", "4", 29, 28),
    (Shape(&[(20, 10)]), "2", "4", 188, 155),
    (VIM, "2", "4", 60, 60),
    (Shape(&[(80, 2), (7, 3), (2, 4), (3, 6), (1, 10)]), "2", "4", 60, 60),
    (Shape(&[(65, 2), (6, 3), (1, 4), (3, 6), (1, 10)]), "2", "4", 60, 60),
    (Shape(&[(6, 3)]), "3", "4", 33, 33),
    (Shape(&[(7, 5)]), "3", "4", 204, 170),
    (Shape(&[(50, 2)]), "3", "4", 31, 28),
    // None is known, and 360 is a lower bound.
    (VIM, "3", "3.5", 528, 360),
    (Named("apache"), "2", "4", 30, 30),
    (Named("bugzilla"), "2", "4", 16, 16),
    (Named("gcc"), "2", "4", 17, 15),
    (Named("spins"), "2", "4", 19, 19),
    (Named("spinv"), "2", "4", 34, 31),
];
/// The places in [`MODELS`] of the Vim models at strength 2, and of the one at strength 3.
const VIM_PAIRWISE: std::ops::Range<usize> = 3..6;
const VIM_TRIPLES: usize = 9;

impl Source {
    /// Its name, and its file if that can be had.
    fn find(&self, project: &Project) -> (String, Option<PathBuf>) {
        match self {
            Named(name) => {
                let folder = std::env::var_os("GRISTMILL_MODELS").map(|it| std::path::absolute(it).unwrap());
                (name.to_string(), folder.map(|folder| folder.join(format!("{name}.pict"))))
            }
            Shape(shape) => {
                let sizes = shape.iter().flat_map(|&(options, values)| std::iter::repeat_n(values, options));
                let text =
                    sizes.enumerate().map(|(option, size)| format!("p{option}: {}\n", (0..size).join(", "))).join("");
                let name = shape.iter().map(|(options, values)| format!("{values}^{options}")).join(" ");
                (name, Some(project.write("model.pict", text).path("model.pict")))
            }
        }
    }
}

pub fn sizes() {
    let (project, mut found, mut within_tca, mut at_best) = (Project::empty(), Vec::new(), 0, 0);
    println!("{:28} strength  rows   TCA  best  bound    wall", "model");
    for (source, strength, seconds, tca, best) in &MODELS {
        let (name, Some(file)) = source.find(&project) else { continue };
        let begun = Instant::now();
        let (sample, code) =
            project.json(&["sample", file.to_str().unwrap(), "--strength", strength, "--seconds", seconds]);
        assert_eq!(code, 0, "{sample:#}");
        let (rows, wall) = (sample["rows"].as_array().unwrap().len(), begun.elapsed().as_secs_f64());
        let bound = sample["lower_bound"].as_u64().unwrap();
        println!("{name:28} {strength:>8} {rows:5} {tca:5} {best:5} {bound:6} {wall:5.2} s");
        within_tca += usize::from(rows <= *tca && wall < 5.0);
        at_best += usize::from(rows <= *best && wall < 5.0);
        found.push(format!("{rows} rows in {wall:.2} s"));
    }
    println!(
        "within 5 s, of {} models: no more rows than TCA on {within_tca}, the best known on {at_best}",
        found.len()
    );
    // 60 is their lower bound, at which the search ends.
    println!("the three Vim models: {} (target: 60 in under 1 s)", found[VIM_PAIRWISE].join(", "));
    println!("Vim at strength 3: {} (target: under 478 in 4.25 s)", found[VIM_TRIPLES]);
    if found.len() < MODELS.len() {
        println!("GRISTMILL_MODELS is not set, so the named models were left out");
    }
}
