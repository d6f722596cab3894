//! Gives a process a view of the file system in which it may write to the user's folders, and changes none of them.
//!
//! In a mount namespace of its own, every mount becomes read-only. The chosen folders get an overlay whose upper
//! layer is in memory, and the folders that are really to be written are mounted again as they were.

use std::ffi::CString;
use std::fs;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use rustix::fs::{CWD, Mode, OFlags};
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags, mount, mount_change, move_mount,
    open_tree, unmount,
};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use crate::base::paths::children;

/// The upper layers need a path while the overlays are made. This folder always exists and is not needed meanwhile.
const STAGE: &str = "/sys";
const NEVER_OVERLAID: [&str; 2] = ["/proc", "/sys"];

/// Moves this process, which must have one thread, into the view. Returns the folders that got an overlay.
pub(super) fn enter(throwaway: &[Utf8PathBuf], writable: &[Utf8PathBuf]) -> io::Result<Vec<Utf8PathBuf>> {
    enter_mount_namespace()?;
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    let mut real_folders = Vec::new();
    for path in outermost(writable) {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::AT_RECURSIVE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
        real_folders.push((open_tree(CWD, path.as_std_path(), flags)?, path));
    }
    let mount_points = mount_points()?;
    make_all_read_only()?;

    mount("tmpfs", STAGE, "tmpfs", MountFlags::empty(), c"size=2g")?;
    let folders = outermost(throwaway).into_iter().flat_map(|folder| without_inner_mounts(folder, &mount_points));
    // A folder that cannot have an overlay, as on some network file systems, stays read-only.
    let overlaid = folders.enumerate().filter(|(index, folder)| overlay(folder, *index).is_ok());
    let overlaid = overlaid.map(|(_, folder)| folder).collect();
    unmount(STAGE, UnmountFlags::DETACH)?;

    for (real, path) in real_folders {
        move_mount(real, "", CWD, path.as_std_path(), MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
    }
    Ok(overlaid)
}

fn enter_mount_namespace() -> io::Result<()> {
    // SAFETY: only unsharing the table of descriptors is unsound, and neither call does that.
    let unshare = |flags| unsafe { unshare_unsafe(flags) };
    if unshare(UnshareFlags::NEWNS).is_ok() {
        return Ok(());
    }
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

fn make_all_read_only() -> io::Result<()> {
    let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (top, size) = (c"/".as_ptr(), size_of_val(&change));
    // SAFETY: the kernel only reads the path, which ends in a NUL, and `size` bytes of `change`.
    let result = unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, top, libc::AT_RECURSIVE, &raw const change, size)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// The real paths of those that exist and lie in no other.
fn outermost(paths: &[Utf8PathBuf]) -> Vec<Utf8PathBuf> {
    let real = paths.iter().filter_map(|path| path.canonicalize_utf8().ok());
    real.sorted().dedup_by(|earlier, path| path.starts_with(earlier)).collect()
}

fn mount_points() -> io::Result<Vec<PathBuf>> {
    let mounts = procfs::process::Process::myself().and_then(|own| own.mountinfo()).map_err(io::Error::other)?;
    Ok(mounts.iter().map(|mount| mount.mount_point.to_string_lossy().replace("\\040", " ").into()).collect())
}

/// `folder`, or if something is mounted within it the largest folders in it of which that is not true.
/// An overlay would hide such a mount.
fn without_inner_mounts(folder: Utf8PathBuf, mount_points: &[PathBuf]) -> Vec<Utf8PathBuf> {
    if NEVER_OVERLAID.contains(&folder.as_str()) {
        return Vec::new();
    }
    if !mount_points.iter().any(|point| point.starts_with(&folder) && *point != folder) {
        return vec![folder];
    }
    let folders = children(&folder).filter(|it| it.is_dir() && !it.is_symlink());
    folders.flat_map(|folder| without_inner_mounts(folder, mount_points)).collect()
}

fn overlay(folder: &Utf8Path, index: usize) -> io::Result<()> {
    let (upper, work) = (format!("{STAGE}/upper{index}"), format!("{STAGE}/work{index}"));
    fs::create_dir(&upper)?;
    fs::create_dir(&work)?;
    // The overlay's top folder takes its mode and owner from the upper layer. Only root can give it another owner.
    let original = folder.metadata()?;
    chown(&upper, Some(original.uid()), Some(original.gid())).ok();
    fs::set_permissions(&upper, original.permissions())?;
    // Named by a descriptor, the folder needs no quoting among the options.
    let lower = rustix::fs::open(folder.as_std_path(), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let options = format!("userxattr,lowerdir=/proc/self/fd/{},upperdir={upper},workdir={work}", lower.as_raw_fd());
    Ok(mount("overlay", folder.as_std_path(), "overlay", MountFlags::empty(), CString::new(options)?.as_c_str())?)
}
