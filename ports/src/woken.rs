//! Keeps the parts of one task from paying for each other's wake-ups.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

/// Does `work`, but polls it only when it has itself been woken.
///
/// `join!` and `select!` poll all their branches when any is woken, and to poll an idle watch goes a dozen
/// layers deep. Spawning would avoid that too, but a task is not frozen or dropped along with its parent.
pub async fn when_woken<F: Future>(work: F) -> F::Output {
    let mut work = pin!(work);
    let mut current: Option<(Arc<Relay>, Waker)> = None;
    poll_fn(|context| {
        current.take_if(|(relay, _)| !relay.parent.will_wake(context.waker()));
        let (relay, waker) = current.get_or_insert_with(|| {
            let relay = Arc::new(Relay { woken: AtomicBool::new(true), parent: context.waker().clone() });
            (relay.clone(), relay.into())
        });
        if relay.woken.load(Ordering::Acquire) && relay.woken.swap(false, Ordering::AcqRel) {
            work.as_mut().poll(&mut Context::from_waker(waker))
        } else {
            Poll::Pending
        }
    })
    .await
}

struct Relay {
    woken: AtomicBool,
    parent: Waker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.woken.store(true, Ordering::Release);
        self.parent.wake_by_ref();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_busy_neighbour_costs_no_polls() {
        let (mut polls, mut slow) = (0, pin!(sleep(Duration::from_secs(60))));
        let counted = poll_fn(|context| {
            polls += 1;
            slow.as_mut().poll(context)
        });
        let busy = async {
            for _ in 0..100 {
                sleep(Duration::from_secs(1)).await;
            }
        };
        tokio::join!(when_woken(counted), busy);
        assert_eq!(polls, 2);
    }
}
