//! Which proxy carries a request, by the rules of libcurl, which Cargo uses.

use std::net::IpAddr;

use ureq::Proxy;
use ureq::http::Uri;

/// `configured` is Cargo's or git's `http.proxy`, and `variable` reads the environment. `None` means a direct request.
pub(super) fn choose(
    url: &Uri,
    configured: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>, String> {
    let first_set = |names: &[&str]| names.iter().find_map(|name| variable(name).filter(|value| !value.is_empty()));
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']).to_ascii_lowercase();
    if first_set(&["no_proxy", "NO_PROXY"]).is_some_and(|list| is_exempt(&host, &list.to_ascii_lowercase())) {
        return Ok(None);
    }
    // `HTTP_PROXY` does not count, since a web server sets it from a request's header.
    let own: &[&str] =
        if url.scheme_str() == Some("https") { &["https_proxy", "HTTPS_PROXY"] } else { &["http_proxy"] };
    let address = configured.map(str::to_owned).or_else(|| first_set(&[own, &["all_proxy", "ALL_PROXY"]].concat()));
    // An empty setting turns the variables off. The address is not quoted, since it may hold a password.
    let unusable = |_| "the proxy's address is not of the form [protocol://]host[:port]".to_owned();
    address.filter(|address| !address.is_empty()).map(|address| parse(&address).map_err(unusable)).transpose()
}

fn parse(address: &str) -> Result<Proxy, ureq::Error> {
    let proxy = Proxy::new(address)?;
    match proxy.uri().port().is_none() && proxy.uri().scheme_str() == Some("http") {
        // libcurl's default port, where ureq's is 80.
        true => Proxy::new(&format!("{}:1080", address.trim_end_matches('/'))),
        false => Ok(proxy),
    }
}

/// An entry of the list is a domain, which covers its subdomains; an address; or a network such as `10.0.0.0/8`.
fn is_exempt(host: &str, list: &str) -> bool {
    let covers = |entry: &str| match host.parse::<IpAddr>() {
        Ok(address) => is_in_network(address, entry).unwrap_or(false),
        Err(_) => {
            let domain = entry.trim_start_matches('*').trim_matches('.');
            host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        }
    };
    list.split([',', ' ']).filter(|entry| !entry.is_empty()).any(|entry| entry == "*" || covers(entry))
}

fn is_in_network(address: IpAddr, network: &str) -> Option<bool> {
    let (start, length) = network.split_once('/').unwrap_or((network, "128"));
    let (same_bits, width) = match (address, start.parse().ok()?) {
        (IpAddr::V4(one), IpAddr::V4(other)) => ((one.to_bits() ^ other.to_bits()).leading_zeros(), 32),
        (IpAddr::V6(one), IpAddr::V6(other)) => ((one.to_bits() ^ other.to_bits()).leading_zeros(), 128),
        _ => return None,
    };
    Some(same_bits >= length.parse::<u32>().ok()?.min(width))
}

#[test]
fn the_proxy_is_the_one_that_cargo_would_use() {
    let cases = [
        ("https://a.test", None, "HTTPS_PROXY=p:1 http_proxy=q:2", "HTTP p:1"),
        ("http://a.test", None, "HTTPS_PROXY=p:1 http_proxy=q:2", "HTTP q:2"),
        ("http://a.test", None, "HTTPS_PROXY=p:1 HTTP_PROXY=q:2", "direct"),
        ("https://a.test", None, "https_proxy= ALL_PROXY=socks5h://p", "SOCKS5h p:1080"),
        ("https://a.test", Some("me:word@c"), "HTTPS_PROXY=p:1", "HTTP c:1080"),
        ("https://a.test", Some(""), "HTTPS_PROXY=p:1", "direct"),
        ("https://a.test", Some("gopher://c"), "", "unusable"),
        ("https://b.A.test", Some("c:3"), "NO_PROXY=x.test,a.test", "direct"),
        ("https://a.test", Some("c:3"), "no_proxy=.a.test", "direct"),
        ("https://ba.test", Some("c:3"), "NO_PROXY=a.test,", "HTTP c:3"),
        ("https://a.test", Some("c:3"), "NO_PROXY=*", "direct"),
        ("http://10.1.2.3:80", Some("c:3"), "NO_PROXY=10.0.0.0/15", "direct"),
        ("http://10.1.2.3", Some("c:3"), "NO_PROXY=10.0.0.0/16,2.3,10.1.2.2", "HTTP c:3"),
        ("http://[::1]", Some("c:3"), "NO_PROXY=::1", "direct"),
    ];
    for (url, configured, variables, expected) in cases {
        let variable =
            |name: &str| Some(variables.split(' ').find_map(|set| set.strip_prefix(name)?.strip_prefix('='))?.into());
        let chosen = match choose(&url.parse().unwrap(), configured, variable) {
            Ok(Some(proxy)) => format!("{} {}:{}", proxy.protocol(), proxy.host(), proxy.port()),
            Ok(None) => "direct".to_owned(),
            Err(_) => "unusable".to_owned(),
        };
        assert_eq!(chosen, expected, "{url} {configured:?} {variables}");
    }
}
