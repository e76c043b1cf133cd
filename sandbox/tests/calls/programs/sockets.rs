use std::{
    net::{TcpListener, TcpStream, UdpSocket},
    os::{
        fd::{AsRawFd, IntoRawFd},
        unix::net::{UnixDatagram, UnixListener, UnixStream},
    },
    time::Duration,
};

use libc::*;

use crate::raw::{Named, child, events, get, later, nap, put, slow, text};

pub const ALL: &[Named] = named![
    tcp,
    tcp_without_waiting,
    tcp_endings,
    a_killed_reader_hangs_up,
    ports,
    socket_options,
    udp,
    messages,
    unix_paths,
    unix_pairs,
    interfaces,
];

/// `struct sockaddr_in`.
fn loopback(port: u16) -> [u16; 8] {
    [AF_INET as u16, port.to_be(), 127, 1 << 8, 0, 0, 0, 0]
}

fn listener() -> (i32, [u16; 8]) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = loopback(listener.local_addr().unwrap().port());
    (listener.into_raw_fd(), address)
}

fn connection() -> (i64, i64) {
    let ((listener, address), client) = (listener(), sys!(socket, AF_INET, SOCK_STREAM, 0));
    assert_eq!(sys!(connect, client, &address, 16), 0);
    (client, sys!(accept, listener, 0, 0))
}

fn option(socket: i64, level: i32, name: i32) -> i32 {
    let mut value = -1;
    sys!(getsockopt, socket, level, name, &mut value, &mut 4);
    value
}

fn tcp() {
    let ((listener, address), client) = (listener(), sys!(socket, AF_INET, SOCK_STREAM, 0));
    let ([mut own, mut peer], mut length, mut buffer) = ([[0_u16; 8]; 2], 99, [0; 6]);
    show!(
        get(client),
        put(client, "x"),
        sys!(getpeername, client, &mut peer, &mut 16),
        events(client, 0),
        events(listener, 0)
    );
    later(move || _ = sys!(connect, client, &address, 16) + put(client, "abc"));
    let server = sys!(accept4, listener, &mut peer, &mut length, SOCK_CLOEXEC);
    show!(length, sys!(getsockname, client, &mut own, &mut 16), own == peer, sys!(fcntl, server, F_GETFD));
    show!(text(sys!(recvfrom, server, &mut buffer, 2, MSG_PEEK, 0, 0), &buffer), sys!(connect, client, &address, 16));
    later(move || _ = sys!(sendto, client, "def", 3, 0, 0, 0));
    show!(text(sys!(recvfrom, server, &mut buffer, 6, MSG_WAITALL, 0, 0), &buffer));
    show!(sys!(recvfrom, server, &mut buffer, 6, MSG_DONTWAIT, 0, 0), sys!(accept, client, 0, 0), sys!(listen, 1, 1));
    let writer =
        std::thread::spawn(move || (sys!(write, client, &vec![0_u8; 9 << 20][..], 9 << 20), sys!(close, client)));
    show!(sys!(recvfrom, server, &mut vec![0_u8; 10 << 20][..], 10 << 20, MSG_WAITALL, 0, 0), writer.join());
}

fn tcp_without_waiting() {
    let ((listener, address), new) = (listener(), || sys!(socket, AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
    let (accepted, refused) = (new(), new());
    show!(sys!(connect, accepted, &address, 16), events(accepted, POLLOUT), option(accepted, SOL_SOCKET, SO_ERROR));
    show!(events(listener, POLLIN), get(accepted), sys!(close, listener), events(accepted, POLLIN), get(accepted));
    show!(sys!(connect, refused, &address, 16), events(refused, POLLOUT), option(refused, SOL_SOCKET, SO_ERROR));
    show!(option(refused, SOL_SOCKET, SO_ERROR), sys!(connect, sys!(socket, AF_INET, SOCK_STREAM, 0), &address, 16));
}

fn tcp_endings() {
    let (client, server) = connection();
    show!(put(client, "last"), sys!(shutdown, client, SHUT_WR), events(server, POLLRDHUP), get(server), get(server));
    show!(
        put(client, "x"),
        put(server, "reply"),
        get(client),
        sys!(close, server),
        events(client, POLLIN),
        get(client)
    );

    let (client, server) = connection();
    show!(
        sys!(close, server),
        events(client, POLLIN),
        put(client, "x"),
        events(client, POLLHUP),
        put(client, "x"),
        get(client)
    );

    let (client, server) = connection();
    show!(
        put(client, "unread"),
        events(server, POLLIN),
        sys!(close, server),
        events(client, POLLHUP),
        get(client),
        get(client)
    );

    let (client, server) = connection();
    show!(sys!(setsockopt, server, SOL_SOCKET, SO_LINGER, &[1, 0], 8), sys!(close, server), get(client));
}

fn ports() {
    let (taken, address) = listener();
    let other = sys!(socket, AF_INET, SOCK_STREAM, 0);
    show!(
        sys!(bind, other, &address, 16),
        sys!(bind, taken, &loopback(0), 16),
        sys!(close, taken),
        sys!(bind, other, &address, 16)
    );
    // An address that is set aside for documentation.
    show!(TcpListener::bind("192.0.2.77:0").map(drop));
    let port = TcpListener::bind("127.0.0.1:0").map(|only| (only.local_addr().unwrap().port(), only)).unwrap();
    show!(TcpStream::connect(("127.0.0.2", port.0)).map(drop), TcpStream::connect(("localhost", port.0)).map(drop));
}

fn socket_options() {
    let (client, _server) = connection();
    show!([SO_TYPE, SO_DOMAIN, SO_PROTOCOL, SO_ACCEPTCONN, SO_KEEPALIVE].map(|name| option(client, SOL_SOCKET, name)));
    show!(sys!(setsockopt, client, IPPROTO_TCP, TCP_NODELAY, &1, 4), option(client, IPPROTO_TCP, TCP_NODELAY));
    show!(sys!(setsockopt, client, SOL_SOCKET, SO_RCVTIMEO, &[0, 30_000_i64], 16), slow(|| get(client).unwrap_err()));
    show!(sys!(socket, 999, SOCK_STREAM, 0), sys!(socket, AF_INET, SOCK_STREAM, IPPROTO_UDP));
}

fn udp() {
    let ([one, other], mut buffer) = ([(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap()), [0; 3]);
    let (from, to) = (one.local_addr().unwrap(), other.local_addr().unwrap());
    show!(one.send(b"x"), one.send_to(b"first", to), one.send_to(b"", to), one.send_to(&vec![0; 70_000], to));
    show!(
        other.recv_from(&mut buffer).map(|(length, sender)| (length, sender == from)),
        buffer,
        other.recv(&mut buffer)
    );
    other.set_read_timeout(Some(Duration::from_millis(5))).unwrap();
    show!(other.recv(&mut buffer), one.connect(to), one.peer_addr().unwrap() == to);
    drop(other);
    show!(one.send(b"lost"), one.recv(&mut buffer));
}

fn messages() {
    let ((one, other), mut buffers) = (UnixDatagram::pair().unwrap(), [[0_u8; 4]; 3]);
    let (one, other, pieces) =
        (one.as_raw_fd(), other.as_raw_fd(), [b"ab".as_ptr() as usize, 2, b"cde".as_ptr() as usize, 3]);
    let header = |pieces: &[usize]| [0, 0, pieces.as_ptr() as usize, pieces.len() / 2, 0, 0, 0, 0];
    let mut sent = [header(&pieces[..2]), header(&pieces[2..])];
    show!(sys!(sendmsg, one, &header(&pieces), 0), sys!(sendmmsg, one, &mut sent, 2, 0), sent.map(|header| header[7]));
    let rooms = buffers.each_mut().map(|buffer| [buffer.as_mut_ptr() as usize, 4]);
    let mut received = [0, 1, 2, 2].map(|index| header(&rooms[index]));
    show!(sys!(recvmsg, other, &mut received[0], 0), sys!(recvmmsg, other, &mut received[1], 3, MSG_WAITFORONE, 0));
    show!(received.map(|header| (header[6], header[7])), buffers);
}

fn unix_paths() {
    show!(UnixStream::connect("socket").map(drop));
    let listener = UnixListener::bind("socket").unwrap();
    let (client, mut credentials) = (UnixStream::connect("./socket").unwrap(), [0; 3]);
    let (server, peer) = listener.accept().unwrap();
    show!(
        peer,
        listener.local_addr(),
        UnixListener::bind("socket").map(drop),
        put(client.as_raw_fd(), "x"),
        get(server.as_raw_fd())
    );
    sys!(getsockopt, server.as_raw_fd(), SOL_SOCKET, SO_PEERCRED, &mut credentials, &mut 12);
    show!(i64::from(credentials[0]) == sys!(getpid));
    drop(listener);
    show!(UnixStream::connect("socket").map(drop));
    let (receiver, mut buffer) = (UnixDatagram::bind("datagrams").unwrap(), [0; 9]);
    show!(UnixDatagram::unbound().unwrap().send_to(b"log", "datagrams"), receiver.recv(&mut buffer));
}

fn unix_pairs() {
    for kind in [SOCK_STREAM, SOCK_SEQPACKET] {
        let mut pair = [0; 2];
        show!(sys!(socketpair, AF_UNIX, kind, 0, &mut pair), put(pair[0], "a"), put(pair[0], "b"), get(pair[1]));
        show!(sys!(close, pair[0]), events(pair[1], 0), get(pair[1]), put(pair[1], "x"));
    }
}

fn interfaces() {
    let (mut first, mut loopback) = (std::ptr::null_mut(), Vec::new());
    // SAFETY: the list is the C library's, and is never freed.
    unsafe {
        show!(getifaddrs(&mut first));
        for entry in std::iter::successors(first.as_ref(), |entry| entry.ifa_next.as_ref()) {
            let address = entry.ifa_addr.cast::<[u8; 8]>().as_ref().filter(|address| i32::from(address[0]) == AF_INET);
            loopback.extend(
                address
                    .filter(|address| address[4] == 127)
                    .map(|address| (std::ffi::CStr::from_ptr(entry.ifa_name), address)),
            );
        }
    }
    show!(loopback.first());
}

fn a_killed_reader_hangs_up() {
    let (mut ends, mut event) = ([0_i32; 2], [0_u32; 3]);
    sys!(socketpair, AF_UNIX, SOCK_STREAM, 0, &mut ends);
    let reader = child(|| sys!(read, ends[1], &mut [0_u8], 1));
    sys!(close, ends[1]);
    let epoll = sys!(epoll_create1, 0);
    sys!(epoll_ctl, epoll, EPOLL_CTL_ADD, ends[0], &[EPOLLIN as u32, 0, 0]);
    nap(10);
    sys!(kill, reader, SIGKILL);
    sys!(epoll_wait, epoll, &mut event, 1, 0);
    show!(sys!(epoll_wait, epoll, &mut event, 1, -1), event[0]);
}
