//! Has the project's rustfmt lay out new tests.

use std::fs;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use proc_macro2::{TokenStream, TokenTree};

use crate::base::text::indentation;
use crate::heal::margin;
use crate::system::process::{Job, Supervisor};

/// Formats each test for the file at the absolute path beside it, inside a module if the flag is set. A test stays as
/// it is where rustfmt is missing or fails.
pub fn format(tests: Vec<(&mut String, Utf8PathBuf, bool)>, edition: &str, scratch: &Utf8Path) -> Result<()> {
    let mut supervisor = Supervisor::start()?;
    let file = scratch.join("draft.rs");
    for (code, destination, nested) in tests {
        fs::write(&file, if nested { format!("mod tests {{\n{code}\n}}\n") } else { format!("{code}\n") })?;
        let configs =
            destination.ancestors().flat_map(|folder| [".rustfmt.toml", "rustfmt.toml"].map(|it| folder.join(it)));
        let config = configs.filter(|path| path.is_file()).take(1).map(|path| format!("--config-path={path}"));
        // Started in the project, whose toolchain file chooses the rustfmt.
        let folder = destination.ancestors().find(|folder| folder.is_dir()).unwrap_or(scratch);
        let job = Job::new("rustfmt", folder).with(["--edition", edition, file.as_str()]).with(config);
        if !supervisor.run(&job).is_ok_and(|finished| finished.succeeded()) {
            continue;
        }
        let formatted = fs::read_to_string(&file)?.replace("\r\n", "\n");
        let start = formatted.find("//").map_or(0, |at| formatted[..at].trim_end_matches([' ', '\t']).len());
        let test = formatted[start..].trim_end();
        let test = if nested { test.strip_suffix('}').unwrap_or(test).trim_end() } else { test };
        *code = at_margin(test, indentation(test), "");
    }
    Ok(())
}

/// `code` with the margin `new` in place of `old`.
pub fn at_margin(code: &str, old: &str, new: &str) -> String {
    let (mut pending, mut strings) = (Vec::from_iter(code.parse::<TokenStream>().unwrap_or_default()), Vec::new());
    while let Some(token) = pending.pop() {
        match token {
            TokenTree::Group(group) => pending.extend(group.stream()),
            TokenTree::Literal(literal) => strings.push(literal.span().byte_range()),
            _ => {}
        }
    }
    margin::moved(code, &strings, old, new)
}
