//! Requests that share one deadline, with retries.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use ureq::http::Uri;
use ureq::tls::{self, PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::CargoConfig;

/// How long one service may take over all of its requests.
const PATIENCE: Duration = Duration::from_secs(4);
const PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];
const CONNECTIONS: usize = 16;
const LARGEST_REPLY: u64 = 32 << 20;

pub struct Client {
    agent: Agent,
    deadline: Instant,
}

/// Why a request gave no answer, and how long to wait if it is worth another try.
struct Failure {
    reason: String,
    retry_after: Option<Duration>,
}

impl Client {
    /// Its deadline starts now.
    pub fn new(config: &CargoConfig) -> Result<Client, String> {
        // This fails only if it is installed already.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let mut agent = Agent::config_builder()
            .http_status_as_error(false)
            .user_agent(concat!("deployproof/", env!("CARGO_PKG_VERSION")))
            .max_idle_connections(CONNECTIONS)
            .max_idle_connections_per_host(CONNECTIONS);
        // Without Cargo's own setting, ureq reads the usual variables. An empty one turns them off, as in Cargo.
        if let Some(address) = config.proxy() {
            let proxy = (!address.is_empty()).then(|| Proxy::new(&address)).transpose();
            agent = agent.proxy(proxy.map_err(|error| format!("Cargo's http.proxy cannot be used: {error}"))?);
        }
        if let Some(pem) = config.certificates().and_then(|file| fs::read(file).ok()) {
            let certificate = |item| if let Ok(PemItem::Certificate(found)) = item { Some(found) } else { None };
            let roots: Vec<tls::Certificate> = tls::parse_pem(&pem).filter_map(certificate).collect();
            agent = agent.tls_config(TlsConfig::builder().root_certs(RootCerts::new_with_certs(&roots)).build());
        }
        Ok(Client { agent: agent.build().into(), deadline: Instant::now() + PATIENCE })
    }

    /// GETs `url`, or POSTs JSON to it. `None` means that the server says there is no such thing.
    pub(super) fn fetch(&self, url: &str, json: Option<&str>) -> Result<Option<String>, String> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let Failure { reason, retry_after } = match self.attempt(url, json) {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            match retry_after.zip(pauses.next()).map(|(asked, ours)| asked.max(ours)) {
                Some(pause) if pause < self.time_left() => thread::sleep(pause),
                _ => return Err(format!("{} {reason}", host(url))),
            }
        }
    }

    fn attempt(&self, url: &str, json: Option<&str>) -> Result<Option<String>, Failure> {
        let limit = self.time_left();
        if limit.is_zero() {
            return Err(ureq::Error::Timeout(ureq::Timeout::Global).into());
        }
        let mut response = match json {
            None => self.agent.get(url).config().timeout_global(Some(limit)).build().call()?,
            Some(json) => {
                let request = self.agent.post(url).content_type("application/json");
                request.config().timeout_global(Some(limit)).build().send(json)?
            }
        };
        match response.status().as_u16() {
            200 => Ok(Some(response.body_mut().with_config().limit(LARGEST_REPLY).read_to_string()?)),
            404 | 410 | 451 => Ok(None),
            status => {
                let asked = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
                let retry_after = matches!(status, 429 | 500..).then(|| Duration::from_secs(asked.unwrap_or(0)));
                Err(Failure { reason: format!("answered {}", response.status()), retry_after })
            }
        }
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Failure {
        use std::io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        let is_dropped = matches!(&error, ureq::Error::Io(cause) if matches!(cause.kind(), BrokenPipe | ConnectionReset | UnexpectedEof));
        let reason = match error {
            ureq::Error::Timeout(_) => format!("did not answer within {} seconds", PATIENCE.as_secs()),
            ureq::Error::BadUri(_) => "is not a valid address".to_owned(),
            error => format!("cannot be reached ({error})"),
        };
        Failure { reason, retry_after: is_dropped.then_some(Duration::ZERO) }
    }
}

/// All of an address that is safe to show: the rest may hold a credential.
pub(super) fn host(url: &str) -> String {
    url.parse::<Uri>().ok().and_then(|uri| uri.host().map(str::to_owned)).unwrap_or_else(|| "the server".to_owned())
}

/// Maps `items` on threads of its own, since rayon has one for each core and these only wait.
pub(super) fn concurrently<T: Sync, R: Send + Sync>(items: &[T], request: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    thread::scope(|threads| {
        for _ in 0..CONNECTIONS.min(items.len()) {
            threads.spawn(|| {
                while let place = next.fetch_add(1, Ordering::Relaxed)
                    && let Some(item) = items.get(place)
                {
                    results[place].get_or_init(|| request(item));
                }
            });
        }
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
