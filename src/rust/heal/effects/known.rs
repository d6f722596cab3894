//! What is known to be harmless, and what in the standard library is not.

/// Crates from crates.io that only compute, or that have their effects under the standard library's names for them.
#[rustfmt::skip]
pub const PURE_CRATES: &[&str] = &[
    "ahash", "aho-corasick", "anstyle", "anyhow", "arbitrary", "arrayvec", "async-std", "async-stream", "async-trait",
    "base64", "bitflags", "bitvec", "borsh", "bstr", "bumpalo", "bytemuck", "byteorder", "bytes", "cfg-if", "chrono",
    "compact_str", "crc32fast", "defmt", "derive_more", "displaydoc", "either", "encoding_rs", "equivalent",
    "fixedbitset", "fnv", "foldhash", "form_urlencoded", "futures", "futures-core", "futures-executor", "futures-io",
    "futures-lite", "futures-sink", "futures-util", "globset", "hash32", "hashbrown", "heapless", "heck", "hex", "http",
    "humantime", "idna", "indexmap", "indoc", "itertools", "itoa", "lazy_static", "libm", "log", "memchr", "nom", "num",
    "num-bigint", "num-complex", "num-integer", "num-rational", "num-traits", "once_cell", "ordered-float",
    "parking_lot", "paste", "percent-encoding", "petgraph", "phf", "pin-project", "pin-project-lite", "pollster",
    "portable-atomic", "proc-macro2", "quote", "regex", "regex-automata", "regex-lite", "regex-syntax", "rust_decimal",
    "rustc-hash", "ryu", "schemars", "semver", "serde", "serde_core", "serde_derive", "serde_json", "serde_repr",
    "sha1", "sha2", "slab", "smallvec", "smawk", "smol", "smol_str", "stable_deref_trait", "static_assertions",
    "strsim", "strum", "strum_macros", "syn", "textwrap", "thiserror", "tinyvec", "tokio", "tokio-stream", "toml",
    "tracing", "ufmt", "unicode-ident", "unicode-linebreak", "unicode-normalization", "unicode-segmentation",
    "unicode-width", "url", "uuid", "winnow", "zerocopy", "zeroize",
];

/// What a path can start with in any crate, apart from a type's name.
#[rustfmt::skip]
pub const BUILT_IN_ROOTS: &[&str] = &[
    "std", "core", "alloc", "proc_macro", "clippy", "diagnostic", "rustdoc", "rustfmt", "bool", "char", "str", "f32",
    "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize",
];

/// Modules of the standard library and the async runtimes that lead outside.
pub const OUTSIDE_MODULES: &[&str] = &["env", "fs", "named_pipe", "pipe", "process", "signal"];

/// Their types and functions that do, in modules that also hold harmless things.
#[rustfmt::skip]
pub const OUTSIDE_ITEMS: &[&str] = &[
    "DirBuilder", "File", "OpenOptions", "TcpListener", "TcpSocket", "TcpStream", "ToSocketAddrs", "UdpSocket",
    "UnixDatagram", "UnixListener", "UnixSocket", "UnixStream", "from_raw_fd", "lookup_host", "stdin",
];

/// Methods of paths and addresses that look outside.
#[rustfmt::skip]
pub const OUTSIDE_METHODS: &[&str] = &[
    "canonicalize", "exists", "is_dir", "is_file", "is_symlink", "metadata", "read_dir", "read_link",
    "symlink_metadata", "to_socket_addrs", "try_exists",
];

/// The standard library's macros and derives, and those of serde and log, which old crates take in by `#[macro_use]`.
#[rustfmt::skip]
pub const PURE_MACROS: &[&str] = &[
    "assert", "assert_eq", "assert_ne", "cfg", "concat", "debug", "debug_assert", "debug_assert_eq", "debug_assert_ne",
    "env", "eprint", "eprintln", "error", "format", "format_args", "include_bytes", "include_str", "info", "matches",
    "panic", "print", "println", "stringify", "thread_local", "todo", "trace", "try", "unimplemented", "unreachable",
    "vec", "warn", "write", "writeln", "Clone", "Copy", "Debug", "Default", "Deserialize", "Eq", "Hash", "Ord",
    "PartialEq", "PartialOrd", "Serialize",
];

/// Methods that are taken for the standard library's even where an unknown crate's trait is in scope.
#[rustfmt::skip]
pub const EVERYDAY_METHODS: &[&str] = &[
    "abs", "all", "and_then", "any", "as_bytes", "as_mut", "as_ref", "as_slice", "as_str", "bytes", "chars",
    "checked_add", "checked_mul", "checked_sub", "clamp", "clone", "cloned", "cmp", "collect", "contains", "copied",
    "count", "ends_with", "enumerate", "expect", "filter", "filter_map", "first", "fold", "into_iter", "is_empty",
    "is_err", "is_none", "is_ok", "is_some", "iter", "iter_mut", "last", "len", "lines", "map", "map_err", "map_or",
    "max", "min", "ok", "ok_or", "pow", "push_str", "rev", "saturating_add", "saturating_sub", "skip", "split",
    "starts_with", "strip_prefix", "strip_suffix", "sum", "to_lowercase", "to_owned", "to_string", "to_uppercase",
    "to_vec", "trim", "unwrap", "unwrap_or", "unwrap_or_default", "unwrap_or_else", "with_capacity", "zip",
];
