//! Records in etcd. Its readings are linearizable, so any member will do.

use async_trait::async_trait;
use bytes::Bytes;
use http::{
    Request,
    header::{AUTHORIZATION, HOST},
};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use k8s_openapi::ByteString;
use serde_json::{Value, json};
use shakedown_core::{
    ledger::{Change, Found, Key, Mark},
    system::{RecordError, Records},
};

use super::{Login, Result, found, unanswered};

pub struct Connection {
    sender: SendRequest<Full<Bytes>>,
    token: Option<String>,
}

pub async fn connect(login: Login) -> Result<Connection> {
    let stream = login.secure(login.dial(0).await?).await?;
    let (sender, driver) = handshake(TokioIo::new(stream)).await.map_err(unanswered)?;
    tokio::spawn(driver);
    let mut connection = Connection { sender, token: None };
    if let Some(password) = login.password {
        let account = json!({"name": login.user.as_deref().unwrap_or("root"), "password": password});
        connection.token = connection.post("auth/authenticate", account).await?["token"].as_str().map(Into::into);
    }
    Ok(connection)
}

impl Connection {
    async fn post(&mut self, path: &str, body: Value) -> Result<Value> {
        let request = Request::post(format!("/v3/{path}")).header(HOST, "localhost");
        let request = self.token.iter().fold(request, |request, token| request.header(AUTHORIZATION, token));
        let request = request.body(body.to_string().into()).map_err(unanswered)?;
        self.sender.ready().await.map_err(unanswered)?;
        let (head, body) = self.sender.send_request(request).await.map_err(unanswered)?.into_parts();
        let body = body.collect().await.map_err(unanswered)?.to_bytes();
        let answer = serde_json::from_slice(&body).ok().filter(|_| head.status.is_success());
        // A proposal that has timed out may still be committed.
        answer.ok_or_else(|| RecordError::Failed(String::from_utf8_lossy(&body).trim().into()))
    }
}

fn encoded(text: impl ToString) -> ByteString {
    ByteString(text.to_string().into())
}

#[async_trait]
impl Records for Connection {
    async fn read(&mut self, key: &Key) -> Result<Found> {
        let mut answer = self.post("kv/range", json!({"key": encoded(key)})).await?;
        let value: Option<ByteString> = answer
            .pointer_mut("/kvs/0/value")
            .map(|value| serde_json::from_value(value.take()))
            .transpose()
            .map_err(unanswered)?;
        Ok(found(value.as_ref().map(|value| &value.0[..])))
    }

    async fn write(&mut self, key: &Key, change: Change) -> Result<()> {
        let (path, body) = match change {
            Change::Put(Mark(mark)) => ("kv/put", json!({"key": encoded(key), "value": encoded(mark)})),
            Change::Delete => ("kv/deleterange", json!({"key": encoded(key)})),
        };
        self.post(path, body).await.map(drop)
    }
}
