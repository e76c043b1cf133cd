//! A socket: TCP, UDP, Unix or netlink.

mod connect;
mod transfer;

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::{Rc, Weak},
};

use rustix::io::Errno;
pub use transfer::Message;

use super::{Address, Network, options::Options};
use crate::{
    linux::kernel::timers::Timer,
    pipe::Breakage,
    stream::{DialOutcome, Duplex, Refused},
};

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
