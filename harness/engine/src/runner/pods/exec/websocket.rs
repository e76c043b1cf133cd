//! A command's streams over a WebSocket. Each message begins with the number of its stream.

use std::time::Duration;

use bytes::Bytes;
use futures::{SinkExt, StreamExt, future::join};
use tokio::{io::DuplexStream, sync::mpsc, time::sleep};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        protocol::{CloseFrame, Role, frame::coding::CloseCode},
    },
};

use super::streams::{Frames, Stream, Streams};

const STDIN: u8 = Stream::Stdin as u8;
/// In v5, it closes the stream whose number follows. In v4, input ends only with the socket.
const CLOSE: u8 = 255;
/// Older versions of client-go drop what comes before they have set up their streams. No real command is so quick.
const START_UP: Duration = Duration::from_millis(10);

/// Reads for as long as the client sends, so that input which nobody wants never blocks it.
pub async fn serve(
    connection: DuplexStream,
    streams: Streams,
    is_frozen: bool,
    stdin: mpsc::Sender<Bytes>,
    frames: impl Future<Output = Frames>,
) {
    let (mut sink, mut source) = WebSocketStream::from_raw_socket(connection, Role::Server, None).await.split();
    let read = async {
        let mut stdin = Some(stdin);
        while let Some(Ok(message)) = source.next().await {
            // Python's client sends its input as text.
            let data = match message {
                Message::Binary(_) | Message::Text(_) => message.into_data(),
                _ => continue,
            };
            match (&data[..], &stdin) {
                ([STDIN, _, ..], Some(stdin)) => _ = stdin.send(data.slice(1..)).await,
                ([CLOSE, STDIN], _) => stdin = None,
                _ => {}
            }
        }
    };
    let write = async {
        if !is_frozen {
            sleep(START_UP).await;
        }
        // As from a kubelet, an empty message says that the connection is ready.
        if let Some(first) = streams.outgoing().next() {
            _ = sink.send(Message::binary(vec![first as u8])).await;
        }
        for (stream, data) in frames.await {
            sink.send(Message::binary([&[stream as u8], &data[..]].concat())).await?;
        }
        // To client-go, a close with any other code or with none is an error.
        sink.send(Message::Close(Some(CloseFrame { code: CloseCode::Normal, reason: "".into() }))).await
    };
    // A write fails only if the client has gone.
    _ = join(read, write).await;
}
