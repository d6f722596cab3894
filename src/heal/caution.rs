//! Keeps a grown test from being aimed at a path, an address or a command that its origin does not use.
//!
//! This comes on top of confinement, which stops writes but not reads, connections or programs.

use super::random::Literal;
use super::template::Slot;

/// Parts of the names of calls and variables that take a place or a program.
const OUTWARD: &str = "addr address bin bind cmd command connect cwd dir directory endpoint env exec file filename \
    folder host ip ipv4 ipv6 join kill listen lookup open path pid port program root server socket spawn uri url";

/// What a test was seen to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Caution {
    /// Nothing but memory. Its variants are kept from all else.
    #[default]
    Pure,
    /// Code that we cannot see into.
    Unknown,
    /// Files or sockets.
    Places,
    /// Other programs, to which any word may be a command.
    Programs,
}

/// Whether these names, in any letter case, speak of a place or a program.
pub fn leads_outside(names: &str) -> bool {
    let slug = super::naming::slug(names);
    slug.split('_').any(|word| OUTWARD.split(' ').any(|known| known == word || word.strip_suffix('s') == Some(known)))
}

/// Whether it could be a path that leaves the folder which it starts from.
fn may_leave(text: &str) -> bool {
    text.starts_with(['/', '~']) || text.contains("..") || text.contains("://")
}

fn is_plain(text: &str) -> bool {
    !text.starts_with(['-', '.'])
        && !text.contains(['/', '\\', ':', '~', '$', '`', '%', '@', '\0'])
        && !text.contains("..")
}

impl Caution {
    pub fn allows(self, slot: &Slot, value: &Literal) -> bool {
        let without_digits = |text: &str| text.replace(|letter: char| letter.is_ascii_digit(), "");
        match (self, &slot.usual, value) {
            (Caution::Pure, ..) => true,
            _ if leads_outside(&slot.surroundings) => false,
            (Caution::Unknown, Literal::Text(old), Literal::Text(new)) => !may_leave(old) && !may_leave(new),
            (_, Literal::Text(old), Literal::Text(new)) => {
                let is_host =
                    old == "localhost" || old.split('.').filter(|part| part.parse::<u8>().is_ok()).count() == 4;
                let is_same_word = without_digits(old) == without_digits(new);
                is_plain(old) && !is_host && is_plain(new) && (self == Caution::Places || is_same_word)
            }
            // A character may become part of a path.
            (_, _, Literal::Whole(number)) if slot.written.ends_with('\'') => {
                super::random::character(*number).is_alphanumeric()
            }
            _ => true,
        }
    }
}

#[test]
fn no_place_or_command_is_varied() {
    use Caution::*;
    let cases = [
        (Pure, "parse_url", "http://a/b", "//x/../y", true),
        (Unknown, "parse", "a: b/c", "a: \\x", true),
        (Unknown, "load", "a", "../a", false),
        (Places, "write", "hello", "hello world", true),
        (Places, "write", "hello", "/etc/hello", false),
        (Places, "write", "hello", "..", false),
        (Places, "write join", "a.txt", "b.txt", false),
        (Places, "TcpStream::connect", "db", "dc", false),
        (Places, "start", "localhost", "localhosu", false),
        (Places, "start", "127.0.0.1", "128.0.0.1", false),
        (Places, "read", "data/a", "a", false),
        (Programs, "run", "list", "reboot", false),
        (Programs, "run", "count 3", "count 10", true),
    ];
    for (caution, surroundings, old, new, expected) in cases {
        let usual = Literal::Text(old.into());
        let slot =
            Slot { written: String::new(), usual, form: None, is_expected: false, surroundings: surroundings.into() };
        assert_eq!(caution.allows(&slot, &Literal::Text(new.into())), expected, "{surroundings}({old}) to {new}");
    }
    assert!(leads_outside("SocketAddr::from") && leads_outside("extra_paths") && !leads_outside("report.support"));
}
