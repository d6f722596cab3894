//! The scanners that look things up: new dependencies and advisories. Every service here is on loopback.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::{Value, json};

use crate::scan_files::rows;
use crate::server::{Reply, Request, Server};
use crate::support::{BINARY, Fixture, Run, manifest};

const CRATES_IO: &str = "registry+https://github.com/rust-lang/crates.io-index";
const CRITICAL: &str = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H";

/// A committed library whose Cargo takes `server` for crates.io.
fn project(server: &Server) -> Fixture {
    let project = Fixture::library("pub fn one() -> u8 {\n    1\n}\n");
    let config =
        format!("source.crates-io.replace-with = 'mirror'\nsource.mirror.registry = 'sparse+{}/'\n", server.url);
    project.write(".cargo/config.toml", config);
    project.commit("Start");
    project
}

/// A check that may reach `server`, with none of the proxies and certificates of whoever runs the tests.
fn connected(project: &Fixture, server: &Server) -> Command {
    let mut command = project.program(BINARY);
    for name in ["all_proxy", "http_proxy", "https_proxy", "no_proxy"] {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    for name in ["CARGO_NET_OFFLINE", "CARGO_HTTP_PROXY", "CARGO_HTTP_CAINFO", "SSL_CERT_FILE", "SSL_CERT_DIR"] {
        command.env_remove(name);
    }
    command.env("DEPLOYPROOF_OSV_URL", &server.url).arg("check");
    command
}

fn online(project: &Fixture, server: &Server, flags: &[&str]) -> Run {
    Run::of(connected(project, server).env("NO_PROXY", "*").args(flags))
}

fn scan(project: &Fixture, server: &Server) -> Run {
    online(project, server, &["--no-mutation", "--json"])
}

fn depend(project: &Fixture, tables: &str) {
    project.write("Cargo.toml", format!("{}{tables}\n", manifest("demo")));
}

/// Each package is a name, a version and a source, which is empty for a path.
fn lock(packages: &[(&str, &str, &str)]) -> String {
    let entry = |(name, version, source): &(&str, &str, &str)| {
        let source = if source.is_empty() { String::new() } else { format!("source = '{source}'\n") };
        format!("[[package]]\nname = '{name}'\nversion = '{version}'\n{source}")
    };
    format!("version = 4\n{}", packages.iter().map(entry).collect::<String>())
}

/// An index in which a name tells how the crate fares, and an OSV that knows no advisory.
fn services(request: &Request) -> Reply {
    let release = |version: &str, yanked: bool, time: &str| {
        format!("{}\n", json!({ "vers": version, "yanked": yanked, "pubtime": time }))
    };
    let old = "2020-01-01T00:00:00Z";
    match request.target.rsplit('/').next().unwrap() {
        "querybatch" => osv_pages(request, |_, _| json!({})),
        "config.json" => Reply::Body(json!({ "dl": "unused" }).to_string()),
        "novel" => {
            Reply::Body(format!("{{\"v\": 9}}\n{}\n", json!({ "vers": "1.0.0", "yanked": null, "pubtime": old })))
        }
        "invented" | "serde-json" => Reply::Status(404),
        "newborn" => Reply::Body(release("1.0.0", false, &jiff::Timestamp::now().to_string())),
        _ => Reply::Body(release("1.0.0", false, old) + &release("1.1.0", true, old)),
    }
}

fn osv_pages(request: &Request, page: impl Fn(&str, &Value) -> Value) -> Reply {
    let body: Value = serde_json::from_str(&request.body).unwrap();
    let queries = body["queries"].as_array().unwrap();
    if queries.len() > 1000
        || queries.iter().any(|query| query["package"]["ecosystem"] != "crates.io" || query["version"].is_null())
    {
        return Reply::Status(400);
    }
    let results: Vec<Value> =
        queries.iter().map(|query| page(query["package"]["name"].as_str().unwrap(), query)).collect();
    Reply::Body(json!({ "results": results }).to_string())
}

#[test]
fn a_crate_that_does_not_exist_fails_the_gate_before_anything_is_built() {
    let server = Server::start(services);
    let project = project(&server);
    depend(&project, "[dependencies]\nalias = { package = 'invented', version = '1' }\nserde-json = '1'");
    project.replace("src/lib.rs", "1", "2");
    let report = online(&project, &server, &["--json"]).exits(1).json();
    let findings = &report["dependencies"]["findings"];
    assert_eq!(
        rows(findings, &["package", "import_name", "line", "status"]),
        ["invented alias 6 HIGH_RISK", "serde-json serde_json 7 HIGH_RISK"]
    );
    assert!(findings[1]["advice"].as_str().unwrap().starts_with("Did you mean `serde_json`?"));
    assert_eq!(report["message"], "Nothing was built, since a dependency does not exist.");
    assert_eq!(server.targets(), ["/config.json", "/in/ve/invented", "/se/rd/serde-json"]);
}

#[test]
fn young_yanked_and_lookalike_crates_are_reported_and_old_dependencies_are_not_asked_about() {
    let server = Server::start(services);
    let project = project(&server);
    depend(&project, "[dependencies]\nearlier = '1'");
    project.write("Cargo.lock", lock(&[("earlier", "1.0.0", CRATES_IO)]));
    project.commit("Depend");
    depend(
        &project,
        "[dependencies]\nearlier = '1'\nnewborn = '1'\n[target.'cfg(unix)'.dev-dependencies]\ntoiko = '1'\nsound = '1'",
    );
    project.write("Cargo.lock", lock(&[("earlier", "1.0.0", CRATES_IO), ("indirect", "1.1.0", CRATES_IO)]));
    project.write("tests/fixtures/sample/Cargo.toml", "[dependencies]\ninvented = '1'");
    project.replace("src/lib.rs", "1", "2");

    let report = scan(&project, &server).exits(0).json();
    let expected =
        ["indirect Cargo.lock yanked_version", "newborn Cargo.toml young_crate", "toiko Cargo.toml lookalike_name"];
    assert_eq!(rows(&report["dependencies"]["findings"], &["package", "file", "rule"]), expected);
    assert_eq!(
        report["summary"]["dependency_findings"],
        json!({ "high_risk": 0, "medium_risk": 3, "ok": 1, "unknown": 0, "unscanned": 0 })
    );
    assert_eq!(
        report["cve_vulnerabilities"]["not_checked"],
        json!(["Cargo.lock has no version of newborn, sound, toiko"])
    );
    assert!(!server.targets().concat().contains("earlier"));
}

#[test]
fn an_ignored_lock_file_still_gives_versions() {
    let server = Server::start(services);
    let project = project(&server);
    depend(&project, "[dependencies]\ndirect = '1'");
    project.write(".gitignore", "Cargo.lock\n");
    let packages = [("apart", "1.1.0", CRATES_IO), ("indirect", "1.1.0", CRATES_IO), ("direct", "1.0.0", CRATES_IO)];
    project.write("Cargo.lock", lock(&packages) + "dependencies = ['indirect']\n");
    let report = scan(&project, &server).exits(0).json();
    assert_eq!(rows(&report["dependencies"]["findings"], &["package", "rule"]), ["indirect yanked_version"]);
    assert_eq!(report["cve_vulnerabilities"]["packages_checked"], 3);
}

#[test]
fn private_crates_are_listed_and_their_names_are_sent_nowhere() {
    let server = Server::start(services);
    let project = project(&server);
    depend(
        &project,
        "[dependencies]\nours-a.path = 'a'\nours-b.git = 'https://git.invalid/b'\nours-c = { version = '1', registry = 'c' }",
    );
    let sources = [
        ("ours-a", "1.0.0", ""),
        ("ours-b", "1.0.0", "git+https://git.invalid/b"),
        ("ours-c", "1.0.0", "sparse+https://c.invalid/"),
    ];
    project.write("Cargo.lock", lock(&[&sources[..], &[("public", "1.0.0", CRATES_IO)]].concat()));
    let report = scan(&project, &server).exits(0).json();
    let expected = ["ours-a path dependency", "ours-b git dependency", "ours-c from another registry"];
    assert_eq!(rows(&report["dependencies"]["unscanned_sources"], &["source", "reason"]), expected);
    assert_eq!(
        rows(&report["cve_vulnerabilities"]["skipped"], &["name"]),
        ["ours-a 1.0.0", "ours-b 1.0.0", "ours-c 1.0.0"]
    );
    let sent = format!("{:?}", server.requests());
    assert!(sent.contains("public") && !sent.contains("ours"), "{sent}");

    project.write("db/crates/ours-b/RUSTSEC-2020-0001.md", advisory("RUSTSEC-2020-0001", "ours-b", ""));
    project.deployproof(&["check", "--no-mutation", "--advisory-db", "db"]).exits(0);
}

#[test]
fn a_failed_lookup_is_not_checked_and_not_cached() {
    let failures = [
        (Reply::Status(503), "answered 503 Service Unavailable", 3),
        (Reply::Busy(600), "answered 429 Too Many Requests", 1),
        (Reply::Status(401), "answered 401 Unauthorized", 1),
        (Reply::Body("<html>".into()), "sent a reply that is not", 1),
        (Reply::HangUp, "cannot be reached", 3),
        (Reply::Silence, "did not answer within 4 s (--lookup-timeout", 1),
    ];
    std::thread::scope(|threads| {
        for (failure, reason, tries) in failures {
            threads.spawn(move || {
                let server = Server::start(
                    move |request| if request.earlier < tries { failure.clone() } else { services(request) },
                );
                let project = project(&server);
                depend(&project, "[dependencies]\nsound = '1'");
                project.write("Cargo.lock", lock(&[("sound", "1.0.0", CRATES_IO)]));
                let failed =
                    online(&project, &server, &["--no-mutation", "--json", "--lookup-timeout=4"]).exits(0).json();
                let recovered = scan(&project, &server).exits(0).json();
                for name in ["dependencies", "cve_vulnerabilities"] {
                    let section = &failed[name];
                    assert_eq!(
                        (&section["clean"], &section["status"]),
                        (&json!(false), &json!("not checked")),
                        "{section}"
                    );
                    assert!(section["not_checked"][0].as_str().unwrap().contains(reason), "{section}");
                    assert_eq!(recovered[name]["clean"], true, "{reason}: {recovered}");
                }
            });
        }
    });
}

#[test]
fn a_busy_service_is_tried_again_and_a_found_crate_is_remembered() {
    let server = Server::start(|request| if request.earlier == 0 { Reply::Busy(0) } else { services(request) });
    let project = project(&server);
    depend(&project, "[dependencies]\nsound = '1'\ninvented = '1'");
    let asked = |name: &str| server.targets().iter().filter(|target| target.ends_with(name)).count();
    assert_eq!(scan(&project, &server).exits(1).json()["dependencies"]["ok"], 1);
    scan(&project, &server).exits(1);
    assert_eq!((asked("sound"), asked("invented")), (2, 3));
    online(&project, &server, &["--no-mutation", "--no-cache"]).exits(1);
    assert_eq!(asked("sound"), 3);
}

#[test]
fn empty_replies_are_never_clean() {
    for reply in ["", "{}", "{\"results\": []}"] {
        let server = Server::start(move |_| Reply::Body(reply.into()));
        let project = project(&server);
        project.write("Cargo.lock", lock(&[("sound", "1.0.0", CRATES_IO)]));
        let report = scan(&project, &server).exits(0).json();
        assert_eq!(report["dependencies"]["clean"], false, "{reply}");
        assert_eq!(report["cve_vulnerabilities"]["status"], "not checked", "{reply}");
    }
}

#[test]
fn a_404_means_no_such_crate_only_from_an_open_index() {
    let cases = [
        (Reply::Status(404), "has no index"),
        (Reply::Body("<html>".into()), "has no index"),
        (Reply::Body(json!({ "dl": "unused", "auth-required": true }).to_string()), "needs a token"),
    ];
    for (config, reason) in cases {
        let server = Server::start(move |request| match &*request.target {
            "/config.json" => config.clone(),
            _ => Reply::Status(404),
        });
        let project = project(&server);
        depend(&project, "[dependencies]\nsound = '1'");
        let section = &scan(&project, &server).exits(0).json()["dependencies"];
        assert!(section["not_checked"][0].as_str().unwrap().contains(reason), "{section}");
    }
}

/// A project with one new, locked dependency, so that both services are asked.
fn newly_dependent(server: &Server) -> Fixture {
    let project = project(server);
    project.write("Cargo.lock", lock(&[("novel", "1.0.0", CRATES_IO)]));
    project
}

/// Whether both lookups had a clean answer. Cargo's and git's settings come from the project's surroundings alone.
fn both_answer(project: &Fixture, server: &Server, variables: &[(&str, &str)]) -> bool {
    let mut command = connected(project, server);
    command.env("HOME", project.outside.path()).env("CARGO_HOME", project.outside.path());
    let report =
        Run::of(command.envs(variables.to_vec()).args(["--no-mutation", "--no-cache", "--json"])).exits(0).json();
    assert_eq!(report["dependencies"]["clean"], report["cve_vulnerabilities"]["clean"], "{report}");
    report["dependencies"]["clean"] == true
}

#[test]
fn cargos_or_gits_proxy_carries_both_lookups_unless_the_host_is_exempt() {
    let (server, proxy) = (Server::start(services), Server::start(|_| Reply::Status(403)));
    let project = newly_dependent(&server);
    assert!(both_answer(&project, &server, &[("HTTPS_PROXY", &proxy.url)]));
    assert!(both_answer(&project, &server, &[("CARGO_HTTP_PROXY", &proxy.url), ("NO_PROXY", "127.0.0.1")]));
    assert!(!both_answer(&project, &server, &[("CARGO_HTTP_PROXY", &proxy.url)]));
    project.write("../.gitconfig", format!("[http]\nproxy = {}\n", proxy.url));
    assert!(!both_answer(&project, &server, &[]));
    assert_eq!((proxy.requests().len(), server.requests().len()), (4, 4));
}

/// Accepts a SOCKS 5 request for an IPv4 address.
fn socks_handshake(mut stream: TcpStream) -> io::Result<TcpStream> {
    let mut greeting = [0; 2];
    stream.read_exact(&mut greeting)?;
    stream.read_exact(&mut vec![0; greeting[1].into()])?;
    stream.write_all(&[5, 0])?;
    stream.read_exact(&mut [0; 10])?;
    stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(stream)
}

#[test]
fn a_socks_proxy_carries_both_lookups() {
    let (server, proxy) = (Server::start(|_| Reply::Status(403)), Server::behind(socks_handshake, services));
    let address = proxy.url.replace("http", "socks5");
    assert!(both_answer(&newly_dependent(&server), &server, &[("CARGO_HTTP_PROXY", &address)]));
}

#[cfg(unix)]
#[test]
fn the_systems_certificates_are_trusted_unless_cargo_names_others() {
    use rustls::pki_types::pem::PemObject;
    use rustls::pki_types::{CertificateDer, PrivateKeyDer};

    let keys = Fixture::folder("keys");
    keys.write("none/empty.pem", "");
    keys.write("trusted/empty.pem", "");
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -keyout key \
        -out trusted/own.pem -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    Run::of(keys.program("openssl").args(request.split(' '))).exits(0);
    let path = |name: &str| keys.root.join(name).display().to_string();
    let certificate = CertificateDer::from_pem_file(path("trusted/own.pem")).unwrap();
    #[allow(deprecated, reason = "the program uses ring too")]
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![certificate], PrivateKeyDer::from_pem_file(path("key")).unwrap());
    let config = std::sync::Arc::new(config.unwrap());
    let tls =
        move |stream| Ok(rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), stream));
    let mut server = Server::behind(tls, services);
    server.url = server.url.replace("http", "https");

    let project = newly_dependent(&server);
    let (folder, file) = (path("trusted"), path("trusted/own.pem"));
    assert!(!both_answer(&project, &server, &[]));
    assert!(both_answer(&project, &server, &[("SSL_CERT_DIR", &folder)]));
    assert!(both_answer(&project, &server, &[("CARGO_HTTP_CAINFO", &file)]));
    assert!(!both_answer(
        &project,
        &server,
        &[("SSL_CERT_DIR", &folder), ("CARGO_HTTP_CAINFO", &path("none/empty.pem"))]
    ));
}

#[test]
fn the_lock_file_is_read_where_cargos_configuration_puts_it() {
    let server = Server::start(services);
    let project = project(&server);
    project.write("../.cargo/config.toml", "include = ['more.toml']");
    project.write("../.cargo/more.toml", "resolver.lockfile-path = 'locks/Cargo.lock'");
    project.write("../locks/Cargo.lock", lock(&[("sound", "1.1.0", CRATES_IO)]));
    depend(&project, "[dependencies]\nsound = '1'");
    let report = scan(&project, &server).exits(0).json();
    assert_eq!(report["cve_vulnerabilities"]["packages_checked"], 1);
    assert_eq!(rows(&report["dependencies"]["findings"], &["rule"]), ["yanked_version"]);
}

#[test]
fn under_strict_scans_only_a_scanner_that_is_on_and_could_not_check_fails() {
    let server = Server::start(services);
    let project = newly_dependent(&server);
    project.write("src/lib.rs", "");
    project.write(".deployproof.json", r#"{ "strict_scans": true, "mock_scanning": false, "history_depth": 0 }"#);
    scan(&project, &server).exits(0);
    let failed = online(&project, &server, &["--no-mutation", "--offline"]).exits(1).stdout;
    assert!(failed.contains("advisories not checked, which --strict-scans does not allow"), "{failed}");
    project.write(".deployproof.json", "{}");
    project.deployproof(&["report"]).exits(1);

    let shard = |name: &str, flags: &[&str]| {
        let shard = format!("--shard={}/2", &name[..1]);
        online(&project, &server, &[&["--json", &shard, "-o", &format!("../{name}")], flags].concat());
    };
    shard("1-offline", &["--strict-scans", "--offline"]);
    shard("2-offline", &["--strict-scans", "--offline"]);
    shard("2-online", &["--strict-scans"]);
    shard("2-lenient", &[]);
    for (second, exit) in [("../2-offline", 1), ("../2-online", 0), ("../2-lenient", 2)] {
        project.deployproof(&["merge", "../1-offline", second]).exits(exit);
    }
}

#[test]
fn bad_input_to_a_scanner_ends_the_run_before_anything_is_built() {
    let project = Fixture::library("pub fn one() -> u8 { 1 }");
    assert!(project.deployproof(&["check", "--advisory-db", "mistyped"]).exits(2).stderr.contains("mistyped"));
    assert!(!project.cache().exists());
}

#[test]
fn offline_opens_no_connection_and_says_what_was_not_checked() {
    let server = Server::start(services);
    let project = project(&server);
    let advisories = &scan(&project, &server).exits(0).json()["cve_vulnerabilities"];
    assert!(advisories["not_checked"][0].as_str().unwrap().contains("no Cargo.lock"), "{advisories}");

    project.write("Cargo.lock", lock(&[("invented", "1.0.0", CRATES_IO), ("sound", "1.0.0", CRATES_IO)]));
    let report = online(&project, &server, &["--no-mutation", "--offline", "--json"]).exits(0).json();
    assert_eq!(report["dependencies"]["not_checked"], json!(["offline"]));
    assert_eq!(report["cve_vulnerabilities"]["clean"], false);
    let text = online(&project, &server, &["--no-mutation", "--offline"]).exits(0).stdout;
    assert!(text.contains("not checked") && text.contains("offline"), "{text}");
    assert_eq!(server.targets(), [""; 0]);
}

fn osv(request: &Request) -> Reply {
    let affected = |informational: Value| {
        let events =
            json!([{ "introduced": "0" }, { "fixed": "0.9.1" }, { "introduced": "1.0.0" }, { "fixed": "1.0.4" }]);
        json!([{ "package": { "name": "flawed" }, "ranges": [{ "type": "SEMVER", "events": events }], "database_specific": { "informational": informational } }])
    };
    let listed = |ids: &[&str]| Vec::from_iter(ids.iter().map(|id| json!({ "id": id })));
    let id = request.target.rsplit('/').next().unwrap();
    let mut record = match id {
        "querybatch" => {
            return osv_pages(request, |name, query| match (name, query["page_token"].as_str()) {
                ("flawed", None) => {
                    json!({ "vulns": listed(&["GHSA-twin", "GHSA-mild", "GHSA-gone"]), "next_page_token": "two" })
                }
                ("flawed", Some("two")) => json!({ "next_page_token": "three" }),
                ("flawed", _) => json!({ "vulns": listed(&["RUSTSEC-1", "RUSTSEC-2", "RUSTSEC-3"]) }),
                _ => json!({}),
            });
        }
        "RUSTSEC-1" => {
            json!({ "aliases": ["GHSA-twin", "CVE-1"], "affected": affected(Value::Null), "severity": [{ "type": "CVSS_V3", "score": CRITICAL }] })
        }
        "RUSTSEC-2" => json!({ "affected": affected("unmaintained".into()) }),
        "GHSA-twin" => json!({ "aliases": ["CVE-1"], "database_specific": { "severity": "HIGH" } }),
        "GHSA-mild" => json!({ "database_specific": { "severity": "MODERATE" } }),
        "GHSA-gone" => json!({ "withdrawn": "2024-01-01T00:00:00Z" }),
        _ => return Reply::Status(404),
    };
    record["id"] = id.into();
    Reply::Body(record.to_string())
}

#[test]
fn osv_is_asked_in_batches_and_pages_and_each_fault_is_told_once() {
    let server = Server::start(osv);
    let project = project(&server);
    let names: Vec<String> = (0..1000).map(|number| format!("filler{number}")).collect();
    let packages = names.iter().map(String::as_str).chain(["flawed"]).map(|name| (name, "1.0.0", CRATES_IO));
    project.write("Cargo.lock", lock(&packages.collect::<Vec<_>>()));
    project.write(".deployproof.json", r#"{ "dependency_scanning": false }"#);

    let section = &scan(&project, &server).exits(1).json()["cve_vulnerabilities"];
    let expected = ["CVE-1 CRITICAL 1.0.4", "RUSTSEC-2 LOW 1.0.4", "GHSA-mild MEDIUM null", "RUSTSEC-3 UNKNOWN null"];
    assert_eq!(rows(&section["advisories"], &["cve_id", "severity", "fixed_version"]), expected);
    assert_eq!((&section["packages_checked"], &section["status"]), (&json!(1001), &json!("partly checked")));

    project.write(".deployproof.json", r#"{ "dependency_scanning": false, "accepted_findings": ["CVE-1"] }"#);
    scan(&project, &server).exits(0);
}

fn advisory(id: &str, package: &str, more: &str) -> String {
    format!(
        "```toml\n[advisory]\nid = '{id}'\npackage = '{package}'\ndate = '2020-02-03'\n{more}\n[versions]\npatched = ['>= 1.2.0']\n```\n\n# A fault\n"
    )
}

#[test]
fn a_local_database_shows_its_age_and_names_what_it_cannot_read() {
    let project =
        Fixture::repository(&[("Cargo.lock", &lock(&[("flawed", "1.0.0", CRATES_IO), ("fixed", "1.2.0", CRATES_IO)]))]);
    let check = || project.deployproof(&["check", "--no-mutation", "--json", "--advisory-db", "db"]);
    check().exits(2);
    project.write("db/README.md", "");
    assert!(check().exits(2).stdout.contains("holds no advisory"));

    let add = |number: u8, package: &str, more: &str| {
        let id = format!("RUSTSEC-2020-000{number}");
        project.write(&format!("db/crates/{package}/{id}.md"), advisory(&id, package, more));
    };
    add(1, "fixed", "");
    add(2, "flawed", "withdrawn = '2021-01-01'");
    add(3, "unused", "not toml");
    let section = &check().exits(0).json()["cve_vulnerabilities"];
    assert_eq!(
        (&section["clean"], rows(&section["skipped"], &["name"])),
        (&json!(true), vec!["RUSTSEC-2020-0003.md".into()])
    );
    assert!(section["notes"][0].as_str().unwrap().contains("the newest is from 2020-02-03"), "{section}");

    add(4, "fixed", "not toml");
    let section = &check().exits(0).json()["cve_vulnerabilities"];
    assert_eq!((&section["clean"], &section["status"]), (&json!(false), &json!("partly checked")));

    add(5, "flawed", "informational = 'unsound'\nnovel_field = 1");
    check().exits(0);
    add(6, "flawed", "cvss = 'CVSS:9.0/AV:N'\n[affected]\nos = ['windows']");
    let section = &check().exits(1).json()["cve_vulnerabilities"];
    let expected = ["RUSTSEC-2020-0005 LOW 1.2.0 A fault", "RUSTSEC-2020-0006 HIGH 1.2.0 A fault (only on windows)"];
    assert_eq!(rows(&section["advisories"], &["id", "severity", "fixed_version", "summary"]), expected);
    assert!(section["notes"][1].as_str().unwrap().starts_with("RUSTSEC-2020-0006"), "{section}");
}
