//! The machine's network: loopback and one address. What is for another machine goes to the caller.

mod address;
mod netlink;
mod options;
mod socket;

use std::{
    cell::{Cell, RefCell},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    ops::RangeInclusive,
    rc::{Rc, Weak},
    sync::Arc,
};

pub use address::Address;
use rustix::io::Errno;
pub use socket::{Message, Socket};

use super::events::Events;
use crate::{Datagram, Stream, stream::Notifier};

const EPHEMERAL_PORTS: RangeInclusive<u16> = 32_768..=60_999;

pub struct Network {
    address: Ipv4Addr,
    events: Rc<Events>,
    pub notifier: Arc<Notifier>,
    bound: RefCell<Vec<Weak<Socket>>>,
    next_port: Cell<u16>,
}

impl Network {
    pub fn new(address: Ipv4Addr, events: Rc<Events>) -> Self {
        let next_port = (*EPHEMERAL_PORTS.start()).into();
        Self { address, events, notifier: Arc::default(), bound: RefCell::default(), next_port }
    }

    fn is_own(&self, address: IpAddr) -> bool {
        address.is_loopback() || address.is_unspecified() || address == self.address
    }

    /// The address that packets to `to` come from, and the one that they go to.
    fn route(&self, to: IpAddr) -> Result<(IpAddr, IpAddr), Errno> {
        match to {
            IpAddr::V4(_) if to.is_unspecified() => Ok((Ipv4Addr::LOCALHOST.into(), Ipv4Addr::LOCALHOST.into())),
            IpAddr::V4(_) if to.is_loopback() => Ok((Ipv4Addr::LOCALHOST.into(), to)),
            IpAddr::V4(_) => Ok((self.address.into(), to)),
            IpAddr::V6(_) if self.is_own(to) => Ok((Ipv6Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into())),
            IpAddr::V6(_) => Err(Errno::NETUNREACH),
        }
    }

    fn find(&self, is_wanted: impl Fn(&Socket) -> bool) -> Option<Rc<Socket>> {
        self.bound.borrow().iter().filter_map(Weak::upgrade).find(|socket| is_wanted(socket))
    }

    /// Gives the socket that address, or one like it with a free port.
    fn bind(&self, socket: &Rc<Socket>, mut address: Address) -> Result<(), Errno> {
        let is_free = |address: &Address| self.find(|other| socket.would_clash(address, other)).is_none();
        match address {
            Address::Inet(wanted) if !self.is_own(wanted.ip()) => return Err(Errno::ADDRNOTAVAIL),
            Address::Inet(wanted) if wanted.port() == 0 => {
                let mut addresses =
                    EPHEMERAL_PORTS.map(|_| Address::Inet(SocketAddr::new(wanted.ip(), self.take_port())));
                address = addresses.find(is_free).ok_or(Errno::ADDRINUSE)?;
            }
            _ if !is_free(&address) => return Err(Errno::ADDRINUSE),
            _ => {}
        }
        socket.local.replace(Some(address));
        let mut bound = self.bound.borrow_mut();
        bound.retain(|other| other.strong_count() > 0);
        bound.push(Rc::downgrade(socket));
        Ok(())
    }

    fn take_port(&self) -> u16 {
        let next = Some(self.next_port.get() + 1).filter(|next| EPHEMERAL_PORTS.contains(next));
        self.next_port.replace(next.unwrap_or(*EPHEMERAL_PORTS.start()))
    }

    pub fn connect(&self, from: IpAddr, port: u16) -> Option<Stream> {
        let to = Address::Inet((self.address, port).into());
        let listener = self.find(|socket| socket.is_listening() && socket.is_at(&to))?;
        let end = listener.admit(None, Address::Inet((from, self.take_port()).into()), to);
        Some(Stream::new(end, self.notifier.clone()))
    }

    pub fn deliver(&self, Datagram { from, to, payload }: Datagram) {
        self.deliver_here(Address::Inet(from), &Address::Inet(to), payload);
    }

    /// Says whether there was a socket for it.
    fn deliver_here(&self, from: Address, to: &Address, payload: Vec<u8>) -> bool {
        let socket = self.find(|socket| socket.kind == libc::SOCK_DGRAM && socket.is_at(to) && socket.hears(&from));
        socket.map(|socket| socket.enqueue(from, payload)).is_some()
    }
}
