//! Rebuilds the binary when the files that it carries change, and links it to start quickly.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=workspaces/outpost");
    println!("cargo::rerun-if-changed=themes");
    // The binary starts again for each keeper and each captured call. At a fixed address, it has no pointers to adjust.
    if is_linked_by_glibc() {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}

fn is_linked_by_glibc() -> bool {
    let target = env::var("TARGET").unwrap_or_default();
    let features = env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    target.ends_with("-linux-gnu") && !features.contains("crt-static")
}
