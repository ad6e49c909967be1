//! Specifications from which tests and configurations are derived.

pub mod tsl;
