//! Signs, in a function's text, that a test which enters it may not do the same thing twice.

use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};

use crate::base::model::NondeterminismHints;

static SIGNS: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = [
        r"\b(rand|fastrand|getrandom)::|\b(thread_rng|rng|random|from_entropy|from_os_rng|new_v4|quickcheck)(::<|\()|\bproptest[!\]:]|\bquickcheck\]|\b(RandomState|OsRng|QuickCheck|TestRunner)::",
        r"::now(_utc|_local|_v7)?\(|\.elapsed\(",
        r"\bbind\(|\b(TcpListener|TcpStream|UdpSocket|UnixListener)::|\b(flock|try_lock_exclusive)\(",
        r"\bspawn(_blocking|_local)?\(|\bpar_iter|\binto_par_iter\(|\bselect!",
        r"\bInstant::now\(|\.elapsed\(|\b(sleep|timeout|recv_timeout|wait_timeout)\(",
        r"\b[A-Z][A-Z0-9_]+\.(get|set|lock|read|write|load|store|swap|fetch_|compare_|with|call_once)|[*&][A-Z][A-Z0-9_]+\b|\bstatic\s+(mut\s+|ref\s+)?[A-Z]|\bset_(var|current_dir|hook)\(",
    ];
    RegexSetBuilder::new(patterns).unicode(false).build().expect("the patterns are valid")
});

pub(super) fn hints_in(code: &str) -> NondeterminismHints {
    let signs = SIGNS.matches(code.as_bytes());
    let [random, clock, shared, threads, timing, global_state] = std::array::from_fn(|index| signs.matched(index));
    NondeterminismHints { random, clock, timing, shared, threads, global_state }
}

#[test]
fn calls_count_and_mere_words_do_not() {
    let none = NondeterminismHints::default();
    let cases = [
        ("let n: u8 = rand::random();", NondeterminismHints { random: true, ..none }),
        ("SystemTime::now()", NondeterminismHints { clock: true, ..none }),
        ("Instant::now()", NondeterminismHints { clock: true, timing: true, ..none }),
        ("TcpListener::bind(address)", NondeterminismHints { shared: true, ..none }),
        ("thread::spawn(|| ())", NondeterminismHints { threads: true, ..none }),
        ("LIMIT.get_or_init(|| 3)", NondeterminismHints { global_state: true, ..none }),
        ("// random access, for now\nlet operand = brand::name(); unbind(x)", none),
    ];
    for (code, expected) in cases {
        assert_eq!(hints_in(code), expected, "{code}");
    }
}
