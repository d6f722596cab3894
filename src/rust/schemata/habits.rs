//! Signs, in a function's text, that a test which enters it may not do the same thing twice.

use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Habits {
    pub random: bool,
    pub clock: bool,
    /// Measures or waits for a stretch of time, so load on the machine can fail it.
    pub timing: bool,
    /// Ports and locks, which another test may want at the same moment.
    pub shared: bool,
    pub threads: bool,
    /// Has Cargo build and run the project, and that build has no switches.
    pub runs_cargo: bool,
}

static SIGNS: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = [
        r"\b(rand|fastrand|getrandom)::|\b(thread_rng|rng|random|from_entropy|from_os_rng|new_v4|quickcheck)(::<|\()|\bproptest[!\]:]|\bquickcheck\]|\b(RandomState|OsRng|QuickCheck|TestRunner)::",
        r"::now(_utc|_local|_v7)?\(|\.elapsed\(",
        r"\bbind\(|\b(TcpListener|TcpStream|UdpSocket|UnixListener)::|\b(flock|try_lock_exclusive)\(",
        r"\bspawn(_blocking|_local)?\(|\bpar_iter|\binto_par_iter\(|\bselect!",
        r#"(?s)"(cargo|CARGO)".{0,200}"run"|\bCargoBuild::"#,
        r"\bInstant::now\(|\.elapsed\(|\b(sleep|timeout|recv_timeout|wait_timeout)\(",
    ];
    RegexSetBuilder::new(patterns).unicode(false).build().expect("the patterns are valid")
});

impl Habits {
    pub(super) fn of(code: &str) -> Habits {
        let signs = SIGNS.matches(code.as_bytes());
        Habits {
            random: signs.matched(0),
            clock: signs.matched(1),
            timing: signs.matched(5),
            shared: signs.matched(2),
            threads: signs.matched(3),
            runs_cargo: signs.matched(4),
        }
    }

    pub fn join(self, other: Habits) -> Habits {
        Habits {
            random: self.random || other.random,
            clock: self.clock || other.clock,
            timing: self.timing || other.timing,
            shared: self.shared || other.shared,
            threads: self.threads || other.threads,
            runs_cargo: self.runs_cargo || other.runs_cargo,
        }
    }
}

#[test]
fn calls_count_and_mere_words_do_not() {
    let none = Habits::default();
    let cases = [
        ("let n: u8 = rand::random();", Habits { random: true, ..none }),
        ("SystemTime::now()", Habits { clock: true, ..none }),
        ("Instant::now()", Habits { clock: true, timing: true, ..none }),
        ("TcpListener::bind(address)", Habits { shared: true, ..none }),
        ("thread::spawn(|| ())", Habits { threads: true, ..none }),
        (r#"Command::new(env!("CARGO")).args(["run", "-q"])"#, Habits { runs_cargo: true, ..none }),
        (r#"Command::new("cargo").arg("fmt")"#, none),
        ("// random access, for now\nlet operand = brand::name(); unbind(x)", none),
    ];
    for (code, expected) in cases {
        assert_eq!(Habits::of(code), expected, "{code}");
    }
}
