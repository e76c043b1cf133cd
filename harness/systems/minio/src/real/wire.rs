//! A connection to a real MinIO server, with the port's errors.

use bytes::Bytes;
use http::{Method, Response, request::Builder};
use shakedown_engine::pod_access::Socket;
use shakedown_minio_controller::port::{Credentials, Error, Result};
use shakedown_ports::{
    Clock,
    network::{DIAL_TIMEOUT, NetworkError},
};
use shakedown_s3::{Connection, request};
use tokio::time::timeout;

pub struct SignedConnection(pub Connection);

impl SignedConnection {
    /// Docker's port proxy accepts before it has reached anyone, so only an answer proves a connection.
    pub async fn open(socket: Socket, credentials: Option<&Credentials>, clock: Clock) -> Result<Self> {
        let keys = credentials.map(|keys| (keys.access_key.as_str(), keys.secret_key.as_str()));
        let mut connection = Connection::over(socket, keys, clock).await.map_err(of_s3)?;
        let answer = timeout(DIAL_TIMEOUT, connection.send(request(Method::GET, "/minio/health/live"), Bytes::new()));
        answer.await.map_err(|_| NetworkError::TimedOut)?.map_err(|_| NetworkError::Refused)?;
        Ok(Self(connection))
    }

    pub async fn call(&mut self, head: Builder, body: Bytes) -> Result<Response<Bytes>> {
        self.0.call(head, body).await.map_err(of_s3)
    }
}

pub fn of_s3(error: shakedown_s3::Error) -> Error {
    match error {
        shakedown_s3::Error::Network(error) => error.into(),
        shakedown_s3::Error::Server { status, code } => Error::Server { status, code },
        shakedown_s3::Error::Request(why) => Error::Protocol(why),
    }
}

pub fn protocol(error: impl std::fmt::Display) -> Error {
    Error::Protocol(error.to_string())
}
