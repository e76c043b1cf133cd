//! Makes each plan once, at each size given, and prints its name. `.ci/planning-speed` runs this under callgrind, which
//! counts the instructions of each call of `counted`.

use std::num::ParseIntError;

use shakedown_benches::{PLANNERS, POLICIES, Planning};

#[inline(never)]
fn counted(planning: &Planning) {
    planning();
}

fn main() -> Result<(), ParseIntError> {
    let sizes: Vec<usize> = std::env::args().skip(1).map(|size| size.parse()).collect::<Result<_, _>>()?;
    for planner in PLANNERS {
        for policy in POLICIES {
            for size in &sizes {
                counted(&(planner.prepare)(*size, policy));
                println!("{} {policy} {size}", planner.name);
            }
        }
    }
    Ok(())
}
