//! Sending and receiving, and when a socket is ready for either.

use std::time::Duration;

use rustix::io::Errno;

use super::{Address, Socket, State};
use crate::{
    Datagram, Event,
    linux::kernel::{
        files::{Device, Direction, FAILED, HUNG_UP, PEER_DONE, READABLE, Readiness, WRITABLE, when},
        network::netlink,
    },
    stream::Duplex,
};

const LARGEST_UDP_PAYLOAD: usize = 65_507;
/// More are dropped, as by a full buffer.
const MOST_DATAGRAMS: usize = 1024;

/// What one call receives.
pub struct Message {
    pub bytes: Vec<u8>,
    /// Before it was cut to fit.
    pub length: usize,
    pub from: Option<Address>,
}

impl Socket {
    pub fn enqueue(&self, from: Address, payload: Vec<u8>) {
        let mut datagrams = self.datagrams.borrow_mut();
        if datagrams.len() < MOST_DATAGRAMS || self.family == libc::AF_UNIX {
            datagrams.push_back((from, payload));
            self.note_change();
        }
    }

    pub fn send(&self, bytes: &[u8], to: Option<&Address>) -> Result<usize, Errno> {
        self.take_error().map_or(Ok(()), Err)?;
        if self.is_connectionless() {
            return self.send_datagram(bytes.to_vec(), to).map(|()| bytes.len());
        }
        let state = self.state.borrow();
        let mut pipe = match &*state {
            State::Connected(Duplex { writer: Some(writer), .. }) if !self.is_broken.get() => writer.lock(),
            State::Connecting(..) => return Err(Errno::AGAIN),
            State::Idle if self.family == libc::AF_UNIX => return Err(Errno::NOTCONN),
            _ => return Err(Errno::PIPE),
        };
        match (pipe.readers, pipe.room()) {
            (0, _) if self.family == libc::AF_UNIX => Err(Errno::PIPE),
            // TCP learns that the peer has closed only from the answer to this.
            (0, _) => {
                self.is_broken.set(true);
                self.fail(Errno::PIPE);
                Ok(bytes.len())
            }
            (_, 0) => Err(Errno::AGAIN),
            _ => Ok(pipe.push(bytes)),
        }
    }

    /// What there is to read, if it is no more than `most` bytes, and a read after that is sure to give `EAGAIN`.
    pub fn all_incoming(&self, most: usize) -> Option<Vec<u8>> {
        let is_open = self.kind == libc::SOCK_STREAM && self.readiness().events & (PEER_DONE | FAILED | HUNG_UP) == 0;
        let State::Connected(end) = &*self.state.borrow() else { return None };
        let pipe = end.reader.lock();
        (is_open && pipe.len() <= most).then(|| pipe.peek(most))
    }

    /// Whether it would take so many bytes at once, for a peer outside the sandbox.
    pub fn is_sure_to_send_out(&self, count: usize) -> bool {
        let leads_out = self.peer().is_some_and(|peer| self.outside(&peer).is_some());
        let State::Connected(Duplex { writer: Some(writer), .. }) = &*self.state.borrow() else { return false };
        let pipe = writer.lock();
        leads_out && self.error.get().is_none() && pipe.readers > 0 && pipe.room() >= count
    }

    fn send_datagram(&self, payload: Vec<u8>, to: Option<&Address>) -> Result<(), Errno> {
        if let State::Paired(peer) = &*self.state.borrow() {
            return peer.upgrade().map(|peer| peer.enqueue(self.local(), payload)).ok_or(Errno::CONNREFUSED);
        }
        self.bind_if_unbound()?;
        if let Address::Netlink(port) = self.local() {
            let answer = netlink::answer(&payload, port, self.network.address);
            if answer.is_none() {
                self.network
                    .events
                    .tell_unhandled("a netlink request other than a list of interfaces or routes".into());
            }
            return answer.map(|answer| self.enqueue(Address::Netlink(0), answer)).ok_or(Errno::OPNOTSUPP);
        }
        let (from, to) = self.ends(to.cloned().or(self.peer()).ok_or(Errno::DESTADDRREQ)?)?;
        match (from, self.outside(&to)) {
            (Address::Inet(_), _) if payload.len() > LARGEST_UDP_PAYLOAD => return Err(Errno::MSGSIZE),
            (Address::Inet(from), Some(to)) => {
                self.network.events.push(Event::Datagram(Datagram { from, to, payload }))
            }
            (from, _) => match self.network.deliver_here(from, &to, payload) {
                false if self.family == libc::AF_UNIX => return Err(Errno::CONNREFUSED),
                false if self.peer().is_some() => self.fail(Errno::CONNREFUSED),
                _ => {}
            },
        }
        Ok(())
    }

    pub fn receive(&self, most: usize, peeks: bool) -> Result<Message, Errno> {
        self.settle();
        let mut is_at_end = self.is_read_shut.get() || self.is_broken.get();
        match &*self.state.borrow() {
            _ if self.is_connectionless() => {
                let mut datagrams = self.datagrams.borrow_mut();
                if let Some((from, mut bytes)) = if peeks { datagrams.front().cloned() } else { datagrams.pop_front() }
                {
                    let length = bytes.len();
                    bytes.truncate(most);
                    return Ok(Message { bytes, length, from: Some(from) });
                }
            }
            State::Connected(end) => {
                let mut pipe = end.reader.lock();
                if pipe.len() > 0 {
                    let whole = pipe.next_message();
                    let bytes = if peeks { pipe.peek(most) } else { pipe.pop(most) };
                    return Ok(Message { length: whole.unwrap_or(bytes.len()), bytes, from: None });
                }
                is_at_end |= pipe.writers == 0 || most == 0;
            }
            State::Connecting(..) => {}
            _ => return Err(self.error.take().unwrap_or(Errno::NOTCONN)),
        }
        // That error is for writers: a reader sees the peer's orderly close.
        if self.error.get() != Some(Errno::PIPE) {
            self.error.take().map_or(Ok(()), Err)?;
        }
        if is_at_end { Ok(Message { bytes: Vec::new(), length: 0, from: None }) } else { Err(Errno::AGAIN) }
    }
}

impl Device for Socket {
    fn readiness(&self) -> Readiness {
        self.settle();
        let (mut read_edge, mut write_edge) = (self.changes.get(), self.changes.get());
        let events = match &*self.state.borrow() {
            _ if self.is_connectionless() => when(!self.datagrams.borrow().is_empty(), READABLE) | WRITABLE,
            State::Listening(queue) => when(!queue.is_empty(), READABLE),
            State::Connecting(..) => 0,
            State::Connected(end) => {
                let (incoming, outgoing) = (end.reader.lock(), end.outgoing.lock());
                read_edge += incoming.arrivals;
                write_edge += outgoing.drains;
                let is_closed = self.is_broken.get() || outgoing.readers == 0 && self.family == libc::AF_UNIX;
                let is_read_done = is_closed || incoming.writers == 0 || self.is_read_shut.get();
                let is_write_done = is_closed || end.writer.is_none();
                when(incoming.len() > 0, READABLE)
                    | when(is_read_done, READABLE | PEER_DONE)
                    | when(is_write_done || outgoing.room() > 0 || outgoing.readers == 0, WRITABLE)
                    | when(is_read_done && is_write_done, HUNG_UP)
            }
            _ => WRITABLE | HUNG_UP | when(self.error.get().is_some(), READABLE | PEER_DONE),
        };
        Readiness { events: events | when(self.error.get().is_some(), FAILED), read_edge, write_edge }
    }

    fn read(&self, most: usize) -> Result<Vec<u8>, Errno> {
        self.receive(most, false).map(|message| message.bytes)
    }

    fn write(&self, bytes: &[u8]) -> Result<usize, Errno> {
        self.send(bytes, None)
    }

    fn available(&self) -> Result<usize, Errno> {
        self.settle();
        match &*self.state.borrow() {
            State::Connected(end) => Ok(end.reader.lock().len()),
            _ => Ok(self.datagrams.borrow().front().map_or(0, |(_, payload)| payload.len())),
        }
    }

    fn timeout(&self, direction: Direction) -> Option<Duration> {
        self.options.timeout(if matches!(direction, Direction::Read) { libc::SO_RCVTIMEO } else { libc::SO_SNDTIMEO })
    }

    fn mode(&self) -> Option<u16> {
        None
    }
}
