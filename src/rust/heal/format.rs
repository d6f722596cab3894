//! Has the project's rustfmt lay out new tests.

use std::fs;

use anyhow::Result;

use super::healer::HealContext;
use super::place;
use crate::base::model::SynthesizedTest;
use crate::base::text::indentation;
use crate::heal::margin;
use crate::rust::syntax::tokens::literal_ranges;
use crate::system::process::{Job, Supervisor};

/// Formats each test for its place. A test stays as it is where rustfmt is missing or fails.
pub fn format<'a>(
    context: &HealContext,
    tests: impl Iterator<Item = &'a mut SynthesizedTest>,
    edition: &str,
) -> Result<()> {
    let (mut supervisor, scratch) = (Supervisor::start()?, &context.sandbox.scratch());
    let file = scratch.join("draft.rs");
    for SynthesizedTest { test_code: code, destination, grown_from, .. } in tests {
        let nested = match grown_from {
            Some(origin) => origin.contains("::"),
            None => place::is_module(context.project, destination.as_str().into()),
        };
        let destination = context.settings.root.join(destination);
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
    margin::moved(code, &literal_ranges(code.parse().unwrap_or_default()), old, new)
}
