//! Records as strings in Redis or Valkey.

use std::collections::BTreeMap;

use async_trait::async_trait;
use redis::{
    AsyncConnectionConfig, Cmd, FromRedisValue, InfoDict, RedisConnectionInfo, RedisError, Value,
    aio::MultiplexedConnection, cmd,
};
use shakedown_core::{
    ledger::{Change, Found, Key, Mark},
    system::{RecordError, Records},
};
use shakedown_engine::pod_access::Socket;

use super::{ATTEMPTS, Login, Result, found, unanswered};

const MOST_REDIRECTS: usize = 5;

pub struct Connection {
    login: Login,
    first: Server,
    /// To the members of a cluster that it has been sent on to.
    others: BTreeMap<String, Server>,
    /// The run id of the one that answered last.
    last: String,
}

#[derive(Clone)]
struct Server {
    connection: MultiplexedConnection,
    run_id: String,
}

/// To a primary, since a replica may lag, and a reading from it would show a loss that is none.
pub async fn connect(login: Login) -> Result<Connection> {
    for attempt in 0..ATTEMPTS {
        let mut first = log_in(&login, login.dial(attempt).await?).await?;
        if login.dialer.is_to_one_member() || is_primary(&mut first.connection).await? {
            return Ok(Connection { login, first, others: BTreeMap::new(), last: String::new() });
        }
    }
    Err(login.no_primary())
}

/// Any account may say `HELLO`, but old servers do not know it.
async fn is_primary(server: &mut MultiplexedConnection) -> Result<bool> {
    let answer: Vec<Value> = match cmd("HELLO").arg(2).query_async(server).await {
        Ok(answer) => answer,
        Err(_) => cmd("ROLE").query_async(server).await.map_err(failure)?,
    };
    Ok(answer.contains(&Value::BulkString(b"master".into())))
}

async fn log_in(login: &Login, socket: Socket) -> Result<Server> {
    let account = login.user.iter().fold(RedisConnectionInfo::default(), RedisConnectionInfo::set_username);
    let account = login.password.iter().fold(account, RedisConnectionInfo::set_password);
    // The workload keeps the time itself.
    let (socket, config) = (login.secure(socket).await?, AsyncConnectionConfig::new().set_response_timeout(None));
    let (mut connection, driver) =
        MultiplexedConnection::new_with_config(&account, socket, config).await.map_err(failure)?;
    tokio::spawn(driver);
    // The account may not be allowed to ask.
    let info: Option<InfoDict> = cmd("INFO").arg("server").query_async(&mut connection).await.ok();
    Ok(Server { connection, run_id: info.and_then(|info| info.get("run_id")).unwrap_or_default() })
}

fn failure(error: RedisError) -> RecordError {
    match error.code() {
        Some("READONLY" | "LOADING" | "NOREPLICAS" | "OOM" | "NOAUTH" | "CLUSTERDOWN" | "MISCONF") => {
            RecordError::Refused(error.to_string())
        }
        Some(_) => RecordError::Failed(error.to_string()),
        None => unanswered(error),
    }
}

impl Connection {
    async fn ask<T: FromRedisValue>(&mut self, command: &Cmd) -> Result<T> {
        let mut server = self.first.clone();
        for _ in 0..=MOST_REDIRECTS {
            let error = match command.query_async(&mut server.connection).await {
                Ok(answer) => {
                    self.last = server.run_id;
                    return Ok(answer);
                }
                Err(error) => error,
            };
            let Some((address, _)) = error.redirect_node() else { return Err(failure(error)) };
            server = self.member(address).await?;
            // The key's slot is on its way there.
            if error.code() == Some("ASK") {
                cmd("ASKING").exec_async(&mut server.connection).await.map_err(failure)?;
            }
        }
        Err(RecordError::Refused("the cluster's members send the key round in a circle".into()))
    }

    async fn member(&mut self, address: &str) -> Result<Server> {
        if let Some(known) = self.others.get(address) {
            return Ok(known.clone());
        }
        let parts = address.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = parts.ok_or_else(|| RecordError::Refused(format!("{address} is no address")))?;
        let member = log_in(&self.login, self.login.dialer.dial_host(host, port).await?).await?;
        Ok(self.others.entry(address.into()).or_insert(member).clone())
    }
}

#[async_trait]
impl Records for Connection {
    fn server(&self) -> Option<&[u8]> {
        Some(self.last.as_bytes())
    }

    async fn read(&mut self, key: &Key) -> Result<Found> {
        Ok(found(self.ask::<Option<Vec<u8>>>(&Cmd::get(&*key.0)).await?.as_deref()))
    }

    async fn write(&mut self, key: &Key, change: Change) -> Result<()> {
        match change {
            Change::Put(Mark(mark)) => self.ask(&Cmd::set(&*key.0, mark)).await,
            Change::Delete => self.ask(&Cmd::del(&*key.0)).await,
        }
    }
}
