//! Prints a report and saves it in the formats asked for. `check`, `merge` and `report` end here.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::io::{self, ErrorKind, Write};
use std::sync::Arc;
use std::{env, fs};

use anstream::adapter::strip_str;
use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use clap::Args;
use itertools::Itertools;
use parking_lot::Mutex;

use super::exit::{self, Exit};
use super::output;
use crate::base::config::{CONFIG_FILE, DEFAULT_THRESHOLD};
use crate::base::files;
use crate::base::model::{Report, ReportStatus};
use crate::base::paths::{self, EVIDENCE_FOLDER, OWN_FOLDER};
use crate::base::text::harmless_lines;
use crate::report::sources::{self, Source};
use crate::report::{github, html, json, jsonl, junit, markdown, sarif, short, stryker, text};
use crate::system::git::Repository;

/// Ledgers and evidence in the same folder are meant to be committed.
const IGNORED: &str = "/.gitignore\n/report*\n";
const TEXT_COPY: &str = "report.txt";
const JSON_COPY: &str = "report.json";
const UNFINISHED: &str = "this run has not finished: it is still going, or it was stopped";

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Reports (paths are from the repository root, and - is stdout)")]
pub struct ReportFlags {
    /// Print one JSON document, and nothing else, on stdout
    #[arg(long)]
    pub json: bool,
    /// What to print on stdout [default: text]
    #[arg(long, value_name = "FORMAT", conflicts_with = "json")]
    format: Option<Format>,
    /// Print every gap and every list whole, as the saved report has them
    #[arg(long)]
    pub all: bool,
    /// Save the printed report here [default for check and merge: .deployproof/report.txt and report.json]
    #[arg(short, long, value_name = "FILE", value_parser = report_path)]
    pub output: Option<Utf8PathBuf>,
    /// Also write one HTML page that works offline
    #[arg(long, value_name = "FILE", value_parser = report_path)]
    pub html: Option<Utf8PathBuf>,
    /// Also write SARIF 2.1.0, for code scanning
    #[arg(long, value_name = "FILE", value_parser = report_path)]
    pub sarif: Option<Utf8PathBuf>,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE", value_parser = report_path)]
    pub junit: Option<Utf8PathBuf>,
    /// Also write the JSON that Stryker's viewers read
    #[arg(long, value_name = "FILE", value_parser = report_path)]
    pub stryker: Option<Utf8PathBuf>,
    /// Also write Markdown
    #[arg(long, value_name = "FILE", value_parser = report_path)]
    pub markdown: Option<Utf8PathBuf>,
    /// Write annotations and a step summary [default in GitHub Actions]
    #[arg(long, visible_alias = "ci")]
    pub github_actions: bool,
    /// Show how long each phase took
    #[arg(long)]
    pub timings: bool,
    /// The lines of `--format jsonl` that went out while the run was going.
    #[arg(skip)]
    streamed: Arc<Mutex<HashSet<String>>>,
}

/// A slip such as `-o src/lib.rs` must not cost the user a file.
fn report_path(typed: &str) -> Result<Utf8PathBuf> {
    let path = Utf8PathBuf::from(typed);
    let kind = path.extension().unwrap_or_default().to_lowercase();
    let is_ours = path.ends_with(CONFIG_FILE)
        || path.ancestors().any(|folder| folder.ends_with(EVIDENCE_FOLDER))
        || (kind == "jsonl" && path.iter().any(|part| part == OWN_FOLDER));
    ensure!(
        !is_ours && !["rs", "py", "toml", "lock"].contains(&kind.as_str()),
        "a report would overwrite this; choose another name"
    );
    ensure!(path.file_name().is_some() && !typed.ends_with('/'), "name a file, not a folder");
    Ok(path)
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Format {
    /// The report for people
    Text,
    /// One line for each gap, as path:line:column: message, then the verdict
    Short,
    /// One compact JSON object a line for each gap, then the verdict
    Jsonl,
    #[value(skip)]
    Json,
    #[value(skip)]
    Markdown,
    #[value(skip)]
    Sarif,
    #[value(skip)]
    Junit,
    #[value(skip)]
    Stryker,
    #[value(skip)]
    Html,
}

const STDOUT: &str = "-";

impl ReportFlags {
    /// Whether stdout gets one of the formats that are meant to be all that a program reads.
    pub fn is_terse(&self) -> bool {
        self.format.is_some_and(|format| format != Format::Text)
    }

    /// Prints the gaps of a part of the run at once, if the format is a stream.
    pub fn stream(&self, part: &Report) {
        if self.format == Some(Format::Jsonl) {
            let text = jsonl::render(part).unwrap_or_default();
            let mut gaps: Vec<&str> = text.split_inclusive('\n').collect();
            gaps.pop();
            output::print_raw(gaps.concat());
            self.streamed.lock().extend(gaps.into_iter().map(str::to_owned));
        }
    }

    fn printed(&self) -> Format {
        if self.json { Format::Json } else { self.format.unwrap_or(Format::Text) }
    }

    /// The formats that claim stdout for themselves. With none, it gets the text report and our remarks.
    fn on_stdout(&self) -> Vec<Format> {
        let dashed = self.destinations().into_iter().filter(|(_, path)| *path == STDOUT).map(|(format, _)| format);
        Some(self.printed()).filter(|it| *it != Format::Text).into_iter().chain(dashed).dedup().collect()
    }

    fn has_output_file(&self) -> bool {
        self.output.as_ref().is_some_and(|path| path != STDOUT)
    }

    fn files(&self) -> Vec<(Format, &Utf8Path)> {
        self.destinations().into_iter().filter(|(_, path)| *path != STDOUT).collect()
    }

    fn destinations(&self) -> Vec<(Format, &Utf8Path)> {
        let all = [
            (self.printed(), &self.output),
            (Format::Markdown, &self.markdown),
            (Format::Sarif, &self.sarif),
            (Format::Junit, &self.junit),
            (Format::Stryker, &self.stryker),
            (Format::Html, &self.html),
        ];
        all.into_iter().filter_map(|(format, path)| Some((format, path.as_deref()?))).collect()
    }

    /// Refuses to write two reports to one file, or one over a file that the command reads.
    pub fn check_paths(&self, root: &Utf8Path, inputs: &[Utf8PathBuf]) -> Result<()> {
        ensure!(self.on_stdout().len() < 2, "two reports would go to stdout; give one of them a file");
        let mut taken: Vec<_> = inputs.iter().map(|input| resolved(input)).collect();
        for (_, path) in self.files() {
            let file = resolved(&root.join(path));
            ensure!(!file.is_dir(), "cannot write a report to {path}: it is a folder");
            let is_free = !taken.contains(&file) || files::is_stream(root.join(path));
            ensure!(is_free, "{path} is named twice; give each report a file of its own");
            taken.push(file);
        }
        Ok(())
    }
}

fn resolved(path: &Utf8Path) -> Utf8PathBuf {
    paths::real(path).unwrap_or_else(|_| path.to_owned())
}

/// The copies of the last report, from the root.
fn copies() -> [(Format, Utf8PathBuf); 2] {
    [(Format::Text, TEXT_COPY), (Format::Json, JSON_COPY)]
        .map(|(format, name)| (format, Utf8Path::new(OWN_FOLDER).join(name)))
}

/// Starts a run, by marking as unfinished every report that the run would replace. A run can be killed at any moment,
/// and an earlier pass must not then stand for it. `inputs` are the reports that the command reads.
pub fn begin(root: &Utf8Path, flags: &ReportFlags, inputs: &[Utf8PathBuf]) -> Result<()> {
    flags.check_paths(root, inputs)?;
    let unfinished = exit::failure_report(DEFAULT_THRESHOLD, UNFINISHED);
    let publisher = Publisher::new(root, flags, &unfinished);
    let is_earlier = |file: &Utf8Path| file.is_file() && !files::is_stream(file);
    for (format, path) in flags.files().into_iter().filter(|(_, path)| is_earlier(&root.join(path))) {
        publisher.supersede(format, path).with_context(|| format!("cannot write the report {path}"))?;
    }
    for (format, path) in copies() {
        let file = root.join(&path);
        let is_input = inputs.iter().any(|input| resolved(input) == resolved(&file));
        if is_earlier(&file)
            && !is_input
            && let Err(error) = publisher.supersede(format, &path)
        {
            output::warn(&format!("cannot replace the earlier report {path}: {error:#}"));
        }
    }
    Ok(())
}

/// Ends a run: prints and writes what the flags ask for, and without `-o` keeps a copy in `.deployproof/`.
pub fn publish(root: &Utf8Path, flags: &ReportFlags, report: &Report) -> Result<Exit> {
    if flags.has_output_file() {
        overwrite_earlier(root, &ReportFlags::default(), report);
    }
    Publisher::new(root, flags, report).run(!flags.has_output_file())
}

/// The same for a report that is saved already.
pub fn republish(root: &Utf8Path, flags: &ReportFlags, report: &Report) -> Result<Exit> {
    Publisher::new(root, flags, report).run(false)
}

/// For a run that keeps no copy, or failed before it had a report to print: no earlier report may pass for this run's.
pub fn overwrite_earlier(root: &Utf8Path, flags: &ReportFlags, report: &Report) {
    let publisher = Publisher::new(root, flags, report);
    let has_copy = copies().iter().any(|(_, path)| root.join(path).exists());
    let kept = if has_copy { publisher.keep_copy() } else { Ok(()) };
    let named = flags.files().into_iter().map(|(format, path)| publisher.save(format, path));
    for error in named.chain([kept]).filter_map(Result::err) {
        output::warn(&format!("cannot replace an earlier report: {error:#}"));
    }
}

pub fn last_report(root: &Utf8Path) -> Utf8PathBuf {
    root.join(OWN_FOLDER).join(JSON_COPY)
}

struct Publisher<'a> {
    root: &'a Utf8Path,
    flags: &'a ReportFlags,
    report: &'a Report,
    sources: OnceCell<Vec<Source<'a>>>,
}

impl<'a> Publisher<'a> {
    fn new(root: &'a Utf8Path, flags: &'a ReportFlags, report: &'a Report) -> Publisher<'a> {
        Publisher { root, flags, report, sources: OnceCell::new() }
    }

    fn run(&self, keep_copy: bool) -> Result<Exit> {
        let Publisher { flags, report, .. } = self;
        match flags.on_stdout().first() {
            Some(Format::Jsonl) => {
                let (text, streamed) = (jsonl::render(report)?, flags.streamed.lock());
                output::print_raw(text.split_inclusive('\n').filter(|line| !streamed.contains(*line)).join(""));
            }
            Some(format) => output::print_raw(self.render(*format)?),
            None => output::print(&text::render(report, text::Options { all: flags.all, timings: flags.timings })),
        }
        // A read-only checkout can still be checked; only a file that was asked for must be written.
        let name = if flags.json { JSON_COPY } else { TEXT_COPY };
        match keep_copy.then(|| self.keep_copy()) {
            Some(Ok(())) => self.announce(Format::Text, Utf8Path::new(&format!("{OWN_FOLDER}/{name}"))),
            Some(Err(error)) => output::warn(&format!("cannot keep a copy of the report in {OWN_FOLDER}: {error:#}")),
            None => {}
        }
        let mut exit = match report.status {
            ReportStatus::Passed => Exit::Passed,
            ReportStatus::Failed => Exit::Failed,
            ReportStatus::Error => Exit::NoVerdict,
        };
        for (format, path) in flags.files() {
            if let Err(error) = self.save(format, path) {
                output::error(&format!("cannot write the report {path}: {error:#}"));
                exit = Exit::NoVerdict;
            } else {
                self.announce(format, path);
            }
        }
        self.tell_github();
        Ok(exit)
    }

    fn render(&self, format: Format) -> Result<String> {
        Ok(match format {
            Format::Text => {
                strip_str(&text::render(self.report, text::Options { all: true, timings: self.flags.timings }))
                    .to_string()
            }
            Format::Short => short::render(self.report),
            Format::Jsonl => jsonl::render(self.report)?,
            Format::Json => json::render(self.report)?,
            Format::Markdown => markdown::render(self.report, usize::MAX),
            Format::Sarif => sarif::render(self.report)?,
            Format::Junit => junit::render(self.report),
            Format::Stryker => stryker::render(self.report, self.sources())?,
            Format::Html => html::render(self.report, self.sources())?,
        })
    }

    fn sources(&self) -> &[Source<'_>] {
        self.sources.get_or_init(|| {
            let sources = sources::read(self.root, self.report);
            let warnings = sources.iter().filter_map(|source| source.warning.as_deref());
            warnings.for_each(|warning| output::warn(&harmless_lines(warning)));
            sources
        })
    }

    fn keep_copy(&self) -> Result<()> {
        copies().iter().try_for_each(|(format, path)| self.save(*format, path))
    }

    fn save(&self, format: Format, path: &Utf8Path) -> Result<()> {
        let (file, own_folder) = (self.root.join(path), self.root.join(OWN_FOLDER));
        if file.starts_with(&own_folder) {
            if own_folder.join(".gitignore").symlink_metadata().is_err() {
                files::write(own_folder.join(".gitignore"), IGNORED)?;
            }
            // Whoever wrote the repository could aim such a link at any file of the user's.
            if file.is_symlink() && self.is_tracked(path)? {
                fs::remove_file(&file)?;
            }
        }
        Ok(files::write(&file, self.render(format)?)?)
    }

    fn is_tracked(&self, path: &Utf8Path) -> Result<bool> {
        let Some(repository) = Repository::discover(self.root)? else { return Ok(false) };
        Ok(repository.tracked_files()?.iter().any(|tracked| tracked.path == path))
    }

    /// Emptying a file needs no space, so it serves on a full disk.
    fn supersede(&self, format: Format, path: &Utf8Path) -> Result<()> {
        let file = self.root.join(path);
        self.save(format, path).or_else(|error| match error.downcast_ref::<io::Error>().map(io::Error::kind) {
            Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
                if !file.is_symlink() || !self.is_tracked(path)? =>
            {
                Ok(fs::File::create(&file).map(drop)?)
            }
            _ => Err(error),
        })
    }

    fn announce(&self, format: Format, path: &Utf8Path) {
        let name = match format {
            Format::Text | Format::Json => "Full",
            Format::Short | Format::Jsonl => "Short",
            Format::Markdown => "Markdown",
            Format::Sarif => "SARIF",
            Format::Junit => "JUnit",
            Format::Stryker => "Stryker",
            Format::Html => "HTML",
        };
        let line = format!("[+] {name} report saved to: {path}\n");
        if self.flags.on_stdout().is_empty() {
            output::print(&line);
        } else if !self.flags.is_terse() {
            output::print_to_stderr(&line);
        }
    }

    fn tell_github(&self) {
        let summary = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty());
        let detected = summary.is_some() || env::var("GITHUB_ACTIONS").is_ok_and(|value| value == "true");
        if (detected || self.flags.github_actions) && self.flags.on_stdout().is_empty() {
            output::print_raw(github::annotations(self.report));
        }
        let append = |path| -> Result<()> {
            let mut file = fs::File::options().create(true).append(true).open(path)?;
            let room = markdown::STEP_SUMMARY_BYTES.saturating_sub(usize::try_from(file.metadata()?.len())?);
            Ok(write!(file, "\n{}", markdown::render(self.report, room))?)
        };
        if let Some(Err(error)) = summary.map(append) {
            output::warn(&format!("cannot append to the file that GITHUB_STEP_SUMMARY names: {error}"));
        }
    }
}
