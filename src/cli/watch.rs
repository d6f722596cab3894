//! `check --watch`: a check after each save, and what it changed.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use itertools::Itertools;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::exit::Exit;
use super::output;
use crate::background::{BackgroundCheck, Update};
use crate::base::config::Settings;
use crate::base::model::Report;
use crate::base::paths::{OWN_FOLDER, children};
use crate::base::text::harmless_lines;
use crate::engine::scope;
use crate::report::changes;
use crate::system::process;

/// An editor saves in several steps, and a formatter may follow.
const QUIET: Duration = Duration::from_millis(100);

enum News {
    Saved,
    /// From the check with this number.
    Check(usize, Update),
}

/// Ends only by a signal.
pub fn run(settings: &Settings) -> Result<Exit> {
    let (sender, news) = mpsc::channel();
    let (mut watcher, mut watched) = (watcher(sender.clone())?, HashSet::new());
    let arguments = std::env::args_os().skip_while(|word| word != "check").skip(1).filter(|word| word != "--watch");
    let arguments: Vec<_> = arguments.collect();
    let (mut number, mut running, mut tree, mut last): (usize, _, _, Option<Box<Report>>) = (0, None, None, None);
    let mut due = Some(Instant::now());
    while process::interrupted().is_none() {
        if due.take_if(|due| *due <= Instant::now()).is_some() {
            // Git may be in the middle of something. The check will say if the trouble lasts.
            let files = scope::visible_files(settings).unwrap_or_default();
            watch_folders(settings, &files, &mut watcher, &mut watched)?;
            let now = Some(stamps(settings, &files));
            if std::mem::replace(&mut tree, now) != tree {
                output::note(if running.take().is_some() { "A file changed; starting again." } else { "Checking." });
                number += 1;
                let sender = sender.clone();
                let tell = move |update| drop(sender.send(News::Check(number, update)));
                running = Some(BackgroundCheck::start(&settings.current_dir, &arguments, tell)?);
            }
        }
        match news.recv_timeout(QUIET / 2) {
            Ok(News::Saved) => due = Some(Instant::now() + QUIET),
            Ok(News::Check(of, Update::Said(line)))
                if of == number && (line.starts_with("Found ") || line.starts_with("Warning")) =>
            {
                output::note(&line);
            }
            Ok(News::Check(of, Update::Ended(ended))) if of == number && process::interrupted().is_none() => {
                running = None;
                match ended {
                    Ok(report) => show(report, &mut last),
                    Err(error) => output::error(&format!("{error:#}")),
                }
                output::note("Waiting for a save; Ctrl-C ends.");
            }
            _ => {}
        }
    }
    Ok(Exit::NoVerdict)
}

/// `last` is the last report that had a score. One without says nothing about which gaps are closed.
fn show(report: Box<Report>, last: &mut Option<Box<Report>>) {
    match &report.mutation_testing.collection_error {
        Some(error) => output::print(&harmless_lines(&format!("{error}\n{}\n", report.verdict))),
        None => {
            output::print_raw(changes::render(last.as_deref(), &report));
            *last = Some(report);
        }
    }
}

fn watcher(sender: Sender<News>) -> Result<RecommendedWatcher> {
    let tell = move |event: notify::Result<notify::Event>| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            sender.send(News::Saved).ok();
        }
    };
    notify::recommended_watcher(tell).context("cannot watch for changes")
}

/// Only folders that hold files which count, so that `target` and `node_modules` cost nothing.
fn watch_folders(
    settings: &Settings,
    files: &BTreeSet<Utf8PathBuf>,
    watcher: &mut RecommendedWatcher,
    watched: &mut HashSet<Utf8PathBuf>,
) -> Result<()> {
    let mut folders: HashSet<Utf8PathBuf> =
        files.iter().flat_map(|file| file.ancestors().skip(1)).map(|it| settings.root.join(it)).collect();
    folders.insert(settings.root.clone());
    // A new folder has no file yet when it is first seen.
    let inner = folders.iter().flat_map(|folder| children(folder));
    let empty = inner.filter(|it| it.read_dir().is_ok_and(|mut all| all.next().is_none())).collect_vec();
    folders.extend(empty);
    // A folder that was removed and made again has lost its watch, so each is asked for anew.
    for folder in &folders {
        match watcher.watch(Path::new(folder), RecursiveMode::NonRecursive) {
            Err(error) if folder.is_dir() => return Err(error).with_context(|| format!("cannot watch {folder}")),
            _ => {}
        }
    }
    watched.difference(&folders).for_each(|gone| drop(watcher.unwatch(Path::new(gone))));
    *watched = folders;
    Ok(())
}

/// Tells a save from a write to an ignored file, to our own reports or to an editor's scratch file.
fn stamps(settings: &Settings, files: &BTreeSet<Utf8PathBuf>) -> Vec<String> {
    let counts = |file: &&Utf8PathBuf| {
        let name = file.file_name().unwrap_or_default();
        let is_scratch =
            name.ends_with(['~', '#']) || name.starts_with(".#") || name.starts_with('.') && name.contains(".sw");
        let is_ours = file.starts_with(OWN_FOLDER) && name == ".gitignore";
        !(is_scratch || is_ours)
    };
    let stamp = |file: &Utf8PathBuf| {
        format!("{file} {:?}", settings.root.join(file).metadata().ok().map(|it| crate::system::sandbox::stamp_of(&it)))
    };
    files.iter().filter(counts).map(stamp).collect()
}
