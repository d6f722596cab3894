//! Has the project's rustfmt lay out new tests.

use std::fs;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::base::text::indentation;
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
        let formatted = fs::read_to_string(&file)?;
        let mut lines: Vec<&str> = formatted.lines().collect();
        if nested {
            lines = lines.iter().copied().skip_while(|line| !line.trim_start().starts_with("//")).collect();
            lines.pop();
        }
        let margin = lines.first().map_or("", |line| indentation(line));
        *code = lines.iter().map(|line| line.strip_prefix(margin).unwrap_or(line)).collect::<Vec<&str>>().join("\n");
    }
    Ok(())
}
