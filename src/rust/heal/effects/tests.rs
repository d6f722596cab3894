//! Each case is a crate in which `f` may reach the outside and `pure` cannot.

use super::{Dependencies, Effects};
use crate::rust::heal::tests::with_files;
use crate::rust::syntax::{self, ItemKind};

/// The barred functions of a crate that depends on `regex` and on the unknown `sdk`. `// a::b` starts that module's file.
fn barred(text: &str) -> Vec<String> {
    with_files(text, |files| {
        let [pure, unknown, members] = ["regex", "sdk", "demo"].map(|name| [name.to_owned()].into());
        let effects = Effects::of(files, Dependencies { pure, unknown, members });
        let mut names = Vec::new();
        for (index, file) in files.iter().enumerate() {
            for item in syntax::items(&file.parsed) {
                if let ItemKind::Function(function) = item.kind
                    && function.signature.constness.is_none()
                    && effects.bar(index, &file.parsed.range(function.block))
                {
                    names.push(item.name);
                }
            }
        }
        names
    })
}

fn check(cases: &[&str]) {
    for case in cases {
        assert_eq!(barred(case), ["f"], "{case}");
    }
}

#[test]
fn the_standard_librarys_ways_out_are_barred() {
    check(&[
        "use std::fs::write as save; fn f() { save(a, b) } fn pure() { \"fs::write\"; /* File::open */ process(a) }",
        "use std::{net::Ipv4Addr, process::Command}; fn f() { Command::new(a) } fn pure() { Ipv4Addr::from(1).octets() }",
        "fn f() { ::std::env::var(a) } fn pure() { env!(\"A\"); a.parse::<u8>(); size_of::<u8>(); u8::MAX }",
        "use std::fs::*; fn f() { remove_file(a) }",
        "extern \"C\" { fn unlink(); } fn f() { unlink() } fn pure() { link() }",
        "macro_rules! wipe { () => { std::fs::remove_dir_all(\"x\") } } fn f() { wipe!() } fn pure() { vec![] }",
        "include!(concat!(env!(\"OUT_DIR\"), \"/bindings.rs\")); fn f() { generated() }",
    ]);
}

#[test]
fn a_crates_own_is_file_is_not_the_file_systems() {
    let own = "struct Scheme { home: PathBuf } fn top(mut at: &Path) -> &Path { at }
        impl Scheme { fn is_file(&self) -> bool { true } } fn pure() { scheme.is_file() }";
    let on_paths = ["Path::new(a).is_file()", "a.is_dir()", "self.home.is_file()", "at.is_file()", "top(a).is_file()"];
    for code in on_paths.into_iter().chain(["a.as_ref().is_file()", "if a.exists() { scheme.is_file() }"]) {
        check(&[&format!("{own} fn f() {{ {code} }}")]);
    }
}

#[test]
fn an_unknown_crate_is_barred_under_any_name() {
    check(&[
        "fn f() { sdk::wipe(a) } fn pure() { regex::Regex::new(a); let sdk = 1; }",
        "fn f() { return ::library_with_another_name::wipe(a) } fn pure() { return ::core::mem::take(a) }",
        "mod sdk {} fn f() { ::sdk::wipe(a) }",
        "use sdk::dir::{self as d, wipe as tidy}; fn f() { d::wipe(a) } fn pure() { a.tidy() }",
        "use unlisted; fn f() { unlisted::wipe(a) }",
        "fn f() { use sdk::wipe; wipe(a) }",
        "extern crate sdk as kit; mod a;\n// a\nfn f() { kit::wipe(a) }",
        "type Handle = Inner; type Inner = sdk::Client; fn f() { Handle::open(a) } fn pure() { Other::open(a) }",
        "use sdk::*; fn f() { wipe(a) }",
        "use regex::*; use std::collections::*; fn f() { sdk::wipe(a) } fn pure() { escape(a) }",
    ]);
}

#[test]
fn a_re_export_hides_nothing() {
    check(&[
        "mod a; fn f() { a::tidy(x) } fn pure() { tidy(x) }\n// a\npub use sdk::wipe as tidy;",
        "mod a; use a as b; use b::tidy; fn f() { tidy(x) }\n// a\npub use sdk::wipe as tidy;",
        "mod a; use a::*; fn f() { wipe(x) } fn pure() { other(x) }\n// a\npub use sdk::wipe;",
        "mod a; use sdk::wipe;\n// a\nuse super::*; fn f() { wipe(x) } fn pure() { other(x) }",
        "mod a; mod b; fn f() { crate::a::wipe(x) } fn pure() { crate::b::other(x) }\n// a\npub use sdk::*;",
        "mod a; pub use sdk::*;\n// a\nfn f() { crate::wipe(x) } fn pure() { other(x) }",
        "mod a; use std::fmt; fn pure() { fmt::Error }\n// a\nuse sdk::Error; fn f(a: Error) {}",
    ]);
}

#[test]
fn an_unknown_crates_macros_are_barred() {
    check(&[
        "fn f() { sdk::wipe!(a) } fn pure() { format!(\"{}\", a) }",
        "#[macro_use] extern crate sdk; macro_rules! own { () => {} } fn f() { wipe!(a) } fn pure() { own!(); if !(a) {} }",
        "#[sdk::cached_on_disk] fn f() { 1 } #[inline] #[rustfmt::skip] fn pure() { 1 }",
        "#[derive(sdk::Row)] struct User; #[derive(Debug)] struct Age; fn f(u: User) { u.save() } fn pure(a: Age) {}",
        "#[macro_use] extern crate sdk; #[derive(Row)] struct User; fn f() { User.save() }",
        "sdk::endpoints! { wipe } fn f() { wipe(a) }",
        "cfg_if! { if #[cfg(unix)] { use sdk::wipe; } } fn f() { wipe(a) }",
        "lazy_static! { static ref DB: sdk::Db = open(); } fn f() { DB.wipe(a) } fn pure() { open() }",
    ]);
}

#[test]
fn methods_of_an_unknown_crates_types_and_traits_are_barred() {
    check(&[
        "use sdk::Client; fn f(client: &Client) { client.wipe(a) } fn pure() { a.tidy() }",
        "struct Api { client: sdk::Client, name: String } fn f() { api.client.wipe(a) } fn pure() { api.name.len() }",
        "struct Api { client: sdk::Client } fn f() { let Api { client } = a; } fn pure(client: u8) { client + 1 }",
        "struct Api(sdk::Client); impl Api { fn f(&self) { self.0.wipe(a) } }",
        "enum Store { Disk(sdk::Db), None } fn f() { if let Store::Disk(db) = a { db.wipe() } } fn pure() { Store::None }",
        "static DB: Lazy<sdk::Db> = Lazy::new(Default::default); fn f() { DB.wipe(a) }",
        "const fn handle() -> sdk::Db { DB } fn f() { handle().wipe(a) }",
        "impl Tidy for sdk::Db { fn f(&self) { self.wipe() } } impl Tidy for u8 { fn pure(&self) {} }",
        "trait Tidy: sdk::Wipe { fn f(&self) { self.wipe() } }",
        "use sdk::StrExt; fn f(a: &str) { a.wipe() } fn pure(a: &str) { a.trim().len() }",
        "use sdk::StrExt as _; fn f(a: &str) { str::wipe(a) } fn pure(a: u8) { let _ = a; }",
    ]);
}
