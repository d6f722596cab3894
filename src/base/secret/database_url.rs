//! A password in the URL of a database or message broker.

use super::{Secret, run_length, words};

const SCHEMES: &str = "postgres postgresql mysql mariadb mongodb redis rediss valkey amqp amqps mssql sqlserver \
    oracle clickhouse cockroachdb couchdb neo4j bolt nats";
/// What documentation and throwaway containers use.
const STAND_INS: &str = "password pass passwd pwd pw secret postgres mysql root admin guest test example bar \
    mypassword mypass mysecretpassword yourpassword your_password your-password db_password redacted";
const LOCAL_HOSTS: [&str; 4] = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]"];

/// The password of the URL whose `://` is at `at`.
pub(super) fn read(text: &str, at: usize) -> Option<Secret> {
    let in_scheme = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'+';
    let scheme = &text[at - text[..at].bytes().rev().take(40).take_while(in_scheme).count()..at];
    // A driver may follow the name, and an escape or a mutant's padding may come before it.
    let scheme = scheme.split('+').next()?.to_ascii_lowercase();
    if !SCHEMES.split(' ').any(|known| scheme.ends_with(known)) {
        return None;
    }
    let start = at + "://".len();
    let length = run_length(&text[start..], 512, |byte| byte > b' ' && !b"/\"'`".contains(&byte));
    let (account, host) = text[start..start + length].rsplit_once('@')?;
    let (user, password) = account.split_once(':')?;

    let is_stand_in = password.len() < 3
        || password == user
        || password.starts_with(['$', '{', '<', '[', '%', '*', '.'])
        || password.bytes().all(|byte| byte.eq_ignore_ascii_case(&b'x'))
        || STAND_INS.split(' ').any(|stand_in| password.eq_ignore_ascii_case(stand_in))
        || words::is_placeholder(password);
    let is_throwaway = LOCAL_HOSTS.iter().any(|local| host.starts_with(local)) && words::entropy(password) < 3.5;
    let start = start + user.len() + 1;
    (!is_stand_in && !is_throwaway)
        .then(|| Secret { rule: "Database URL Password", range: start..start + password.len() })
}
