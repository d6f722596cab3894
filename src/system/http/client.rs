//! Requests that share one deadline, with retries.

use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rayon::prelude::*;
use ureq::http::{Request, Response, Uri};
use ureq::tls::{self, Certificate, PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Proxy, RequestBuilder};

use super::{CargoConfig, proxy};

const PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];
const CONNECTIONS: usize = 16;
const LARGEST_REPLY: u64 = 32 << 20;

pub struct Client {
    agent: Agent,
    configured_proxy: Option<String>,
    /// For all requests together.
    time_limit: Duration,
    deadline: Instant,
}

/// Why a request gave no answer, and how long to wait if it is worth another try.
struct Failure {
    reason: String,
    retry_after: Option<Duration>,
}

impl Client {
    /// Its deadline starts now.
    pub fn new(config: &CargoConfig, time_limit: Duration) -> Result<Client, String> {
        // This fails only if it is installed already.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let agent = Agent::config_builder()
            .http_status_as_error(false)
            .user_agent(concat!("deployproof/", env!("CARGO_PKG_VERSION")))
            .max_idle_connections(CONNECTIONS)
            .max_idle_connections_per_host(CONNECTIONS)
            // A network that drops every packet should not cost the time that a slow service is given.
            .timeout_resolve(Some(time_limit / 4))
            .timeout_connect(Some(time_limit / 4))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::from(trusted_certificates(config)?)).build());
        let deadline = Instant::now() + time_limit;
        Ok(Client { agent: agent.build().into(), configured_proxy: config.proxy(), time_limit, deadline })
    }

    /// GETs `url`, or POSTs JSON to it. `None` means that the server says there is no such thing.
    pub(super) fn fetch(&self, url: &str, json: Option<&str>) -> Result<Option<String>, String> {
        let address = url.parse().map_err(|_| "the server's address is not valid".to_owned())?;
        let proxy = proxy::choose(&address, self.configured_proxy.as_deref(), |name| env::var(name).ok())?;
        let mut pauses = PAUSES.into_iter();
        loop {
            let Failure { reason, retry_after } = match self.attempt(url, json, proxy.clone()) {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            match retry_after.zip(pauses.next()).map(|(asked, ours)| asked.max(ours)) {
                Some(pause) if pause < self.time_left() => thread::sleep(pause),
                _ => return Err(format!("{} {reason}", host(url))),
            }
        }
    }

    /// Sends `request` once, since it may change something, and gives whatever answer comes.
    pub(super) fn send(&self, request: Request<String>) -> Result<Response<String>, String> {
        let proxy = proxy::choose(request.uri(), self.configured_proxy.as_deref(), |name| env::var(name).ok())?;
        let server = host(&request.uri().to_string());
        let failed = |error: ureq::Error| format!("{server} {}", self.failure(error).reason);
        let request = self.agent.configure_request(request).timeout_global(Some(self.time_left())).proxy(proxy).build();
        let (head, mut body) = self.agent.run(request).map_err(failed)?.into_parts();
        Ok(Response::from_parts(head, body.with_config().limit(LARGEST_REPLY).read_to_string().map_err(failed)?))
    }

    fn attempt(&self, url: &str, json: Option<&str>, proxy: Option<Proxy>) -> Result<Option<String>, Failure> {
        if self.time_left().is_zero() {
            return Err(self.failure(ureq::Error::Timeout(ureq::Timeout::Global)));
        }
        let response = match json {
            None => self.prepared(self.agent.get(url), proxy).call(),
            Some(json) => self.prepared(self.agent.post(url), proxy).content_type("application/json").send(json),
        };
        let mut response = response.map_err(|error| self.failure(error))?;
        match response.status().as_u16() {
            200 => {
                let text = response.body_mut().with_config().limit(LARGEST_REPLY).read_to_string();
                text.map(Some).map_err(|error| self.failure(error))
            }
            404 | 410 | 451 => Ok(None),
            status => {
                let asked = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
                let retry_after = matches!(status, 429 | 500..).then(|| Duration::from_secs(asked.unwrap_or(0)));
                Err(Failure { reason: format!("answered {}", response.status()), retry_after })
            }
        }
    }

    fn prepared<Body>(&self, request: RequestBuilder<Body>, proxy: Option<Proxy>) -> RequestBuilder<Body> {
        request.config().timeout_global(Some(self.time_left())).proxy(proxy).build()
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    fn failure(&self, error: ureq::Error) -> Failure {
        use std::io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        let is_dropped = matches!(&error, ureq::Error::Io(cause) if matches!(cause.kind(), BrokenPipe | ConnectionReset | UnexpectedEof));
        let within = |limit: Duration| format!("within {} s (--lookup-timeout gives it longer)", limit.as_secs_f64());
        let reason = match error {
            ureq::Error::Timeout(ureq::Timeout::Resolve | ureq::Timeout::Connect) => {
                format!("cannot be reached {}", within(self.time_limit / 4))
            }
            ureq::Error::Timeout(_) => format!("did not answer {}", within(self.time_limit)),
            ureq::Error::BadUri(_) => "is not a valid address".to_owned(),
            error => format!("cannot be reached ({error})"),
        };
        Failure { reason, retry_after: is_dropped.then_some(Duration::ZERO) }
    }
}

/// Those that Cargo's `http.cainfo` names. Otherwise the system's, and Mozilla's, since a container may have none.
fn trusted_certificates(config: &CargoConfig) -> Result<Vec<Certificate<'static>>, String> {
    let Some(file) = config.certificates() else {
        let system = rustls_native_certs::load_native_certs().certs;
        let all = system.iter().chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
        return Ok(all.map(|der| Certificate::from_der(der).to_owned()).collect());
    };
    let pem =
        fs::read(&file).map_err(|error| format!("cannot read Cargo's http.cainfo, {}: {error}", file.display()))?;
    let certificate = |item| if let Ok(PemItem::Certificate(found)) = item { Some(found) } else { None };
    Ok(tls::parse_pem(&pem).filter_map(certificate).collect())
}

/// All of an address that is safe to show: the rest may hold a credential.
pub(super) fn host(url: &str) -> String {
    url.parse::<Uri>().ok().and_then(|uri| uri.host().map(str::to_owned)).unwrap_or_else(|| "the server".to_owned())
}

/// Maps `items` in a pool of its own, since the global one has a thread for each core and these only wait.
pub(super) fn concurrently<T: Sync, R: Send>(items: &[T], request: impl Fn(&T) -> R + Sync) -> Vec<R> {
    match rayon::ThreadPoolBuilder::new().num_threads(items.len().clamp(1, CONNECTIONS)).build() {
        Ok(pool) => pool.install(|| items.par_iter().with_max_len(1).map(&request).collect()),
        Err(_) => items.iter().map(request).collect(),
    }
}
