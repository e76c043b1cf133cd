//! The `shakedown` command.

/// A run is mostly small allocations that are soon freed, which this serves faster than the system does.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    shakedown::main()
}
