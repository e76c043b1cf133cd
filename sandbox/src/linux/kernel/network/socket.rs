//! A socket: TCP, UDP, Unix or netlink.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    net::SocketAddr,
    rc::{Rc, Weak},
    time::Duration,
};

use rustix::io::Errno;

use super::{Address, Network, netlink, options::Options};
use crate::{
    Datagram, Dial, Event,
    linux::kernel::{
        files::{Device, Direction, FAILED, HUNG_UP, PEER_DONE, READABLE, Readiness, WRITABLE, when},
        timers::Timer,
    },
    pipe::Breakage,
    stream::{DialOutcome, Duplex, Refused},
};

const LARGEST_UDP_PAYLOAD: usize = 65_507;
/// More are dropped, as by a full buffer.
const MOST_DATAGRAMS: usize = 1024;

#[derive(Default)]
enum State {
    #[default]
    Idle,
    Listening(VecDeque<Rc<Socket>>),
    Connecting(DialOutcome, Rc<Timer>),
    Connected(Duplex),
    /// A datagram socket that `socketpair` made.
    Paired(Weak<Socket>),
}

/// What one call receives.
pub struct Message {
    pub bytes: Vec<u8>,
    /// Before it was cut to fit.
    pub length: usize,
    pub from: Option<Address>,
}

pub struct Socket {
    network: Rc<Network>,
    own: Weak<Self>,
    pub family: i32,
    pub kind: i32,
    pub options: Options,
    /// The process that made it, and the one that made its peer.
    pub owner: i32,
    pub peer_owner: Cell<i32>,
    pub(super) local: RefCell<Option<Address>>,
    peer: RefCell<Option<Address>>,
    state: RefCell<State>,
    datagrams: RefCell<VecDeque<(Address, Vec<u8>)>>,
    error: Cell<Option<Errno>>,
    is_read_shut: Cell<bool>,
    /// The connection is gone in both directions.
    is_broken: Cell<bool>,
    /// Counts the changes that wake both readers and writers.
    changes: Cell<u64>,
}

impl Socket {
    pub fn new(network: &Rc<Network>, family: i32, kind: i32, owner: i32) -> Rc<Self> {
        Self::with_options(network, family, kind, owner, Options::default())
    }

    fn with_options(network: &Rc<Network>, family: i32, kind: i32, owner: i32, options: Options) -> Rc<Self> {
        Rc::new_cyclic(|own| Self {
            network: network.clone(),
            own: own.clone(),
            family,
            kind,
            options,
            owner,
            peer_owner: owner.into(),
            local: None.into(),
            peer: None.into(),
            state: RefCell::default(),
            datagrams: RefCell::default(),
            error: None.into(),
            is_read_shut: false.into(),
            is_broken: false.into(),
            changes: 0.into(),
        })
    }

    pub fn pair(network: &Rc<Network>, kind: i32, owner: i32) -> [Rc<Self>; 2] {
        let [one, other] = [(); 2].map(|()| Self::new(network, libc::AF_UNIX, kind, owner));
        let (near, far) = Duplex::pair(kind == libc::SOCK_SEQPACKET);
        for (socket, peer, end) in [(&one, &other, near), (&other, &one, far)] {
            socket.peer.replace(Some(Address::unspecified(libc::AF_UNIX)));
            socket.enter(if socket.is_connectionless() {
                State::Paired(Rc::downgrade(peer))
            } else {
                State::Connected(end)
            });
        }
        [one, other]
    }

    pub fn is_connectionless(&self) -> bool {
        matches!(self.kind, libc::SOCK_DGRAM | libc::SOCK_RAW)
    }

    pub fn is_listening(&self) -> bool {
        matches!(*self.state.borrow(), State::Listening(_))
    }

    pub fn is_connecting(&self) -> bool {
        self.settle();
        matches!(*self.state.borrow(), State::Connecting(..))
    }

    pub fn local(&self) -> Address {
        self.local.borrow().clone().unwrap_or(Address::unspecified(self.family))
    }

    pub fn peer(&self) -> Option<Address> {
        let is_connected = !self.is_connecting() && !self.is_broken.get();
        self.peer.borrow().clone().filter(|_| is_connected)
    }

    pub fn take_error(&self) -> Option<Errno> {
        self.settle();
        self.error.take()
    }

    pub fn set_option(&self, level: i32, name: i32, value: Vec<u8>) {
        self.options.set(level, name, value);
        self.share_keep_alive();
    }

    fn share_keep_alive(&self) {
        if let State::Connected(end) = &*self.state.borrow() {
            end.outgoing.lock().keep_alive = self.options.keep_alive();
        }
    }

    fn enter(&self, state: State) {
        self.state.replace(state);
        self.share_keep_alive();
        self.note_change();
    }

    fn note_change(&self) {
        self.changes.update(|count| count + 1);
    }

    fn fail(&self, error: Errno) {
        self.error.set(Some(error));
        self.note_change();
    }

    /// Takes note of what the other end, or time, has done to the connection.
    fn settle(&self) {
        let news = match &*self.state.borrow() {
            State::Connecting(outcome, timer) => match outcome.lock().take() {
                Some(answer) => answer.map_err(|Refused| Errno::CONNREFUSED),
                None if timer.expirations.get() > 0 => Err(Errno::TIMEDOUT),
                None => return,
            },
            State::Connected(end) => {
                let Some(breakage) = end.reader.lock().breakage.take() else { return };
                self.is_broken.set(true);
                return self.fail(if breakage == Breakage::Reset { Errno::CONNRESET } else { Errno::TIMEDOUT });
            }
            _ => return,
        };
        match news {
            Ok(end) => self.enter(State::Connected(end)),
            Err(error) => {
                self.enter(State::Idle);
                self.peer.take();
                self.fail(error);
            }
        }
    }

    /// Whether what is sent to `to` comes to this socket.
    pub(super) fn is_at(&self, to: &Address) -> bool {
        self.local.borrow().as_ref().is_some_and(|local| self.covers(local, to))
    }

    fn covers(&self, local: &Address, to: &Address) -> bool {
        match (local, to) {
            (Address::Inet(local), Address::Inet(to)) => {
                let takes_both = local.is_ipv6() && !self.options.is_on(libc::IPPROTO_IPV6, libc::IPV6_V6ONLY);
                let is_wildcard = local.ip().is_unspecified() && (takes_both || local.is_ipv4() == to.is_ipv4());
                local.port() == to.port() && (is_wildcard || local.ip() == to.ip())
            }
            (Address::Unix { file: Some(local), .. }, Address::Unix { file: Some(to), .. }) => local == to,
            _ => local == to,
        }
    }

    pub(super) fn hears(&self, from: &Address) -> bool {
        self.peer.borrow().as_ref().is_none_or(|peer| self.covers(peer, from))
    }

    pub(super) fn would_clash(&self, wanted: &Address, other: &Self) -> bool {
        let both = |name| [self, other].iter().all(|socket| socket.options.is_on(libc::SOL_SOCKET, name));
        let may_share = both(libc::SO_REUSEPORT) || both(libc::SO_REUSEADDR) && !other.is_listening();
        let overlaps = other.is_at(wanted) || self.covers(wanted, &other.local());
        self.kind == other.kind && overlaps && (!may_share || self.family == libc::AF_UNIX)
    }

    pub fn bind(&self, address: Address) -> Result<(), Errno> {
        let own = self.own.upgrade().filter(|_| self.local.borrow().is_none()).ok_or(Errno::INVAL)?;
        let port = self.network.take_port();
        let address = match address {
            Address::Netlink(0) => Address::Netlink(port.into()),
            Address::Unix { name, file } if name.is_empty() => {
                Address::Unix { name: format!("\0{port:05x}").into(), file }
            }
            other => other,
        };
        self.network.bind(&own, address)
    }

    fn bind_if_unbound(&self) -> Result<(), Errno> {
        let needs_address = self.local.borrow().is_none() && self.family != libc::AF_UNIX;
        if needs_address { self.bind(Address::unspecified(self.family)) } else { Ok(()) }
    }

    pub fn listen(&self) -> Result<(), Errno> {
        if self.is_connectionless() {
            return Err(Errno::OPNOTSUPP);
        }
        self.bind_if_unbound()?;
        if matches!(*self.state.borrow(), State::Idle) && self.local.borrow().is_some() {
            self.enter(State::Listening(VecDeque::new()));
        }
        if self.is_listening() { Ok(()) } else { Err(Errno::INVAL) }
    }

    pub fn accept(&self) -> Result<Rc<Self>, Errno> {
        match &mut *self.state.borrow_mut() {
            State::Listening(queue) => queue.pop_front().ok_or(Errno::AGAIN),
            _ => Err(Errno::INVAL),
        }
    }

    /// Its own address and the peer's, as packets to `to` would carry them.
    fn ends(&self, to: Address) -> Result<(Address, Address), Errno> {
        self.bind_if_unbound()?;
        let (Address::Inet(local), Address::Inet(to)) = (self.local(), &to) else { return Ok((self.local(), to)) };
        let (source, target) = self.network.route(to.ip())?;
        let source = if local.ip().is_unspecified() { source } else { local.ip() };
        Ok((Address::Inet((source, local.port()).into()), Address::Inet((target, to.port()).into())))
    }

    /// The address, if it is another machine's.
    fn outside(&self, to: &Address) -> Option<SocketAddr> {
        if let Address::Inet(to) = to { Some(*to).filter(|to| !self.network.is_own(to.ip())) } else { None }
    }

    /// Starts to connect, and gives up when `timer` expires. `None` dissolves a datagram socket's connection.
    pub fn connect(&self, to: Option<Address>, timer: Rc<Timer>) -> Result<(), Errno> {
        self.settle();
        match *self.state.borrow() {
            State::Connecting(..) => return Err(Errno::ALREADY),
            State::Connected(_) | State::Listening(_) => return Err(Errno::ISCONN),
            State::Idle | State::Paired(_) => self.error.take().map_or(Ok(()), Err)?,
        }
        let Some(to) = to else {
            self.peer.take();
            if let Some(Address::Inet(local)) = &mut *self.local.borrow_mut()
                && let Address::Inet(unspecified) = Address::unspecified(self.family)
            {
                local.set_ip(unspecified.ip());
            }
            return Ok(());
        };
        let (from, to) = self.ends(to)?;
        let is_target = |other: &Self| other.kind == self.kind && other.is_at(&to);
        let target = self.network.find(|other| is_target(other) && (other.is_listening() || other.is_connectionless()));
        if self.family == libc::AF_UNIX && target.is_none() {
            return Err(Errno::CONNREFUSED);
        }
        if self.family != libc::AF_UNIX {
            self.local.replace(Some(from.clone()));
        }
        self.peer.replace(Some(to.clone()));
        if !self.is_connectionless() {
            let outcome = DialOutcome::default();
            if let Some(to) = self.outside(&to) {
                let notifier = self.network.notifier.clone();
                self.network.events.push(Event::Dial(Dial { to, outcome: outcome.clone(), notifier }));
            } else {
                if let (None, Address::Inet(to)) = (&target, &to) {
                    self.network.events.push(Event::Refused(*to));
                }
                *outcome.lock() = Some(target.map(|listener| listener.admit(self, from, to)).ok_or(Refused));
            }
            self.enter(State::Connecting(outcome, timer));
        }
        Ok(())
    }

    /// Queues a connection for `accept`, and gives the client's end.
    fn admit(&self, client: &Self, from: Address, to: Address) -> Duplex {
        let (near, far) = Duplex::pair(self.kind == libc::SOCK_SEQPACKET);
        let accepted = Self::with_options(&self.network, self.family, self.kind, self.owner, self.options.clone());
        accepted.local.replace(Some(to));
        accepted.peer.replace(Some(from));
        accepted.peer_owner.set(client.owner);
        client.peer_owner.set(self.owner);
        accepted.enter(State::Connected(near));
        if let State::Listening(queue) = &mut *self.state.borrow_mut() {
            queue.push_back(accepted);
        }
        self.note_change();
        far
    }

    pub fn shut_down(&self, reading: bool, writing: bool) -> Result<(), Errno> {
        if self.is_listening() {
            if reading {
                self.enter(State::Idle);
            }
            return Ok(());
        }
        self.peer().ok_or(Errno::NOTCONN)?;
        self.is_read_shut.update(|is_shut| is_shut | reading);
        if let State::Connected(end) = &mut *self.state.borrow_mut() {
            end.writer.take_if(|_| writing);
        }
        self.note_change();
        Ok(())
    }

    pub(super) fn enqueue(&self, from: Address, payload: Vec<u8>) {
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

    fn send_datagram(&self, payload: Vec<u8>, to: Option<&Address>) -> Result<(), Errno> {
        if let State::Paired(peer) = &*self.state.borrow() {
            return peer.upgrade().map(|peer| peer.enqueue(self.local(), payload)).ok_or(Errno::CONNREFUSED);
        }
        self.bind_if_unbound()?;
        if let Address::Netlink(port) = self.local() {
            let answer = netlink::answer(&payload, port, self.network.address);
            if answer.is_none() {
                self.network.events.tell_unhandled("a netlink request other than for interfaces or addresses".into());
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

impl Drop for Socket {
    fn drop(&mut self) {
        let resets = self.options.resets_on_close();
        let reset = |socket: &Self| {
            if let State::Connected(end) = &*socket.state.borrow() {
                end.outgoing.lock().breakage = Some(Breakage::Reset);
            }
        };
        match &*self.state.borrow() {
            State::Listening(unaccepted) => unaccepted.iter().for_each(|socket| reset(socket)),
            _ if resets => reset(self),
            _ => {}
        }
    }
}
