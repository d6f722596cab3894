//! Adds the tests that were found to the user's files, after asking about each if `-i` says so.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result};

use super::output;
use crate::base::config::Settings;
use crate::base::files;
use crate::base::model::{Report, SynthesizedTest};
use crate::base::text::{counted, harmless_lines};
use crate::heal::place::{self, Written};
use crate::languages::Languages;
use crate::system::process;

fn asks(settings: &Settings) -> bool {
    settings.heal.interactive && io::stdin().is_terminal()
}

/// Whether anything would come of a search.
pub fn is_wanted(settings: &Settings) -> bool {
    settings.heal.suggest || settings.heal.write_to.is_some() || asks(settings)
}

/// `tests` are whole. Those in the report have secrets hidden, so they are the ones to show.
pub fn deliver(settings: &Settings, languages: &Languages, tests: &[SynthesizedTest], report: &Report) -> Result<()> {
    if settings.heal.interactive && !asks(settings) {
        output::note("Note: --interactive is skipped, since standard input is not a terminal.");
    }
    let accepted: Vec<&SynthesizedTest> = match &settings.heal.write_to {
        _ if asks(settings) => choose(tests, report)?,
        Some(_) => tests.iter().collect(),
        None => Vec::new(),
    };
    let written = languages.add_tests(&accepted, &|file| place::read(&settings.root, file), &mut |file, text| {
        files::write(settings.root.join(file), text).with_context(|| format!("cannot write {file}"))
    })?;
    for change in &written {
        output::note(&harmless_lines(&match change {
            Written::Tests(file, count) => format!("[+] Added {} to {file}", counted(*count, "test")),
            Written::Listed(manifest, file) => format!("[+] Listed {file} in {manifest}, or Cargo would not run it"),
        }));
    }
    if !written.is_empty() {
        output::note("The new tests pin today's behaviour; confirm that it is right, then check again.");
    }
    Ok(())
}

fn choose<'a>(tests: &'a [SynthesizedTest], report: &Report) -> Result<Vec<&'a SynthesizedTest>> {
    let mut accepted: Vec<&SynthesizedTest> = Vec::new();
    for (index, test) in tests.iter().enumerate() {
        let mut page = format!("\nTest {} of {}, for {}\n", index + 1, tests.len(), test.destination);
        let mutants = report.mutation_testing.measurement.mutants.iter().map(|judged| &judged.mutant);
        for mutant in mutants.filter(|mutant| test.kills.contains(&mutant.id)) {
            page += &format!("  {}:{}: {}\n", mutant.file, mutant.line, mutant.description);
        }
        output::note(&harmless_lines(&format!("{page}\n{}\n", crate::base::secret::redact(&test.test_code))));
        loop {
            output::print_to_stderr("Add this test? [Y/n/q/all] ");
            match answer()?.as_deref().map(str::trim) {
                Some("" | "y" | "yes") => accepted.push(test),
                Some("n" | "no") => {}
                Some("a" | "all") => return Ok(accepted.into_iter().chain(&tests[index..]).collect()),
                Some("q" | "quit") | None => return Ok(accepted),
                Some(_) => continue,
            }
            break;
        }
    }
    Ok(accepted)
}

/// The next line in lower case, or `None` at the end of the input. A signal ends the wait.
fn answer() -> Result<Option<String>> {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next().and_then(Result::ok)));
    Ok(process::receive(&receiver)?.flatten().map(|line| line.to_lowercase()))
}
