//! What the machine says of itself. It has one processor.

use rand::Rng;
use rustix::io::Errno;
use syscalls::Sysno;

use super::{
    call::{Call, DONE, Outcome, failing, returning},
    time::{MICROSECONDS, time_words},
};
use crate::linux::{host::ClockKind, kernel::MEMORY};

pub fn random_bytes(call: &Call) -> Outcome {
    let mut bytes = vec![0; call.arguments[1].min(32 << 20) as usize];
    call.kernel.random.borrow_mut().fill_bytes(&mut bytes);
    call.write_bytes(call.arguments[0], &bytes)?;
    returning(bytes.len())
}

pub fn name(call: &Call) -> Outcome {
    const FIELD: usize = 65;
    call.as_it_is()?;
    let mut name: Vec<u8> = call.kernel.host_name.bytes().take(FIELD - 1).collect();
    name.resize(FIELD, 0);
    call.write_bytes(call.arguments[0] + FIELD as u64, &name)?;
    DONE
}

pub fn summary(call: &Call) -> Outcome {
    // The time since boot, three loads, memory in all and free, four more sizes, the processes, two sizes, and their unit.
    let words = [call.kernel.clock.now().as_secs(), 0, 0, 0, MEMORY, MEMORY / 2, 0, 0, 0, 0, 1, 0, 0, 1];
    call.write(call.arguments[0], &words)?;
    DONE
}

pub fn usage(call: &Call) -> Outcome {
    let (clock, mut words) = (&call.kernel.clock, [0_u64; 18]);
    let used = clock.read(ClockKind::Processor);
    if call.number == Sysno::times {
        call.write_optional(call.arguments[0], &[used.as_millis() as u64 / 10, 0, 0, 0])?;
        return returning(clock.now().as_millis() / 10);
    }
    words[..2].copy_from_slice(&time_words(used, MICROSECONDS));
    call.write(call.arguments[1], &words)?;
    DONE
}

pub fn processor(call: &Call) -> Outcome {
    call.arguments[..2].iter().try_for_each(|address| call.write_optional(*address, &0_u32))?;
    DONE
}

pub fn processors(call: &Call) -> Outcome {
    if call.int(1) < 8 {
        return failing(Errno::INVAL);
    }
    call.write(call.arguments[2], &1_u64)?;
    returning(8)
}
