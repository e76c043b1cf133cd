//! Stops one of the operator's calls until a step that waits for it has been taken.

use parking_lot::Mutex;
use shakedown_core::{kubernetes::Phase, scenario::CallPattern};
use tokio::sync::oneshot;

use crate::runner::call::Call;

#[derive(Default)]
pub struct Breakpoints(Mutex<Vec<Armed>>);

struct Armed {
    pattern: CallPattern,
    seen: u32,
    step: oneshot::Sender<Hold>,
}

/// Resolves when the call has come.
pub type Breakpoint = oneshot::Receiver<Hold>;

/// The call goes on when this is dropped.
pub type Hold = oneshot::Sender<()>;

impl Breakpoints {
    pub fn set(&self, pattern: CallPattern) -> Breakpoint {
        let (step, breakpoint) = oneshot::channel();
        self.0.lock().push(Armed { pattern, seen: 0, step });
        breakpoint
    }

    pub(super) async fn pass(&self, call: &Call, phase: Phase) {
        let is_hit = |armed: &mut Armed| {
            armed.seen += u32::from(armed.pattern.phase == phase && call.fits(&armed.pattern.calls));
            armed.seen == armed.pattern.occurrence.get()
        };
        let hit: Vec<_> = self.0.lock().extract_if(.., is_hit).collect();
        for armed in hit {
            let (hold, released) = oneshot::channel();
            if armed.step.send(hold).is_ok() {
                _ = released.await;
            }
        }
    }
}
