//! The engine through the command line, on small subjects that each do one awkward thing.

mod cache;
mod capture;
mod commands;
mod comparing;
mod converting;
mod corpus;
mod databases;
mod dialogue;
mod directories;
mod faults;
mod files;
mod home;
mod inputs;
mod limits;
mod names;
mod noise;
#[path = "../support/noise/mod.rs"]
#[allow(dead_code)]
mod noise_library;
mod observing;
mod passwords;
mod portable;
mod processes;
#[path = "../support/project.rs"]
#[allow(dead_code)]
mod project;
mod prompts;
#[path = "../support/real.rs"]
mod real;
mod regressions;
mod released;
mod releases;
mod safety;
mod screens;
mod scripts;
mod servers;
mod simulation;
mod together;
mod toy;
mod unwritable;
mod views;
