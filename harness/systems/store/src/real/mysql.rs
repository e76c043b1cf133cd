//! A connection to MySQL or MariaDB.
//!
//! The drivers open their own sockets, and so cannot reach a simulated network. This is on the packets that they use.

use async_trait::async_trait;
use bytes::BytesMut;
use mysql_common::{
    constants::CapabilityFlags as Flags,
    io::ParseBuf,
    packets::{AuthPlugin, AuthSwitchRequest, ErrPacket, HandshakePacket, HandshakeResponse, SslRequest},
    proto::{MyDeserialize, MySerialize, codec::PacketCodec},
};
use shakedown_core::system::RecordError;
use shakedown_engine::pod_access::Socket;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{
    Login, Result,
    table::{Answer, COLUMNS, Sql, SqlError},
    unanswered,
};

const WANTED: Flags = Flags::CLIENT_PROTOCOL_41.union(Flags::CLIENT_SECURE_CONNECTION).union(Flags::CLIENT_PLUGIN_AUTH);
const LARGEST_PACKET: u32 = 1 << 20;
const UTF8: u8 = 33;

// The first bytes of packets.
const OK: u8 = 0;
const MORE: u8 = 1;
const QUERY: u8 = 3;
/// While logging in, it asks for another plugin.
const END: u8 = 0xfe;
const ERROR: u8 = 0xff;
// What `caching_sha2_password` says after `MORE`, and is asked.
const PUBLIC_KEY: u8 = 2;
const FULL_LOGIN: u8 = 4;

const NO_DATABASE: u16 = 1049;
const NO_TABLE: u16 = 1146;
const READ_ONLY: u16 = 1290;

pub struct Mysql {
    socket: Socket,
    codec: PacketCodec,
    received: BytesMut,
    database: String,
    table: String,
}

type Sent<T> = std::result::Result<T, SqlError>;

fn parse<'a, T: MyDeserialize<'a>>(packet: &'a [u8], context: T::Ctx) -> Result<T> {
    ParseBuf(packet).parse(context).map_err(unanswered)
}

fn bytes_of(packet: &impl MySerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.serialize(&mut bytes);
    bytes
}

/// The library panics at a plugin that it was built without.
fn proof(plugin: &AuthPlugin<'_>, password: Option<&str>, nonce: &[u8]) -> Result<Vec<u8>> {
    if !matches!(plugin, AuthPlugin::MysqlNativePassword | AuthPlugin::CachingSha2Password) {
        let name = plugin.as_bytes().escape_ascii();
        return Err(RecordError::Refused(format!("the account needs the plugin {name}, which the clients lack")));
    }
    Ok(plugin.gen_data(password, nonce).map(|data| bytes_of(&data)).unwrap_or_default())
}

impl Mysql {
    async fn send(&mut self, mut packet: &[u8]) -> Result<()> {
        let mut framed = BytesMut::new();
        self.codec.encode(&mut packet, &mut framed).map_err(unanswered)?;
        self.socket.write_all(&framed).await.and(self.socket.flush().await).map_err(unanswered)
    }

    /// Any packet but an error.
    async fn receive(&mut self) -> Sent<Vec<u8>> {
        let mut packet = Vec::new();
        while !self.codec.decode(&mut self.received, &mut packet).map_err(unanswered)? {
            if self.socket.read_buf(&mut self.received).await.map_err(unanswered)? == 0 {
                return Err(unanswered("the server closed the connection").into());
            }
        }
        if packet.first() != Some(&ERROR) {
            return Ok(packet);
        }
        // One that comes in place of the greeting has no SQL state.
        let ErrPacket::Error(error) = parse(&packet, WANTED).or_else(|_| parse(&packet, Flags::empty()))? else {
            return Err(unanswered("a progress report").into());
        };
        let text = format!("error {}: {}", error.error_code(), error.message_str());
        Err(match error.error_code() {
            NO_DATABASE | NO_TABLE => SqlError::NoTable,
            READ_ONLY => RecordError::Refused(text).into(),
            _ => RecordError::Failed(text).into(),
        })
    }

    async fn prove_password(&mut self, login: &Login, mut nonce: Vec<u8>) -> Sent<()> {
        let password = login.password.as_deref();
        let plain = [password.unwrap_or_default().as_bytes(), &[0]].concat();
        loop {
            match &self.receive().await?[..] {
                [OK, ..] => return Ok(()),
                packet @ [END, ..] => {
                    let switch: AuthSwitchRequest<'_> = parse(packet, ())?;
                    nonce = switch.plugin_data().into();
                    self.send(&proof(&switch.auth_plugin(), password, &nonce)?).await?;
                }
                [MORE, FULL_LOGIN] if login.client.tls => self.send(&plain).await?,
                [MORE, FULL_LOGIN] => self.send(&[PUBLIC_KEY]).await?,
                [MORE, _] => {}
                [MORE, key @ ..] => {
                    let masked: Vec<_> =
                        plain.iter().zip(nonce.iter().cycle()).map(|(byte, mask)| byte ^ mask).collect();
                    self.send(&mysql_common::crypto::encrypt(&masked, key)).await?;
                }
                _ => return Err(unanswered("the server does not speak MySQL's protocol").into()),
            }
        }
    }

    /// The first of the packets before the next that ends a list.
    async fn first_of_list(&mut self) -> Answer {
        let mut first = None;
        loop {
            match self.receive().await? {
                packet if packet.first() == Some(&END) && packet.len() < 9 => return Ok(first),
                packet => _ = first.get_or_insert(packet),
            }
        }
    }
}

#[async_trait]
impl Sql for Mysql {
    const PRIMARY: &str = "SELECT @@hostname FROM DUAL WHERE CAST(@@read_only AS CHAR) IN ('0', 'OFF')";
    const OR_UPDATE: &str = "ON DUPLICATE KEY UPDATE v =";

    async fn open(login: &Login, socket: Socket) -> Result<Self> {
        let database = format!("`{}`", login.client.database.as_deref().unwrap_or("shakedown").replace('`', "``"));
        let (table, codec) = (format!("{database}.shakedown_records"), PacketCodec::default());
        let mut server = Self { socket, codec, received: BytesMut::new(), database, table };
        let greeting = server.receive().await?;
        let (greeting, mut flags): (HandshakePacket<'_>, _) = (parse(&greeting, ())?, WANTED);
        if login.client.tls {
            flags |= Flags::CLIENT_SSL;
            server.send(&bytes_of(&SslRequest::new(flags, LARGEST_PACKET, UTF8))).await?;
            server.socket = login.secure(server.socket).await?;
        }
        let plugin = greeting.auth_plugin().filter(|plugin| *plugin == AuthPlugin::CachingSha2Password);
        let (plugin, nonce) = (plugin.unwrap_or(AuthPlugin::MysqlNativePassword), greeting.nonce());
        let proof = proof(&plugin, login.password.as_deref(), &nonce)?;
        let (user, version) =
            (login.user.as_deref().unwrap_or("root").as_bytes(), greeting.server_version_parsed().unwrap_or_default());
        let answer = HandshakeResponse::new(
            Some(proof),
            version,
            Some(user),
            None::<&[u8]>,
            Some(plugin),
            flags,
            None,
            LARGEST_PACKET,
        );
        server.send(&bytes_of(&answer)).await?;
        server.prove_password(login, nonce).await?;
        // Without it, nothing that a client wrote would be committed.
        server.query("SET autocommit = 1").await?;
        Ok(server)
    }

    fn table(&self) -> &str {
        &self.table
    }

    async fn make_table(&mut self) -> Answer {
        let statement = format!("CREATE TABLE IF NOT EXISTS {} {COLUMNS}", self.table);
        match self.query(&statement).await {
            Err(SqlError::NoTable) => {
                self.query(&format!("CREATE DATABASE IF NOT EXISTS {}", self.database)).await?;
                self.query(&statement).await
            }
            answer => answer,
        }
    }

    async fn query(&mut self, statement: &str) -> Answer {
        self.codec.reset_seq_id();
        self.send(&[&[QUERY], statement.as_bytes()].concat()).await?;
        if self.receive().await?.first() == Some(&OK) {
            return Ok(None);
        }
        let _columns = self.first_of_list().await?;
        let row = self.first_of_list().await?;
        Ok(row.and_then(|row| ParseBuf(&row).checked_eat_lenenc_str().map(Into::into)))
    }
}
