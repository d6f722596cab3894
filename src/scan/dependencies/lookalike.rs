//! Names that are one slip of the fingers away from a well-known crate.

/// Names of three letters or fewer are left out: nearly every neighbour of theirs is an honest crate.
const WELL_KNOWN: &str = "\
    actix actix-rt actix-web aes-gcm ahash aho-corasick ammonia anstream anstyle anyhow arbitrary arc-swap argon2 \
    arrayvec arrow askama assert_cmd async-channel async-std async-stream async-trait atty autocfg aws-config \
    aws-sdk-s3 axum axum-extra backtrace base16 base32 base58 base64 bcrypt bevy bincode bindgen bitflags bitvec \
    blake2 blake3 borsh bstr bumpalo bytemuck byteorder bytes cached camino cargo_metadata cbindgen cfg-if chacha20 \
    chacha20poly1305 chrono chrono-tz ciborium clap clap_complete clap_derive cmake color-eyre colored config \
    console cookie crc32fast criterion crossbeam crossbeam-channel crossbeam-utils crossterm ctrlc curl darling \
    dashmap deadpool derive_builder derive_more dialoguer diesel digest directories dirs dirs-next dotenv dotenvy \
    ed25519-dalek egui either encoding_rs env_logger errno eyre fancy-regex fastrand filetime flate2 flume futures \
    futures-channel futures-core futures-io futures-lite futures-util generic-array getopts getrandom git2 glob \
    globset globwalk handlebars hashbrown headers heapless heck hmac home http http-body http-body-util httparse \
    httpmock humantime hyper hyper-rustls hyper-tls hyper-util idna ignore image indexmap indicatif indoc insta \
    inotify ipnet itertools itoa jiff js-sys jsonwebtoken lazy_static lettre libc libloading libm lock_api memchr memmap \
    memmap2 metrics miette mimalloc mime mime_guess minijinja mockall mockito mongodb mysql nalgebra nanoid \
    native-tls ndarray notify num-bigint num-derive num-integer num-traits num_cpus num_enum oauth2 once_cell \
    openssl openssl-sys opentelemetry ordered-float owo-colors parking_lot paste pastey pbkdf2 percent-encoding pest \
    petgraph pin-project pin-project-lite pkg-config plotters polars postcard postgres predicates pretty_assertions \
    pretty_env_logger prettyplease proc-macro2 prometheus proptest proptest-derive prost pulldown-cmark pyo3 \
    quick-xml quickcheck quinn quote rand rand_chacha rand_core rand_distr ratatui rayon rdkafka redis regex \
    regex-automata regex-lite regex-syntax reqwest ring rkyv rmp-serde rocket rocksdb roxmltree rstest rusqlite \
    rust_decimal rustc-hash rustc_version rustix rustls rustls-pemfile rustversion rustyline schemars scopeguard \
    scraper scrypt sea-orm secrecy semver serde serde_bytes serde_cbor serde_derive serde_json serde_json5 \
    serde_jsonc serde_repr serde_test serde_urlencoded serde_with serde_yaml serde_yml serial_test sha1 sha2 sha3 \
    shlex signal-hook similar similar-asserts simple_logger simplelog slab slog slotmap smallvec smol smol_str snafu \
    socket2 sqlx static_assertions strsim structopt strum strum_macros subtle sysinfo tantivy tauri tempdir tempfile \
    tera termcolor textwrap thiserror time tinyvec tokio tokio-postgres tokio-rustls tokio-stream tokio-test \
    tokio-tungstenite tokio-util toml toml_edit tonic tower tower-http tower-service tracing tracing-appender \
    tracing-core tracing-subscriber trybuild tungstenite typenum unicode-ident unicode-normalization \
    unicode-segmentation unicode-width ureq urlencoding utoipa uuid validator vergen walkdir warp wasm-bindgen \
    wasmtime web-sys webpki-roots wgpu which winapi windows windows-sys winit winnow wiremock yaml-rust yaml-rust2 \
    zerocopy zeroize zstd";

pub(super) fn well_known_near(name: &str) -> Option<&'static str> {
    let mut known = WELL_KNOWN.split(' ');
    if known.clone().any(|known| known == name) { None } else { known.find(|known| is_slip(name, known)) }
}

fn is_slip(typed: &str, known: &str) -> bool {
    let plain = |name: &str| name.to_ascii_lowercase().replace('_', "-");
    let (typed, known) = (plain(typed), plain(known));
    let letters = |name: &str| name.replace(|character: char| character.is_ascii_digit(), "");
    match strsim::osa_distance(&typed, &known) {
        0 => true,
        // Another number is a sibling or a successor, and among four-letter names only swapped letters stand out.
        1 if letters(&typed) == letters(&known) => false,
        1 => typed.len().max(known.len()) > 4 || strsim::levenshtein(&typed, &known) == 2,
        _ => false,
    }
}

#[test]
fn slips_are_told_from_honest_neighbours() {
    let slips = [
        ("serde-json", "serde_json"),
        ("reqwests", "reqwest"),
        ("toiko", "tokio"),
        ("rnad", "rand"),
        ("t0kio", "tokio"),
        ("rustdecimal", "rust_decimal"),
    ];
    for (typed, meant) in slips {
        assert_eq!(well_known_near(typed), Some(meant));
    }
    for honest in ["serde", "dotenvy", "sha3", "base62", "toml2", "rend", "serde_qs", "widget"] {
        assert_eq!(well_known_near(honest), None, "{honest}");
    }
}
