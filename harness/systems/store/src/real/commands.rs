//! Records in any server, by way of the scenario's own commands.

use std::sync::Arc;

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Pod;
use shakedown_core::{
    ledger::{Change, Found, Key, Mark},
    scenario::expand,
    system::{RecordError, Records},
};
use shakedown_ports::default_container;

use super::{Login, Result, found, keys::Commands};

pub struct Shell {
    login: Login,
    commands: Commands,
    pod: Arc<Pod>,
}

pub async fn connect(mut login: Login) -> Result<Shell> {
    let commands = login.client.commands.take().ok_or_else(|| RecordError::Refused("there are no commands".into()))?;
    Ok(Shell { pod: login.dialer.pod_behind(&login.client.service).await?, login, commands })
}

impl Shell {
    /// Gives what it printed.
    async fn run(&self, words: &[String], key: &Key, value: Option<u64>) -> Result<String> {
        let Login { user, password, dialer, .. } = &self.login;
        let given = [
            ("KEY", Some(key.to_string())),
            ("VALUE", value.map(|value| value.to_string())),
            ("USER", user.clone()),
            ("PASSWORD", password.clone()),
        ];
        let variables = given.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
        let words: Vec<_> = words.iter().map(|word| expand(word, &variables)).collect();
        let container = self.commands.container.as_deref().or(default_container(&self.pod)).unwrap_or_default();
        let mut output = dialer.exec(&self.pod, container, &words).await?;
        // What is printed may come into a report.
        if let Some(password) = password.as_ref().filter(|password| !password.is_empty()) {
            let is_value = output.code == 0 && output.stdout.trim().parse::<u64>().is_ok();
            output.stderr = output.stderr.replace(password, "***");
            output.stdout = if is_value { output.stdout } else { output.stdout.replace(password, "***") };
        }
        match output {
            output if output.code == 0 => Ok(output.stdout.trim().into()),
            output => Err(RecordError::Failed(format!(
                "exit code {}: {}",
                output.code,
                (output.stdout + &output.stderr).trim()
            ))),
        }
    }
}

/// Some clients print an error and exit with 0. So only a number is a value, and a write counts once it is read back.
#[async_trait]
impl Records for Shell {
    fn server(&self) -> Option<&[u8]> {
        self.pod.metadata.uid.as_deref().map(str::as_bytes)
    }

    async fn read(&mut self, key: &Key) -> Result<Found> {
        let printed = self.run(&self.commands.get, key, None).await?;
        match found(Some(printed.as_bytes()).filter(|bytes| !bytes.is_empty())) {
            Found::Garbage => Err(RecordError::Failed(format!("`get` printed {printed:?}"))),
            found => Ok(found),
        }
    }

    async fn write(&mut self, key: &Key, change: Change) -> Result<()> {
        let printed = match change {
            Change::Put(Mark(mark)) => self.run(&self.commands.put, key, Some(mark)).await?,
            Change::Delete => self.run(&self.commands.delete, key, None).await?,
        };
        let is_there = self.read(key).await? == change.into();
        is_there
            .then_some(())
            .ok_or_else(|| RecordError::Failed(format!("`get` does not show a write that printed {printed:?}")))
    }
}
