//! Specifications from which tests and configurations are derived.

pub mod covering;
pub mod generate;
pub mod model;
pub mod tsl;
