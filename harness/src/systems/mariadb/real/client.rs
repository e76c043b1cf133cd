//! The Galera port, over real connections. As upstream, status and bootstrapping go through an agent in the pod,
//! since a server with no cluster to join does not listen.

use std::{net::SocketAddr, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use shakedown_ports::{
    galera::{Connection, Error, Galera, Result, Status},
    network::{Address, Caller, DIAL_TIMEOUT, NetworkError},
};

use super::{ledger::Ledger, wire::Request};
use crate::{
    pod::{self, Doors, rpc},
    sql::{self, CLIENT, Sql, SqlError},
};

/// Any other error can come after the write has reached the cluster.
impl From<SqlError> for Error {
    fn from(error: SqlError) -> Self {
        match error {
            SqlError::Network(error) => error.into(),
            SqlError::Server { code: 1047, .. } => Self::NotReady,
            SqlError::Server { .. } => NetworkError::Reset.into(),
        }
    }
}

#[derive(Clone)]
pub struct Dialler {
    pub doors: Arc<dyn Doors>,
    pub caller: Caller,
    pub ledger: Arc<Mutex<Ledger>>,
}

#[async_trait]
impl Galera for Dialler {
    async fn connect(&self, address: &Address) -> Result<Box<dyn Connection>> {
        let mut line = Line { dialler: self.clone(), address: address.clone(), sql: None };
        if matches!(address, Address::Service { .. }) {
            line.sql().await?;
        }
        Ok(Box::new(line))
    }
}

struct Line {
    dialler: Dialler,
    address: Address,
    sql: Option<Sql>,
}

impl Line {
    async fn door(&mut self, to: Address) -> Result<SocketAddr> {
        Ok(self.dialler.doors.door(self.dialler.caller, &to).await?)
    }

    async fn sql(&mut self) -> Result<&mut Sql> {
        let sql = match self.sql.take() {
            Some(sql) => sql,
            None => {
                let mut sql = Sql::open(self.door(self.address.clone()).await?, CLIENT).await?;
                // A read then waits for what other members have committed.
                sql.execute("SET wsrep_sync_wait = 1").await?;
                sql
            }
        };
        Ok(self.sql.insert(sql))
    }

    async fn ask<T: DeserializeOwned>(&mut self, request: Request) -> Result<T> {
        let Address::Pod(pod) = self.address else { return Err(NetworkError::Refused.into()) };
        rpc::call(self.door(Address::Pod(rpc::at(pod.ip()))).await?, &request, DIAL_TIMEOUT).await?
    }
}

#[async_trait]
impl Connection for Line {
    async fn get(&mut self, key: &str) -> Result<Option<String>> {
        Ok(self.sql().await?.fetch(key).await?)
    }

    async fn set(&mut self, key: &str, value: Option<&str>) -> Result<()> {
        let ledger = self.dialler.ledger.clone();
        ledger.lock().attempt(key, value);
        self.sql().await?.execute(&sql::store(key, value)).await?;
        ledger.lock().acknowledge(key, value, pod::now());
        Ok(())
    }

    async fn status(&mut self) -> Result<Status> {
        self.ask(Request::Status).await
    }

    async fn bootstrap(&mut self, seen: &Status) -> Result<()> {
        self.ask(Request::Bootstrap(seen.clone())).await
    }
}
