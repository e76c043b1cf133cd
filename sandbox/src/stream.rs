//! Connections, and the caller's end of those that leave the sandbox.

use std::{
    io,
    net::SocketAddr,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll},
    time::Duration,
};

use futures::task::AtomicWaker;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::pipe::{Breakage, Pipe, Reader, SharedPipe, Writer};

/// For each direction. It is near to what Linux gives a new socket.
const BUFFER: usize = 256 << 10;

/// One end of a connection.
#[derive(Debug)]
pub struct Duplex {
    pub reader: Reader,
    /// `None` once it is shut down.
    pub writer: Option<Writer>,
    pub outgoing: SharedPipe,
}

impl Duplex {
    pub fn pair(keeps_boundaries: bool) -> (Self, Self) {
        let (there, back) = (Pipe::shared(BUFFER, keeps_boundaries), Pipe::shared(BUFFER, keeps_boundaries));
        let end = |from, to: &SharedPipe| Self {
            reader: Reader::new(from),
            writer: Some(Writer::new(to)),
            outgoing: to.clone(),
        };
        (end(&back, &there), end(&there, &back))
    }
}

impl Drop for Duplex {
    /// To close with data unread is to reset.
    fn drop(&mut self) {
        if self.reader.lock().len() > 0 {
            self.outgoing.lock().breakage.get_or_insert(Breakage::Reset);
        }
    }
}

/// Tells whoever runs the sandbox that a thread in it may be able to go on.
#[derive(Debug, Default)]
pub struct Notifier {
    is_set: AtomicBool,
    waker: AtomicWaker,
}

impl Notifier {
    pub fn notify(&self) {
        self.is_set.store(true, Ordering::Release);
        self.waker.wake();
    }

    pub fn clear(&self) {
        self.is_set.store(false, Ordering::Release);
    }

    pub fn poll(&self, context: &mut Context<'_>) -> Poll<()> {
        self.waker.register(context.waker());
        if self.is_set.load(Ordering::Acquire) { Poll::Ready(()) } else { Poll::Pending }
    }
}

/// How a dial has ended: with the program's end of a connection, or refused.
pub type DialOutcome = Arc<Mutex<Option<Result<Duplex, Refused>>>>;

#[derive(Debug)]
pub struct Refused;

/// An attempt to connect. If it is dropped, the program hears nothing, and gives up when Linux would.
#[derive(Debug)]
pub struct Dial {
    /// Whom it is for.
    pub to: SocketAddr,
    pub(crate) outcome: DialOutcome,
    pub(crate) notifier: Arc<Notifier>,
}

impl Dial {
    /// Completes the handshake.
    pub fn accept(self) -> Stream {
        let (inside, outside) = Duplex::pair(false);
        *self.outcome.lock() = Some(Ok(inside));
        self.notifier.notify();
        Stream::new(outside, self.notifier)
    }

    /// Answers as a closed port does.
    pub fn refuse(self) {
        *self.outcome.lock() = Some(Err(Refused));
        self.notifier.notify();
    }

    /// Whether the program has stopped waiting for an answer.
    pub fn is_abandoned(&self) -> bool {
        Arc::strong_count(&self.outcome) == 1
    }
}

/// The far end of one of the program's TCP connections. To drop it is to close it.
#[derive(Debug)]
pub struct Stream {
    end: Duplex,
    notifier: Arc<Notifier>,
}

impl Stream {
    pub(crate) fn new(end: Duplex, notifier: Arc<Notifier>) -> Self {
        Self { end, notifier }
    }

    /// Ends it as a machine does that knows nothing of the connection.
    pub fn reset(self) {
        self.end.outgoing.lock().breakage = Some(Breakage::Reset);
    }

    /// For how long the program's end bears a silent peer while it has nothing to send. `None` is for ever.
    pub fn keep_alive(&self) -> Option<Duration> {
        self.end.reader.lock().keep_alive
    }

    /// Ends it as the program's own machine does, when the peer has been silent for too long.
    pub fn time_out(self) {
        self.end.outgoing.lock().breakage = Some(Breakage::TimedOut);
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.notifier.notify();
    }
}

impl AsyncRead for Stream {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let mut pipe = self.end.reader.lock();
        if pipe.len() == 0 && pipe.writers > 0 {
            pipe.read_waker = Some(context.waker().clone());
            return Poll::Pending;
        }
        if pipe.room() == 0 {
            self.notifier.notify();
        }
        buffer.put_slice(&pipe.pop(buffer.remaining()));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let Some(mut pipe) = self.end.writer.as_ref().map(Writer::lock).filter(|pipe| pipe.readers > 0) else {
            return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
        };
        if pipe.room() == 0 {
            pipe.write_waker = Some(context.waker().clone());
            return Poll::Pending;
        }
        self.notifier.notify();
        Poll::Ready(Ok(pipe.push(bytes)))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.end.writer = None;
        self.notifier.notify();
        Poll::Ready(Ok(()))
    }
}
