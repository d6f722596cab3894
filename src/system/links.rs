//! Making links, as far as the system allows.

use std::io;
use std::path::Path;

#[cfg(unix)]
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// A symbolic link needs Developer Mode or a privilege here, so a folder may get a junction instead.
/// What does not exist yet is taken for a file.
#[cfg(windows)]
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    let resolved = link.with_file_name(target);
    if resolved.is_dir() {
        std::os::windows::fs::symlink_dir(target, link).or_else(|_| junction::create(resolved, link))
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

/// Gives a program a second name, which it sees as its first argument.
pub fn link_program(program: &Path, name: &Path) -> io::Result<()> {
    if cfg!(unix) {
        symlink(program, name)
    } else if name.exists() {
        Ok(())
    } else {
        std::fs::hard_link(program, name).or_else(|_| std::fs::copy(program, name).map(drop))
    }
}
