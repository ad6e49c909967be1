//! Rebuilds the binary when the files that it carries change.

fn main() {
    println!("cargo::rerun-if-changed=workspaces/outpost");
    println!("cargo::rerun-if-changed=themes");
}
