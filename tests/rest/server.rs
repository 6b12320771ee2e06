//! A server on loopback that answers by a function, and records what it is asked.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value as Json;

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// The method, a space and the target.
    pub(crate) line: String,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: String,
}

/// The bytes to send, after which the connection is closed.
pub(crate) type Reply = Vec<u8>;

pub(crate) fn reply(status: u16, headers: &str, body: impl ToString) -> Reply {
    let body = body.to_string();
    format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n{body}",
        body.len()
    )
    .into()
}

pub(crate) fn ok(body: Json) -> Reply {
    reply(200, "", body)
}

pub(crate) struct Server {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub(crate) fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (requests, answer) = (server.requests.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (requests, answer) = (requests.clone(), answer.clone());
                std::thread::spawn(move || {
                    let request = read(&stream);
                    requests.lock().unwrap().push(request.clone());
                    _ = stream.write_all(&answer(&request));
                });
            }
        });
        server
    }

    /// The requests so far whose lines have these words.
    pub(crate) fn asked(&self, words: &str) -> Vec<Request> {
        self.requests.lock().unwrap().iter().filter(|it| it.line.contains(words)).cloned().collect()
    }
}

fn read(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let mut lines = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let line = lines.next().unwrap().trim_end_matches(" HTTP/1.1").into();
    let header = |line: String| {
        line.split_once(": ").map(|(name, value)| (name.to_owned(), value.to_owned()))
    };
    let (headers, mut body) = (BTreeMap::from_iter(lines.filter_map(header)), String::new());
    let length = headers.get("content-length").map_or(0, |it| it.parse().unwrap());
    reader.take(length).read_to_string(&mut body).unwrap();
    Request { line, headers, body }
}
