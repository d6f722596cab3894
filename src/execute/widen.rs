//! Finds the least that a test needs, when it does not pass under the usual conditions.

use std::time::{Duration, Instant};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::test::{Needs, Test};
use super::worker::{Conditions, Run, UNLIMITED_ROOM, Worker, conditions};

/// How long to spend on narrowing down where one test writes. After that it keeps the folders found so far.
const SEARCH_TIME: Duration = Duration::from_secs(10);
/// A folder with more entries than this is granted whole.
const LARGEST_SEARCHED_FOLDER: usize = 5000;

/// The conditions of a plain `cargo test`.
pub(super) fn widest() -> Needs {
    Needs { alone: true, build_tree: true, writable: Vec::new(), unconfined: true, room: UNLIMITED_ROOM }
}

/// The needs, with a passing run under them. `None` if nothing helps.
pub(super) fn find_needs(worker: &mut Worker, test: &Test) -> Result<Option<(Needs, Run)>> {
    let usual = Needs { alone: true, ..Needs::default() };
    for needs in [usual.clone(), Needs { build_tree: true, ..usual }, widest()] {
        let run = worker.run(&[test], conditions(worker, &needs))?;
        if run.passed() {
            let mut search = Search { worker, test, needs, run };
            search.narrow()?;
            return Ok(Some((search.needs, search.run)));
        }
    }
    Ok(None)
}

/// The narrowest needs so far, and the run that passed under them.
struct Search<'a, 'w> {
    worker: &'a mut Worker<'w>,
    test: &'a Test,
    needs: Needs,
    run: Run,
}

impl Search<'_, '_> {
    /// Keeps the change if the test passes with it.
    fn attempt(&mut self, change: impl FnOnce(&mut Needs)) -> Result<bool> {
        let mut needs = self.needs.clone();
        change(&mut needs);
        if needs == self.needs {
            return Ok(true);
        }
        // A test that is refused something may wait for it.
        let time = self.run.finished.duration * 5 + Duration::from_secs(2);
        let run = self.worker.run(&[self.test], Conditions { time, ..conditions(self.worker, &needs) })?;
        let passed = run.passed();
        if passed {
            (self.needs, self.run) = (needs, run);
        }
        Ok(passed)
    }

    fn narrow(&mut self) -> Result<()> {
        for room in 0..self.needs.room {
            if self.attempt(|needs| needs.room = room)? {
                break;
            }
        }
        if !self.attempt(|needs| needs.unconfined = false)? {
            self.find_places()?;
        }
        self.attempt(|needs| needs.build_tree = false).map(drop)
    }

    /// Walks down from the top of the file system for as long as a folder's entries can stand in for it.
    fn find_places(&mut self) -> Result<()> {
        let deadline = Instant::now() + SEARCH_TIME;
        let top: Utf8PathBuf = self.worker.site.sandbox.folder().ancestors().last().unwrap_or("/".into()).to_owned();
        if !self.attempt(|needs| (needs.unconfined, needs.writable) = (false, vec![top.clone()]))? {
            return Ok(());
        }
        let mut open = vec![top];
        while let Some(folder) = open.pop().filter(|_| Instant::now() < deadline) {
            let entries = entries_of(&folder);
            let swap = |needs: &mut Needs| {
                needs.writable.retain(|path| *path != folder);
                needs.writable.extend(entries.iter().cloned());
            };
            if !entries.is_empty() && entries.len() <= LARGEST_SEARCHED_FOLDER && self.attempt(swap)? {
                self.shed(&entries)?;
                open.extend(entries.into_iter().filter(|entry| self.needs.writable.contains(entry)));
            }
        }
        Ok(())
    }

    /// Takes away those of `places` that the test can do without, half at a time.
    fn shed(&mut self, places: &[Utf8PathBuf]) -> Result<()> {
        let (first, second) = places.split_at(places.len() / 2);
        for half in [first, second] {
            if !self.attempt(|needs| needs.writable.retain(|path| !half.contains(path)))? && half.len() > 1 {
                self.shed(half)?;
            }
        }
        Ok(())
    }
}

/// Without links, which lead to places that are entries elsewhere.
fn entries_of(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
    let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_file()));
    real.map(camino::Utf8DirEntry::into_path).collect()
}
