//! The sizes of covering arrays, and the time that they take.
//!
//! `GRISTMILL_MODELS` may name a folder of further `.pict` models, which are sampled at strength 2.

use std::fs;
use std::path::Path;
use std::time::Instant;

use crate::project::Project;

/// So many options with so many values each.
type Shape = &'static [(usize, usize)];

const VIM: Shape = &[(77, 2), (7, 3), (2, 4), (3, 6), (1, 10)];

/// Each with its strength, and the seconds that it is given.
const MODELS: &[(Shape, &str, &str)] = &[
    (&[(4, 3)], "2", "4"),
    (&[(15, 4), (17, 3), (29, 2)], "2", "4"),
    (&[(20, 10)], "2", "4"),
    (VIM, "2", "4"),
    (&[(80, 2), (7, 3), (2, 4), (3, 6), (1, 10)], "2", "4"),
    (&[(65, 2), (6, 3), (1, 4), (3, 6), (1, 10)], "2", "4"),
    (&[(6, 3)], "3", "4"),
    (&[(7, 5)], "3", "4"),
    (&[(50, 2)], "3", "4"),
    (VIM, "3", "3.5"),
];

pub fn sizes() {
    let project = Project::empty();
    for (shape, strength, seconds) in MODELS {
        let sizes = shape.iter().flat_map(|&(options, values)| std::iter::repeat_n(values, options));
        let values = |size: usize| (0..size).map(|value| value.to_string()).collect::<Vec<_>>().join(", ");
        let text: String = sizes.enumerate().map(|(option, size)| format!("p{option}: {}\n", values(size))).collect();
        let name: Vec<_> = shape.iter().map(|(options, values)| format!("{values}^{options}")).collect();
        measure(&project, &name.join(" "), &project.write("model.pict", text).path("model.pict"), [strength, seconds]);
    }
    let Some(folder) = std::env::var_os("GRISTMILL_MODELS") else { return };
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    for file in files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "pict")) {
        measure(&project, &file.file_stem().unwrap().to_string_lossy(), file, ["2", "4"]);
    }
}

fn measure(project: &Project, name: &str, file: &Path, [strength, seconds]: [&str; 2]) {
    let begun = Instant::now();
    let (sample, code) =
        project.json(&["sample", file.to_str().unwrap(), "--strength", strength, "--seconds", seconds]);
    assert_eq!(code, 0, "{sample:#}");
    let (rows, wall) = (sample["rows"].as_array().unwrap().len(), begun.elapsed().as_secs_f64());
    println!("{name:32} strength {strength} {rows:5} rows {wall:6.2} s wall   lower bound {}", sample["lower_bound"]);
}
