//! Keeps the parts of one task from paying for each other's wake-ups.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

/// Keeps a future's size and its stack frame out of its caller's. A frame's every page is touched at each poll, so a
/// part that runs once would otherwise tax the part that runs all the time.
#[inline(never)]
pub fn apart<'a, F: Future + 'a>(make: impl FnOnce() -> F) -> Pin<Box<dyn Future<Output = F::Output> + 'a>> {
    Box::pin(make())
}

/// Does `work`, but polls it only when it has itself been woken.
///
/// `join!` and `select!` poll all their branches when any is woken, and to poll an idle watch goes a dozen
/// layers deep. Spawning would avoid that too, but a task is not frozen or dropped along with its parent.
pub fn when_woken<F: Future>(work: F) -> impl Future<Output = F::Output> {
    WhenWoken { work: Box::pin(work), current: None }
}

struct WhenWoken<F> {
    work: Pin<Box<F>>,
    current: Option<(Arc<Relay>, Waker)>,
}

impl<F: Future> WhenWoken<F> {
    #[inline(never)]
    fn poll_work(&mut self, parent: &Waker) -> Poll<F::Output> {
        self.current.take_if(|(relay, _)| !relay.parent.will_wake(parent));
        let (relay, waker) = self.current.get_or_insert_with(|| {
            let relay = Arc::new(Relay { woken: AtomicBool::new(true), parent: parent.clone() });
            (relay.clone(), relay.into())
        });
        relay.woken.swap(false, Ordering::AcqRel);
        self.work.as_mut().poll(&mut Context::from_waker(waker))
    }
}

impl<F: Future> Future for WhenWoken<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        match &self.current {
            Some((relay, _)) if !relay.woken.load(Ordering::Acquire) && relay.parent.will_wake(context.waker()) => {
                Poll::Pending
            }
            _ => self.poll_work(context.waker()),
        }
    }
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
    use std::{future::poll_fn, pin::pin, time::Duration};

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
