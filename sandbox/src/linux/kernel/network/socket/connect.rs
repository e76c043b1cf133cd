//! How a socket gets its addresses, and how its connection is made and shut down.

use std::{collections::VecDeque, net::SocketAddr, rc::Rc};

use rustix::io::Errno;

use super::{Address, Socket, State};
use crate::{
    Dial, Event,
    linux::kernel::timers::Timer,
    stream::{DialOutcome, Duplex, Refused},
};

impl Socket {
    /// Whether what is sent to `to` comes to this socket.
    pub fn is_at(&self, to: &Address) -> bool {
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

    pub fn hears(&self, from: &Address) -> bool {
        self.peer.borrow().as_ref().is_none_or(|peer| self.covers(peer, from))
    }

    pub fn would_clash(&self, wanted: &Address, other: &Self) -> bool {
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

    pub(super) fn bind_if_unbound(&self) -> Result<(), Errno> {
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
    pub(super) fn ends(&self, to: Address) -> Result<(Address, Address), Errno> {
        self.bind_if_unbound()?;
        let (Address::Inet(local), Address::Inet(to)) = (self.local(), &to) else { return Ok((self.local(), to)) };
        let (source, target) = self.network.route(to.ip())?;
        let source = if local.ip().is_unspecified() { source } else { local.ip() };
        Ok((Address::Inet((source, local.port()).into()), Address::Inet((target, to.port()).into())))
    }

    /// The address, if it is another machine's.
    pub(super) fn outside(&self, to: &Address) -> Option<SocketAddr> {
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
                *outcome.lock() = Some(target.map(|listener| listener.admit(Some(self), from, to)).ok_or(Refused));
            }
            self.enter(State::Connecting(outcome, timer));
        }
        Ok(())
    }

    /// Queues a connection for `accept`, and gives the client's end. A client on another machine has no socket here.
    pub fn admit(&self, client: Option<&Self>, from: Address, to: Address) -> Duplex {
        let (near, far) = Duplex::pair(self.kind == libc::SOCK_SEQPACKET);
        let accepted = Self::with_options(&self.network, self.family, self.kind, self.owner, self.options.clone());
        accepted.local.replace(Some(to));
        accepted.peer.replace(Some(from));
        if let Some(client) = client {
            accepted.peer_owner.set(client.owner);
            client.peer_owner.set(self.owner);
        }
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
}
