//! MySQL Shell, as the program in an agent's pod plays it: each call starts from that pod.

use std::{net::IpAddr, sync::Arc};

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use shakedown_ports::{
    mysql::{MemberState, Report, Result, Shell},
    network::{Caller, DIAL_TIMEOUT, NetworkError},
};

use super::wire::{Look, Request, Server};
use crate::pod::Finder;

#[derive(Clone)]
pub struct Sidecar {
    pub finder: Arc<Finder>,
    pub pod: IpAddr,
}

impl Sidecar {
    async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        Ok(self.finder.call(Caller::Client, self.pod, &request, DIAL_TIMEOUT).await?)
    }

    async fn order(&self, request: Request) -> Result<()> {
        self.ask(request).await?
    }

    async fn server(&self) -> Result<Server> {
        Ok(self.ask::<Look>(Request::Look).await?.server.ok_or(NetworkError::Refused)?)
    }
}

#[async_trait]
impl Shell for Sidecar {
    async fn ping(&self) -> Result<()> {
        self.server().await.map(drop)
    }

    async fn report(&self, address: &str) -> Result<Report> {
        self.ask(Request::Report { address: address.into() }).await?
    }

    async fn has_metadata(&self) -> Result<bool> {
        Ok(self.ask::<Look>(Request::Look).await?.memory.enrolled)
    }

    async fn is_starting_replication(&self) -> Result<bool> {
        Ok(self.server().await?.status.state == MemberState::Recovering)
    }

    async fn reboot_group(&self) -> Result<()> {
        self.order(Request::Bootstrap).await
    }

    async fn create_group(&self) -> Result<()> {
        self.order(Request::Bootstrap).await
    }

    async fn rejoin(&self, primary: &str) -> Result<()> {
        self.order(Request::Rejoin { primary: primary.into() }).await
    }

    async fn remove(&self, primary: &str) -> Result<()> {
        self.order(Request::Remove { primary: primary.into() }).await
    }

    async fn add(&self, primary: &str) -> Result<()> {
        self.order(Request::Add { primary: primary.into() }).await
    }

    /// The next poll repeats it, should this one be lost.
    fn set_ready(&self, ready: bool) {
        let this = self.clone();
        tokio::spawn(async move { this.order(Request::SetReady(ready)).await });
    }
}
