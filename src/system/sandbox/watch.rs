//! Tells whether a tree may have changed, so that a test which wrote nothing costs no walk over it.

pub(super) use system::Watch;

#[cfg(target_os = "linux")]
mod system {
    use std::path::PathBuf;

    use inotify::{Inotify, WatchMask};

    /// Without a working inotify, everything may always have changed.
    pub struct Watch(Option<Inotify>);

    impl Watch {
        pub fn new() -> Watch {
            Watch(Inotify::init().ok())
        }

        /// Watches these folders, not those in them, from now on.
        pub fn cover(&mut self, mut folders: impl Iterator<Item = PathBuf>) {
            let writes = WatchMask::MODIFY | WatchMask::ATTRIB | WatchMask::CLOSE_WRITE;
            let mask = writes | WatchMask::CREATE | WatchMask::DELETE | WatchMask::MOVE;
            self.0.take_if(|inotify| !folders.all(|folder| inotify.watches().add(folder, mask).is_ok()));
            self.changed();
        }

        pub fn changed(&mut self) -> bool {
            let Some(inotify) = &mut self.0 else {
                return true;
            };
            let mut changed = false;
            while inotify.read_events(&mut [0; 4096]).is_ok() {
                changed = true;
            }
            changed
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    /// Here the tree is compared with its listing after every test.
    pub struct Watch;

    impl Watch {
        pub fn new() -> Watch {
            Watch
        }

        pub fn cover(&mut self, _: impl Iterator<Item = std::path::PathBuf>) {}

        pub fn changed(&mut self) -> bool {
            true
        }
    }
}
