//! The cache folder: claiming a sandbox in it, keeping it bounded, and storing state.

use std::fs::{self, File, TryLockError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::removal::remove;
use super::temp;
use crate::base::config::Settings;
use crate::base::model::{Event, Progress, digest};
use crate::base::paths::{self, children};
use crate::system::process;

/// The least recently used sandboxes beyond this many are removed.
const KEPT_SANDBOXES: usize = 12;
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const FULL_DISK: u64 = 16 << 20;
/// Proves that we made a folder, and says which root it copies. Its time is that of the last use.
pub(super) const OWNER_FILE: &str = "deployproof-sandbox-of";
/// Opens the owner file. A sandbox without it is from a release that copied the tokens in git's remote URLs.
const LAYOUT: &str = "layout 2\n";

fn sandboxes(cache_dir: &Utf8Path) -> Utf8PathBuf {
    cache_dir.join("sandboxes")
}

/// Whether some run made this folder, whichever cache it used.
pub(super) fn is_sandbox(folder: &std::path::Path) -> bool {
    folder.join(OWNER_FILE).exists()
}

/// Lock files lie beside their folders and are never removed, so that two runs cannot lock two files of one name.
fn try_lock(folder: &Utf8Path) -> Result<Option<File>> {
    let path = folder.with_extension("lock");
    let file = File::create(&path).with_context(|| format!("cannot create {path}"))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {path}")),
    }
}

pub(super) fn claim(settings: &Settings, purpose: &str, progress: Progress) -> Result<(Utf8PathBuf, File)> {
    let Settings { root, cache_dir, .. } = settings;
    let parent = sandboxes(cache_dir);
    fs::create_dir_all(&parent).with_context(|| format!("cannot create {parent}; choose a place with --cache-dir"))?;
    // Cargo reports paths with links resolved. The name is short because socket paths under it have a limit.
    let parent = paths::real(&parent)?;
    let folder = parent.join(&digest([root.as_str(), purpose])[..12]);
    let mut waiting = Some(Event::Phase { name: "Waiting for another run in this repository".to_owned(), total: None });
    let lock = loop {
        if let Some(lock) = try_lock(&folder)? {
            break lock;
        }
        waiting.take().map(progress);
        process::check_interrupt()?;
        std::thread::sleep(Duration::from_millis(50));
    };
    if fs::read_to_string(folder.join(OWNER_FILE)).is_ok_and(|owner| !owner.starts_with(LAYOUT)) {
        remove(&folder)?;
    }
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {folder}"))?;
    crate::base::files::write(folder.join(OWNER_FILE), format!("{LAYOUT}{root}"))?;
    if let Err(error) = tidy(cache_dir) {
        progress(Event::Warning(format!("cannot tidy the cache: {error:#}")));
    }
    Ok((folder, lock))
}

struct Owned {
    folder: Utf8PathBuf,
    root: Utf8PathBuf,
    last_used: SystemTime,
    is_outdated: bool,
}

/// Our sandboxes, the most recently used first.
fn owned(cache_dir: &Utf8Path) -> Vec<Owned> {
    let read = |folder: Utf8PathBuf| -> Option<Owned> {
        let owner = folder.join(OWNER_FILE);
        let last_used = owner.metadata().ok()?.modified().ok()?;
        let text = fs::read_to_string(owner).ok()?;
        let root = text.strip_prefix(LAYOUT).unwrap_or(&text).into();
        Some(Owned { folder, root, last_used, is_outdated: !text.starts_with(LAYOUT) })
    };
    children(&sandboxes(cache_dir)).filter_map(read).sorted_by_key(|it| std::cmp::Reverse(it.last_used)).collect()
}

/// Removes idle sandboxes that are old, surplus or of a root that is gone, and what killed runs left in the others.
fn tidy(cache_dir: &Utf8Path) -> Result<()> {
    for (rank, sandbox) in owned(cache_dir).iter().enumerate() {
        let old = sandbox.last_used.elapsed().is_ok_and(|idle| idle > KEPT_FOR);
        let unwanted = rank >= KEPT_SANDBOXES || old || sandbox.is_outdated || !sandbox.root.exists();
        let doomed = if unwanted { sandbox.folder.clone() } else { sandbox.folder.join("scratch") };
        if doomed.exists() {
            remove_if_idle(&sandbox.folder, &doomed)?;
        }
    }
    Ok(())
}

fn remove_if_idle(sandbox: &Utf8Path, part: &Utf8Path) -> Result<bool> {
    let Some(_lock) = try_lock(sandbox)? else { return Ok(false) };
    temp::remove_recorded(sandbox).and_then(|()| remove(part)).map(|()| true)
}

/// Removes this repository's sandboxes and saved verdicts, or with `all` every repository's. Returns how many.
pub fn clean(root: &Utf8Path, cache_dir: &Utf8Path, all: bool) -> Result<usize> {
    let mut removed: usize = 0;
    let mut busy: Vec<String> = Vec::new();
    // A root inside the cache is a checkout of ours, made for some repository's sake.
    let chosen = |sandbox: &Owned| all || sandbox.root == root || sandbox.root.starts_with(cache_dir);
    for sandbox in owned(cache_dir).into_iter().filter(chosen) {
        if remove_if_idle(&sandbox.folder, &sandbox.folder)? {
            removed += 1;
        } else if all || sandbox.root == root {
            busy.push(sandbox.root.into_string());
        }
    }
    if !busy.is_empty() {
        bail!("a run is using the sandbox of {}; clean again when it has ended", busy.join(" and "));
    }
    Ok(removed)
}

/// Fails if the disk that holds `path` is all but full. A failure there may be the disk's fault, and proves nothing.
pub fn ensure_room(path: &Utf8Path) -> Result<()> {
    match fs4::available_space(path) {
        Ok(free) if free < FULL_DISK => {
            bail!("the disk that holds {path} is full; free some room or choose another with --cache-dir")
        }
        _ => Ok(()),
    }
}

/// Saved state. A file that is missing or damaged reads as empty.
pub fn load<T: DeserializeOwned + Default>(path: &Utf8Path) -> T {
    fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

pub fn save(path: &Utf8Path, state: &impl Serialize) -> Result<()> {
    // A half-written file does not parse, so it needs no atomic swap, and ext4 would flush for one.
    remove(path)?;
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, serde_json::to_vec(state)?).with_context(|| format!("cannot write {path}"))
}
