//! For each rule, code that must be reported and code that must not.

use super::*;

fn findings(path: &str, text: &str, changed: Lines) -> Vec<String> {
    let settings = Settings::new("/".into(), "/".into());
    let mut tallies = FileTallies::new(&settings);
    tallies.scan(&Source::new(path.into(), text), &changed);
    assert_eq!(tallies.sast.coverage.skipped, [], "{text}");
    let risks = tallies.sast.findings.iter().map(|found| format!("{} {}", &found.rule[8..], found.severity));
    let mocks = tallies.mocks.findings.iter().map(|found| found.rule.clone());
    risks.chain(mocks).chain(tallies.control_flow.findings.iter().map(|found| found.rule.clone())).collect()
}

/// Each case is the body of a function, and what it must give.
#[track_caller]
fn check(path: &str, cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        let text = format!("async fn run(name: &str) {{ {body} }}");
        assert_eq!(findings(path, &text, Lines::All).join(", "), *expected, "{body}");
    }
}

#[test]
fn code_chosen_at_run_time() {
    check(
        "src/lib.rs",
        &[
            ("rhai::Engine::new().eval::<i64>(name)?;", "001 CRITICAL"),
            ("use libloading::Library; Library::new(std::env::args().nth(1)?);", "001 CRITICAL"),
            ("libloading::Library::new(name);", "001 MEDIUM"),
            ("libloading::Library::new(\"libz.so\");", ""),
            ("rhai::Engine::new().eval::<i64>(\"1 + 1\")?;", ""),
            ("polynomial.eval(name);", ""),
            ("rkyv::access_unchecked::<Row>(bytes);", "004 CRITICAL"),
            ("rkyv::access::<Row, Error>(bytes); Name::from_bytes_unchecked(bytes);", ""),
        ],
    );
}

#[test]
fn shells() {
    check(
        "src/lib.rs",
        &[
            (r#"Command::new("sh").arg("-c").arg(format!("ls {name}")).status();"#, "002 CRITICAL"),
            (r#"Command::new("CMD.exe").args(&["/C", name]);"#, "002 CRITICAL"),
            (r#"let mut shell = Command::new("/bin/bash"); shell.arg("-c"); shell.arg(name);"#, "002 CRITICAL"),
            ("libc::system(CString::new(name)?.as_ptr());", "002 CRITICAL"),
            (r#"let script = "ls | wc"; Command::new("sh").args(["-c", script]).arg(name);"#, "003 HIGH"),
            (r#"Command::new("git").arg("-c").arg(name);"#, ""),
            (r#"Command::new("sh").arg("build.sh").arg(name);"#, ""),
            (
                r#"Command::new("sh").args(["-c", name]); // deployproof: allow
         "#,
                "",
            ),
        ],
    );
    check(
        "tests/cli.rs",
        &[
            (r#"Command::new("sh").args(["-c", "exit 1"]);"#, ""),
            (r#"Command::new("sh").args(["-c", name]);"#, "002 CRITICAL"),
        ],
    );
}

#[test]
fn queries_and_pages() {
    check(
        "src/lib.rs",
        &[
            (r#"db.execute(&format!("DELETE FROM t WHERE n = '{}'", name), []);"#, "006 HIGH"),
            (r#"let sql = "select * from ".to_owned() + name; sqlx::query(sql.as_str());"#, "006 HIGH"),
            (r#"let mut sql = String::from("SELECT a FROM "); sql.push_str(name); db.prepare(&sql);"#, "006 HIGH"),
            (r#"db.execute("DELETE FROM t WHERE n = ?1", [name]);"#, ""),
            (r#"db.prepare(&format!("SELECT a FROM {TABLE} WHERE b IN ({})", vec!["?"; n].join(",")));"#, ""),
            (r#"db.prepare(&format!("SELECT a FROM {table}", table = TABLE));"#, ""),
            (r#"runner.execute(&format!("job {name}"));"#, ""),
            (r#"Html(format!("<p>{name}</p>"))"#, "007 HIGH"),
            ("maud::PreEscaped(name)", "007 HIGH"),
            ("Tera::one_off(name, &context, true)", "007 HIGH"),
            (r#"Html(format!("<p>{}</p>", escape(name))); Html(page.render()?); PreEscaped("<br>")"#, ""),
        ],
    );
}

#[test]
fn a_path_counts_only_where_outside_input_reaches_it() {
    check(
        "src/lib.rs",
        &[
            (r#"let file = env::args().nth(1).unwrap(); File::open(format!("/srv/{file}"));"#, "008 HIGH"),
            (
                r#"let mut line = String::new(); io::stdin().read_line(&mut line)?; fs::remove_file("a/".to_owned() + line.trim());"#,
                "008 HIGH",
            ),
            ("fn get(Path(file): Path<String>) { fs::read(root.join(file)); }", "008 HIGH"),
            (r#"#[get("/<file>")] fn get(file: &str) { fs::read(format!("a/{file}")); }"#, "008 HIGH"),
            (r#"File::open(format!("/proc/{name}/stat"));"#, ""),
            ("File::open(env::args().nth(1).unwrap());", ""),
            (r#"fs::write(format!("{}/a.rs", env::var("OUT_DIR")?), "");"#, ""),
            (r#"fn get(Path(id): Path<u32>, base: &Path) { fs::read(format!("a/{id}")); fs::read(base); }"#, ""),
            ("fn get(Path(file): Path<String>) { fs::read(root.join(Path::new(&file).file_name()?)); }", ""),
        ],
    );
}

#[test]
fn cryptography_and_servers() {
    check(
        "src/lib.rs",
        &[
            ("md5::compute(name);", "009 MEDIUM"),
            ("use sha1::{Digest, Sha1}; Sha1::new();", "009 MEDIUM"),
            ("sha2::Sha256::new(); des(name);", ""),
            ("builder.danger_accept_invalid_certs(true);", "010 HIGH"),
            ("builder.set_verify(SslVerifyMode::NONE);", "010 HIGH"),
            ("builder.danger_accept_invalid_certs(false).danger_accept_invalid_hostnames(self.insecure);", ""),
            (r#"TcpListener::bind("0.0.0.0:80");"#, "011 LOW"),
            ("let address = SocketAddr::from(([0, 0, 0, 0], 80)); server.bind(address);", "011 LOW"),
            (r#"TcpListener::bind("127.0.0.1:80"); UdpSocket::bind("0.0.0.0:0");"#, ""),
            ("let session_token = fastrand::u64(..);", "012 MEDIUM"),
            ("let mut random = StdRng::seed_from_u64(1); let salt: u64 = random.random();", "012 MEDIUM"),
            ("let token: u64 = rand::random(); let mapping = fastrand::u8(..);", ""),
        ],
    );
}

#[test]
fn mocks() {
    check(
        "tests/api.rs",
        &[
            ("use mockall::predicate::*;", "mock_import"),
            ("#[cfg_attr(test, mockall::automock)] trait Store {}", "patch_decorator"),
            ("#[double] use store::Store;", "patch_decorator"),
            ("mock! { Store {} }", "patch_call"),
            ("let mut store = MockStore::new(); store.expect_get().times(1);", "mock_instantiation, mocker_call"),
            ("MockServer::start().await; Mock::given(any());", "mock_instantiation, mocker_call"),
            (r#"unsafe { std::env::set_var("A", "b") };"#, "monkeypatch_call"),
            (r#"parser.expect_token(); mock.expect_err("MockStore::new()"); Mockingbird::new();"#, ""),
        ],
    );
    check(
        "src/lib.rs",
        &[
            (r#"env::set_var("A", "b"); MockClock::new();"#, ""),
            (r#"#[cfg(test)] mod tests { fn set() { env::set_var("A", "b"); } }"#, "monkeypatch_call"),
        ],
    );
}

#[test]
fn swallowed_errors() {
    check(
        "src/lib.rs",
        &[
            ("let _ = fs::remove_file(name);", "swallowed_exception"),
            ("_ = sender.send(1).await;", "swallowed_exception"),
            ("file.flush().ok();", "swallowed_exception"),
            (r#"let _ = writeln!(file, "a");"#, "swallowed_exception"),
            (r#"match save() { Ok(_) => {} Err(error) => log::warn!("{error}") }"#, "swallowed_exception"),
            (r#"if let Err(error) = save() { eprintln!("{error}"); }"#, "swallowed_exception"),
            ("match save() { Ok(_) => {} Err(_) => {} }", "bare_except"),
            ("let _ = panic::catch_unwind(|| work());", "bare_except"),
            (
                "let _ = name; let _ = save()?; let _ = map.insert(1, 2); let _guard = lock(); let found = get().ok();",
                "",
            ),
            (r#"use std::fmt::Write as _; let _ = write!(self.text, "a");"#, ""),
            ("fn size() -> u8 { 1 } let _ = size();", ""),
            (r#"let mut text = String::new(); let _ = write!(text, "a");"#, ""),
            ("match save() { Err(e) if e.is_gone() => {} Err(Error::Gone) => {} Err(e) => return Err(e) }", ""),
            (r#"if let Err(error) = save() { eprintln!("{error}"); exit(1); }"#, ""),
            ("impl Drop for A { fn drop(&mut self) { let _ = self.flush(); } }", ""),
        ],
    );
}

#[test]
fn unreachable_statements() {
    check(
        "src/lib.rs",
        &[
            ("return; one(); two();", "unreachable_code"),
            ("loop { break; one(); }", "unreachable_code"),
            ("todo!(); 1", "unreachable_code"),
            ("use std::process::exit; exit(1); one();", "unreachable_code"),
            ("if done { return; } one();", ""),
            ("return one();; fn one() {}", ""),
            ("#[cfg(unix)] return; #[cfg(windows)] panic!(); one();", ""),
        ],
    );
}

#[test]
fn only_risky_code_counts_on_lines_that_did_not_change() {
    let text = "fn run() {\n md5::compute(a);\n let _ = save(\n a,\n );\n return;\n one();\n}";
    let on = |line: usize| findings("src/lib.rs", text, Lines::Only([line].into())).join(", ");
    assert_eq!(on(1), "009 MEDIUM");
    assert_eq!(on(4), "009 MEDIUM, swallowed_exception");
    assert_eq!(on(6), "009 MEDIUM, unreachable_code");
}
