//! An HTTP server on loopback that stands in for the index, OSV, GitHub or a proxy.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Debug)]
pub struct Request {
    /// The request line, and the headers.
    pub head: Vec<String>,
    /// The path, or for a proxy the host.
    pub target: String,
    pub body: String,
    /// How many requests for this target came before.
    pub earlier: usize,
}

#[derive(Clone)]
pub enum Reply {
    Body(String),
    /// A body, and the path of the page after it.
    Page(String, String),
    Status(u16),
    /// 429, with `Retry-After` in seconds.
    Busy(u32),
    /// Keeps the connection open until the client gives up.
    Silence,
    HangUp,
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Server {
        Server::behind(Ok, answer)
    }

    /// A server that speaks HTTP once `handshake` has spoken TLS or SOCKS.
    pub fn behind<S: Read + Write>(
        handshake: impl Fn(TcpStream) -> io::Result<S> + Send + Sync + 'static,
        answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, handshake, answer) = (server.requests.clone(), Arc::new(handshake), Arc::new(answer));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, handshake, answer) = (requests.clone(), handshake.clone(), answer.clone());
                thread::spawn(move || serve(handshake(stream)?, &requests, &*answer));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// Sorted, since requests run side by side.
    pub fn targets(&self) -> Vec<String> {
        let mut targets: Vec<String> = self.requests().into_iter().map(|request| request.target).collect();
        targets.sort();
        targets
    }
}

fn serve(
    mut stream: impl Read + Write,
    requests: &Mutex<Vec<Request>>,
    answer: &dyn Fn(&Request) -> Reply,
) -> io::Result<()> {
    let mut reader = BufReader::new(&mut stream);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let body = io::read_to_string((&mut reader).take(length.unwrap_or(0)))?;
    let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default().to_owned();
    let mut seen = requests.lock().unwrap();
    let request = Request { earlier: seen.iter().filter(|other| other.target == target).count(), head, target, body };
    seen.push(request.clone());
    drop(seen);
    let (status, header, body) = match answer(&request) {
        Reply::Body(body) => (200, String::new(), body),
        Reply::Page(body, next) => {
            let host =
                request.head.iter().find_map(|line| line.to_lowercase().strip_prefix("host: ").map(String::from));
            (200, format!("Link: <http://{}{next}>; rel=\"next\"\r\n", host.unwrap_or_default()), body)
        }
        Reply::Status(status) => (status, String::new(), String::new()),
        Reply::Busy(seconds) => (429, format!("Retry-After: {seconds}\r\n"), String::new()),
        Reply::Silence => return io::copy(&mut reader, &mut io::sink()).map(drop),
        Reply::HangUp => return Ok(()),
    };
    write!(stream, "HTTP/1.1 {status} -\r\nConnection: close\r\n{header}Content-Length: {}\r\n\r\n{body}", body.len())?;
    stream.flush()
}
