//! Carries one TCP connection to a real program, across the simulated network.

use std::time::Duration;

use shakedown_ports::network::{End, Link};
use shakedown_sandbox::Stream;
use shakedown_sim::Simulator;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream, split},
    time::{sleep, timeout},
};

/// How long Linux goes on sending data that nobody acknowledges.
pub const RETRANSMISSION_LIMIT: Duration = Duration::from_secs(925);
const MOST_IN_FLIGHT: usize = 64 << 10;

/// One end of a connection.
pub trait Socket: AsyncRead + AsyncWrite + Unpin + Sized {
    fn keep_alive(&self) -> Option<Duration> {
        None
    }

    fn end(self, _: Ending) {}
}

#[derive(Clone, Copy)]
pub enum Ending {
    Closed,
    Reset,
    TimedOut,
}

impl Socket for DuplexStream {}

impl Socket for Stream {
    fn keep_alive(&self) -> Option<Duration> {
        self.keep_alive()
    }

    fn end(self, ending: Ending) {
        match ending {
            Ending::Closed => drop(self),
            Ending::Reset => self.reset(),
            Ending::TimedOut => self.time_out(),
        }
    }
}

/// The links that a connection needs.
pub struct Path<'a> {
    pub simulator: &'a Simulator,
    pub links: &'a [Link],
}

impl Path<'_> {
    pub fn is_open(&self) -> bool {
        let is_up = |end: &End| !matches!(end, End::Node(node) if !self.simulator.is_powered(node));
        self.links.iter().all(|link| if link.from == link.to { is_up(&link.to) } else { self.simulator.carries(link) })
    }

    fn has_dead_end(&self) -> bool {
        let mut ends = self.links.iter().flat_map(|link| [&link.from, &link.to]);
        ends.any(|end| matches!(end, End::Node(node) if !self.simulator.is_powered(node)))
    }

    pub async fn relay(&self, mut one: impl Socket, mut other: impl Socket) {
        // By now the programs have set their options.
        sleep(self.simulator.latency()).await;
        let patience = one.keep_alive().into_iter().chain(other.keep_alive()).min().unwrap_or(RETRANSMISSION_LIMIT);
        let ((from_one, to_one), (from_other, to_other)) = (split(&mut one), split(&mut other));
        let both = futures::future::try_join(self.carry(from_one, to_other), self.carry(from_other, to_one));
        let ending = tokio::select! {
            biased;
            ending = self.loss(patience) => ending,
            outcome = both => if outcome.is_ok() { Ending::Closed } else { Ending::Reset },
        };
        one.end(ending);
        other.end(ending);
    }

    /// A cut holds what is sent back, and it arrives once that heals.
    async fn carry(&self, mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> std::io::Result<()> {
        let mut piece = vec![0; MOST_IN_FLIGHT];
        loop {
            let length = from.read(&mut piece).await?;
            sleep(self.simulator.latency()).await;
            self.simulator.until(|| self.is_open()).await;
            if length == 0 {
                return to.shutdown().await;
            }
            to.write_all(&piece[..length]).await?;
        }
    }

    /// A machine that has lost power says nothing until it is back, and then knows nothing of the connection.
    async fn loss(&self, patience: Duration) -> Ending {
        loop {
            self.simulator.until(|| !self.is_open()).await;
            let mut has_died = false;
            let healing = self.simulator.until(|| {
                has_died |= self.has_dead_end();
                self.is_open()
            });
            match timeout(patience, healing).await {
                Err(_) => return Ending::TimedOut,
                Ok(()) if has_died => return Ending::Reset,
                Ok(()) => {}
            }
        }
    }
}
