//! Stops one of the operator's calls until a step that waits for it has been taken.

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::call::Call;
use crate::scenario::{CallPattern, Phase};

#[derive(Default)]
pub struct Tripwires(Mutex<Vec<Wire>>);

struct Wire {
    pattern: CallPattern,
    seen: u32,
    step: oneshot::Sender<Hold>,
}

/// The step's end of a wire.
pub struct Tripwire(oneshot::Receiver<Hold>);

/// The call goes on when this is dropped.
pub struct Hold {
    _release: oneshot::Sender<()>,
}

impl Tripwire {
    pub async fn tripped(self) -> Hold {
        match self.0.await {
            Ok(hold) => hold,
            Err(_) => std::future::pending().await,
        }
    }
}

impl Tripwires {
    pub fn set(&self, pattern: CallPattern) -> Tripwire {
        let (step, tripwire) = oneshot::channel();
        self.0.lock().push(Wire { pattern, seen: 0, step });
        Tripwire(tripwire)
    }

    pub(super) async fn pass(&self, call: &Call, phase: Phase) {
        let is_tripped = |wire: &mut Wire| {
            wire.seen += u32::from(wire.pattern.phase == phase && call.fits(&wire.pattern.calls));
            wire.seen == wire.pattern.occurrence.get()
        };
        let tripped: Vec<_> = self.0.lock().extract_if(.., is_tripped).collect();
        for wire in tripped {
            let (_release, released) = oneshot::channel();
            if wire.step.send(Hold { _release }).is_ok() {
                _ = released.await;
            }
        }
    }
}
