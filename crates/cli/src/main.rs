//! The `schemarouter` program.

/// Loading a large document is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    schemarouter_cli::run(std::env::args_os().collect()).into()
}
