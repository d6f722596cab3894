//! Tells whether some folders have changed, so that a test which wrote nothing costs no copying or comparing.

use std::path::PathBuf;

use anyhow::Result;

use super::walk::stamp_of_folder;

#[derive(Default)]
pub(super) struct Watch {
    folders: Vec<PathBuf>,
    means: Means,
}

#[derive(Default)]
enum Means {
    #[default]
    NotStarted,
    #[cfg(target_os = "linux")]
    Events(inotify::Inotify),
    /// The stamp of each folder. Other systems report events late, when the next test could have begun.
    Stamps(Vec<String>),
}

impl Watch {
    /// Takes the present state of `folders`, and of all that is in them, as unchanged.
    pub(super) fn cover(&mut self, folders: Vec<PathBuf>) -> Result<()> {
        if !self.cover_by_events(folders) {
            self.means = Means::Stamps(self.stamps()?);
        }
        Ok(())
    }

    /// The same, but only if that takes no look at each file. Otherwise `folders` always count as changed.
    pub(super) fn cover_by_events(&mut self, folders: Vec<PathBuf>) -> bool {
        self.folders = folders;
        #[cfg(target_os = "linux")]
        if let Some(inotify) = self.subscribe() {
            self.means = Means::Events(inotify);
            self.changed();
            return true;
        }
        self.means = Means::NotStarted;
        false
    }

    /// After `true`, the caller has to `cover` again.
    pub(super) fn changed(&mut self) -> bool {
        match self.means {
            Means::NotStarted => true,
            #[cfg(target_os = "linux")]
            Means::Events(ref mut inotify) => {
                std::iter::from_fn(|| inotify.read_events(&mut [0; 4096]).ok().map(drop)).count() > 0
            }
            Means::Stamps(ref earlier) => self.stamps().ok().as_ref() != Some(earlier),
        }
    }

    fn stamps(&self) -> Result<Vec<String>> {
        self.folders.iter().map(|folder| stamp_of_folder(folder)).collect()
    }

    /// `None` once the user's allowance of watches is spent.
    #[cfg(target_os = "linux")]
    fn subscribe(&mut self) -> Option<inotify::Inotify> {
        use inotify::{Inotify, WatchMask};

        // Closing an instance takes milliseconds, so one serves for the whole run.
        let inotify = match std::mem::take(&mut self.means) {
            Means::NotStarted => Inotify::init().ok()?,
            Means::Events(inotify) => inotify,
            Means::Stamps(_) => return None,
        };
        let writes = WatchMask::MODIFY | WatchMask::ATTRIB | WatchMask::CLOSE_WRITE;
        let mask = writes | WatchMask::CREATE | WatchMask::DELETE | WatchMask::MOVE;
        for entry in self.folders.iter().flat_map(walkdir::WalkDir::new) {
            let entry = entry.ok()?;
            if entry.file_type().is_dir() {
                inotify.watches().add(entry.path(), mask).ok()?;
            }
        }
        Some(inotify)
    }
}

#[test]
fn events_and_stamps_notice_the_same_changes() {
    use std::fs;

    let temp = tempfile::tempdir().unwrap();
    let at = |path: &str| temp.path().join(path);
    for means in [Means::NotStarted, Means::Stamps(Vec::new())] {
        let mut watch = Watch { folders: Vec::new(), means };
        let changes: [&dyn Fn() -> std::io::Result<()>; 5] = [
            &|| fs::create_dir_all(at("a/b")),
            &|| fs::write(at("a/b/file"), "one"),
            &|| fs::write(at("a/b/file"), "other"),
            &|| fs::rename(at("a/b/file"), at("a/b/moved")),
            &|| fs::remove_dir_all(at("a")),
        ];
        for (index, change) in changes.iter().enumerate() {
            watch.cover(vec![temp.path().into()]).unwrap();
            fs::read(at("a/b/file")).ok();
            assert!(!watch.changed(), "before change {index}");
            change().unwrap();
            assert!(watch.changed(), "change {index}");
        }
    }
}
