//! The search that runs inside the user's test binary. We carry its source, and it becomes a module of their crate.
//!
//! So these files keep to what every edition accepts, and name the standard library only in `use std::` lines.

/// The module's name, at the root of the user's crate.
pub const MODULE: &str = "__deployproof_search";
/// Names the file that tells the search what to look for.
pub const PLAN_VARIABLE: &str = "__DEPLOYPROOF_PLAN__";
/// Starts each line that the search prints for us.
pub const TAG: &str = "deployproof-search\t";

const FILES: [(&str, &str); 8] = [
    ("evaluate", include_str!("evaluate.rs")),
    ("grammar", include_str!("grammar.rs")),
    ("literals", include_str!("literals.rs")),
    ("random", include_str!("../../../heal/random.rs")),
    ("search", include_str!("search.rs")),
    ("shrink", include_str!("shrink.rs")),
    ("spell", include_str!("spell.rs")),
    ("table", include_str!("table.rs")),
];

/// The module, with one test that fills a table through `Files::file0` and so on, and searches it.
pub fn source(files: usize) -> String {
    // A `no_std` crate has no prelude to speak of.
    let prelude = "use super::std; use self::std::prelude::v1::*; use self::std::{format, vec};";
    let module = |(name, text): (&str, &str)| {
        // A crate older than `matches!` may have its own.
        let text = text.replace("use std::", "use self::std::").replace("matches!(", "self::std::matches!(");
        format!("pub mod {name} {{ {prelude}\n{text}}}\n")
    };
    // An inherent function hides the trait's, which stands in where `cfg` leaves a file out.
    let absent: String = (0..files).map(|file| format!("fn file{file}(_: &mut table::Table) {{}} ")).collect();
    let fill: String = (0..files).map(|file| format!("Files::file{file}(table); ")).collect();
    format!(
        "#[cfg(test)] pub(crate) mod {MODULE} {{\npub extern crate std; extern crate {} as runtime;\n{}\
         pub struct Files; trait Absent {{ {absent} }} impl Absent for Files {{}}\n\
         #[test] fn run() {{ search::main({PLAN_VARIABLE:?}, {TAG:?}, |table| {{ {fill} }}) }}\n}}\n",
        crate::rust::schemata::runtime::CRATE_NAME,
        FILES.map(module).concat(),
    )
}

// Compiled here as well, so that lints see them. Only generated code calls them.
#[cfg(test)]
#[allow(dead_code, clippy::collapsible_if)]
#[path = "."]
mod checked {
    use crate::heal::random;
    use crate::rust::schemata::runtime::steering as runtime;

    mod evaluate;
    mod grammar;
    mod literals;
    mod search;
    mod shrink;
    mod spell;
    mod table;
}
