//! A registry on loopback.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    thread,
};

use serde_json::json;

use super::fixtures::{Image, digest};

pub const PASSWORD: &str = "hunter2";
/// `me:hunter2` in base 64.
pub const LOGIN: &str = "bWU6aHVudGVyMg==";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Auth {
    #[default]
    None,
    Basic,
    Token(&'static str),
}

#[derive(Clone, Copy)]
pub enum Fault {
    Stall,
    Break,
    Status(u16),
}

#[derive(Default)]
pub struct State {
    pub auth: Auth,
    /// By tag or digest.
    pub contents: BTreeMap<String, Vec<u8>>,
    /// Each strikes once, at the request for this tag or digest.
    pub faults: BTreeMap<String, Fault>,
    pub requests: Vec<String>,
    pub stalled: Vec<TcpStream>,
}

pub struct Registry {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Registry {
    pub fn start(auth: Auth) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(Mutex::new(State { auth, ..State::default() }));
        let registry = Self { address: listener.local_addr().unwrap(), state: state.clone() };
        thread::spawn(move || listener.incoming().for_each(|stream| serve(stream.unwrap(), &state)));
        registry
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn name(&self, tag: &str) -> String {
        format!("{}/team/app:{tag}", self.address)
    }

    /// Returns its name.
    pub fn push(&self, tag: &str, image: &Image) -> String {
        self.state().contents.extend(image.blobs().into_iter().map(|blob| (digest(&blob), blob)));
        self.tag(tag, image.manifest())
    }

    pub fn tag(&self, tag: &str, manifest: Vec<u8>) -> String {
        self.state().contents.insert(tag.to_owned(), manifest);
        self.name(tag)
    }

    pub fn requests_for(&self, blob: &[u8]) -> usize {
        self.state().requests.iter().filter(|path| path.ends_with(&digest(blob))).count()
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return };
    let shown = head.iter().find_map(|line| line.strip_prefix("authorization: ")).unwrap_or_default();
    let mut state = state.lock().unwrap();
    state.requests.push(path.to_owned());
    let wanted = path.rsplit('/').next().unwrap();
    let basic = format!("Basic {LOGIN}");
    let (challenge, is_let_in) = match state.auth {
        Auth::None => (String::new(), true),
        Auth::Basic => ("WWW-Authenticate: Basic realm=\"test\"\r\n".to_owned(), shown == basic),
        Auth::Token(token) => (
            format!("WWW-Authenticate: Bearer realm=\"http://{}/token\"\r\n", stream.local_addr().unwrap()),
            shown == format!("Bearer {token}"),
        ),
    };
    // A careless server repeats what it was shown.
    let error = |code: &str| json!({"errors": [{"code": code, "message": shown}]}).to_string().into_bytes();
    let fault = state.faults.remove(wanted);
    let (status, body) = match (fault, state.auth, state.contents.get(wanted)) {
        (Some(Fault::Stall), ..) => return state.stalled.push(stream),
        (Some(Fault::Status(status)), ..) => (status, shown.into()),
        (_, Auth::Token(token), _) if path == "/token?scope=repository%3Ateam%2Fapp%3Apull" && shown == basic => {
            (200, json!({"token": token}).to_string().into())
        }
        _ if !is_let_in => (401, error("UNAUTHORIZED")),
        (.., Some(content)) => (200, content.clone()),
        _ if path == "/v2/" => (200, Vec::new()),
        _ => (404, error("MANIFEST_UNKNOWN")),
    };
    let head = format!("HTTP/1.1 {status} X\r\n{challenge}Connection: close\r\nContent-Length: {}\r\n\r\n", body.len());
    let sent = if matches!(fault, Some(Fault::Break)) { body.len() / 2 } else { body.len() };
    _ = stream.write_all(&[head.as_bytes(), &body[..sent]].concat());
}
