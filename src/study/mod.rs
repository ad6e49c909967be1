//! Experiments on selection, minimization and ordering, over suites, granularities and pairs of versions.

mod conduct;
mod configurations;
mod design;
mod export;
mod measure;
mod metrics;
mod results;
mod sheet;

pub use conduct::{Progress, conduct};
pub use design::{Design, FOLDER, Subset, Technique};
pub use results::{Fault, OrderRow, Results, Setting, SubsetRow};
pub use sheet::{Part, Row, sheet};
