//! What a scenario says under `client`.

use schemars::JsonSchema;
use serde::Deserialize;
use shakedown_core::parse::ParseError;

pub(super) const NOT_BUILT: &str = "this protocol needs Shakedown's feature `servers`";

/// How clients reach the real servers.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with protocol, service and port")]
pub struct Client {
    pub(super) protocol: Protocol,
    /// The Service that they go through.
    pub service: String,
    /// Its port. Every protocol but exec needs it.
    pub(super) port: Option<u16>,
    /// Whom they log in as. For s3, the access key.
    pub(super) user: Option<Text>,
    /// For s3, the secret key.
    pub(super) password: Option<Text>,
    /// They use TLS, and take any certificate.
    #[serde(default)]
    pub(super) tls: bool,
    /// For postgres and mysql, where their table goes.
    pub(super) database: Option<String>,
    /// For s3, where their objects go.
    pub(super) bucket: Option<String>,
    /// For exec, what they run.
    pub(super) commands: Option<Commands>,
}

/// What the servers speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Protocol {
    /// That of Redis and Valkey, with one primary or as a cluster.
    Redis,
    /// Version 3, through its JSON gateway.
    Etcd,
    /// That of PostgreSQL.
    Postgres,
    /// That of MySQL and MariaDB.
    Mysql,
    /// That of MinIO and other object stores.
    S3,
    /// Any other, by way of commands in the servers' pods.
    Exec,
}

/// Text, or the key of a Secret in the store's namespace that holds it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "it must be text, or a map with secret and key")]
pub(super) enum Text {
    Plain(String),
    InSecret {
        /// The Secret's name.
        secret: String,
        /// The key.
        key: String,
    },
}

/// In each, $(KEY), $(VALUE), $(USER) and $(PASSWORD) are replaced.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with put, get and delete")]
pub(super) struct Commands {
    /// Stores the value under the key.
    pub put: Vec<String>,
    /// Prints the key's value, or nothing if it has none.
    pub get: Vec<String>,
    /// Removes the key.
    pub delete: Vec<String>,
    /// Where they run. Without it, the pod's default container.
    pub container: Option<String>,
}

impl Client {
    pub fn validate(&self) -> Result<(), ParseError> {
        use Protocol::{Exec, Mysql, Postgres, S3};
        let is_exec = self.protocol == Exec;
        let is_sql = matches!(self.protocol, Postgres | Mysql);
        if (is_sql || self.protocol == S3) && !cfg!(feature = "sql-and-s3") {
            return Err(ParseError::at("protocol", NOT_BUILT));
        }
        let keys = [
            ("port", self.port.is_some(), true, !is_exec),
            ("tls", self.tls, !is_exec, false),
            ("database", self.database.is_some(), is_sql, false),
            ("bucket", self.bucket.is_some(), self.protocol == S3, false),
            ("commands", self.commands.is_some(), is_exec, is_exec),
        ];
        for (key, is_given, is_allowed, is_needed) in keys {
            if is_given && !is_allowed {
                return Err(ParseError::at(key, "this protocol has no use for it"));
            }
            if is_needed && !is_given {
                return Err(ParseError::at("protocol", format_args!("it needs `{key}`")));
            }
        }
        let Some(Commands { put, get, delete, .. }) = &self.commands else { return Ok(()) };
        let needs =
            [("put", put, "$(KEY)"), ("put", put, "$(VALUE)"), ("get", get, "$(KEY)"), ("delete", delete, "$(KEY)")];
        match needs.into_iter().find(|(_, words, name)| !words.iter().any(|word| word.contains(name))) {
            Some((key, _, name)) => Err(ParseError::at(key, format_args!("it must use {name}")).within("commands")),
            None => Ok(()),
        }
    }
}
