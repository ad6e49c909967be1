/// Sessions free on one thread what they took on another, and long texts need fresh pages. The system's allocator is
/// slow at both.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    gristmill::cli::main()
}
