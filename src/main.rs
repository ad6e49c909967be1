/// Comparing long texts takes many fresh pages, which the system's allocator gets one fault at a time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    gristmill::cli::main()
}
