//! Small programs, each run on the real kernel and in the sandbox, where they must print the same.
//!
//! This binary is also those programs: `PROGRAM` names the one that it is to be.
#![allow(unsafe_code, reason = "the programs make raw system calls")]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "tests")]

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[macro_use]
mod raw;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod containers;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod limits;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod programs;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod promises;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod run;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod servers;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod shortcuts;

use libtest_mimic::{Arguments, Trial};

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn trials() -> Vec<Trial> {
    if let Ok(name) = std::env::var("PROGRAM") {
        let mut all = programs::all()
            .into_iter()
            .chain([promises::PROGRAMS, servers::PROGRAMS, limits::PROGRAMS, shortcuts::PROGRAMS].concat());
        all.find(|(other, _)| *other == name).expect("a program's name").1();
        std::process::exit(0);
    }
    let compared = programs::all().into_iter().map(|(name, _)| {
        Trial::test(format!("as_on_linux::{name}"), move || {
            let native = run::natively(name);
            assert!(!native.is_empty());
            for seed in 0..3 {
                assert_eq!(run::Run::of(name, seed).output_at_success(), native, "with seed {seed}");
            }
            assert_eq!(containers::Pod::of_the_host().program(name), native, "in a container");
            Ok(())
        })
    });
    let promised = [promises::TESTS, containers::TESTS, servers::TESTS, limits::TESTS, shortcuts::TESTS]
        .into_iter()
        .flatten()
        .map(|(name, test)| {
            Trial::test(*name, move || {
                test();
                Ok(())
            })
        });
    compared.chain(promised).collect()
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn trials() -> Vec<Trial> {
    vec![Trial::test("another_platform_is_named_as_the_cause", || {
        assert!(matches!(shakedown_sandbox::check_support(), Err(shakedown_sandbox::Error::Platform)));
        Ok(())
    })]
}

fn main() {
    let trials = trials();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
