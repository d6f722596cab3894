//! Writing the user's files whole or not at all, and telling what kind of file or folder something is.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

const CACHE_TAG: &str = "CACHEDIR.TAG";
/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// Git looks for a NUL byte in this much of a file.
pub const BINARY_PROBE_LENGTH: usize = 8000;

/// Whether git would take a file that starts like this for binary.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(BINARY_PROBE_LENGTH)].contains(&0)
}

/// The first bytes of a file, which tell its kind.
pub fn opening(file: &Path, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    File::open(file)?.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether Cargo builds into this folder.
pub fn is_cargo_output(folder: &Path) -> bool {
    let tagged_by_cargo = || fs::read_to_string(folder.join(CACHE_TAG)).is_ok_and(|tag| tag.contains("by cargo"));
    let has_profile = || ["debug", "release"].iter().any(|profile| folder.join(profile).is_dir());
    tagged_by_cargo()
        || folder.join(".rustc_info.json").exists()
        || (is_target_beside_manifest(folder) && has_profile())
}

/// Whether this folder is Cargo's or another tool's cache. Nobody wrote what it holds, though tests may need it.
pub fn is_build_output(folder: &Path) -> bool {
    folder.join(CACHE_TAG).is_file() || is_target_beside_manifest(folder) || is_cargo_output(folder)
}

fn is_target_beside_manifest(folder: &Path) -> bool {
    folder.ends_with("target") && folder.with_file_name("Cargo.toml").is_file()
}

/// Gives the file at `path` this content, and makes its folder if need be. After a failure the file is as it was.
///
/// Links, symbolic and hard, stay links, and the file keeps its mode and owner. A pipe or a device is written to.
pub fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    write_with_mode(path.as_ref(), bytes.as_ref(), 0o666)
}

/// Like [`write`], but a new file is executable.
pub fn write_script(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    write_with_mode(path.as_ref(), bytes.as_ref(), 0o755)
}

/// Whether `path` names a pipe, a device or an open descriptor: what is written there is added, and replaces nothing.
pub fn is_stream(path: impl AsRef<Path>) -> bool {
    follow_links(path.as_ref()).is_ok_and(|path| {
        is_descriptor(&path) || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
    })
}

fn write_with_mode(path: &Path, bytes: &[u8], new_mode: u32) -> io::Result<()> {
    let path = follow_links(&std::path::absolute(path)?)?;
    if is_stream(&path) {
        return write_stream(&path, bytes);
    }
    // Opening the file first makes a read-only one an error, which a rename would not.
    let mut file = match File::options().write(true).open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return replace(&path, bytes, None, new_mode),
        opened => opened?,
    };
    let old = file.metadata()?;
    if has_other_names(&old) {
        return overwrite(&mut file, bytes);
    }
    // Windows does not rename over a file that is open.
    drop(file);
    match replace(&path, bytes, Some(&old), 0o600) {
        // The folder is read-only, the file has an owner that we cannot give the new one, or it is a mount point.
        Err(error) if is_refusal(&error) => overwrite(&mut File::options().write(true).open(&path)?, bytes),
        replaced => replaced,
    }
}

fn is_refusal(error: &io::Error) -> bool {
    use ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, ResourceBusy, Unsupported};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy | InvalidInput | Unsupported)
}

/// Where a chain of links ends, whether or not a file is there.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        if !path.is_symlink() || is_descriptor(&path) {
            return Ok(path);
        }
        let target = path.read_link()?;
        path = path.parent().unwrap_or(&path).join(target);
    }
    Err(io::Error::other("it is a loop of symbolic links"))
}

/// `/dev/stdout` leads to such a path. It looks like a regular file when the shell has redirected it to one.
fn is_descriptor(path: &Path) -> bool {
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder.is_some_and(|folder| folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd"))
}

fn write_stream(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Opened anew, a redirected standard stream would get a position of its own, and later output would overlap.
    let mut stream: Box<dyn Write> = match path.file_name().filter(|_| is_descriptor(path)) {
        Some(number) if number == "1" => Box::new(io::stdout()),
        Some(number) if number == "2" => Box::new(io::stderr()),
        _ => Box::new(File::options().append(true).open(path)?),
    };
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        // The reader has seen enough, as with `| head`.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Writes a draft beside the file, and renames it.
fn replace(path: &Path, bytes: &[u8], old: Option<&Metadata>, mode: u32) -> io::Result<()> {
    let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().prefix(".deployproof-").make_in(folder, |draft| create(draft, mode))?;
    let file = draft.as_file_mut();
    file.write_all(bytes)?;
    if let Some(old) = old {
        #[cfg(unix)]
        copy_owner(old, file)?;
        file.set_permissions(old.permissions())?;
    }
    // Network file systems and quotas may report a lack of space only now.
    file.sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// For a file that cannot be replaced by another. It grows first, so that a full disk shows before any old byte is lost.
fn overwrite(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    let old_length = file.seek(SeekFrom::End(0))?;
    let (head, tail) = bytes.split_at(bytes.len().min(usize::try_from(old_length).unwrap_or(usize::MAX)));
    if let Err(error) = file.write_all(tail).and_then(|()| file.sync_all()) {
        file.set_len(old_length)?;
        return Err(error);
    }
    file.rewind()?;
    file.write_all(head)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn create(path: &Path, mode: u32) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    options.write(true).create_new(true).open(path)
}

/// The standard library counts a file's names only on Unix.
#[cfg_attr(not(unix), expect(unused_variables))]
fn has_other_names(file: &Metadata) -> bool {
    cfg_select! {
    unix => std::os::unix::fs::MetadataExt::nlink(file) > 1,
    _ => false,
    }
}

#[cfg(unix)]
fn copy_owner(old: &Metadata, new: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let now = new.metadata()?;
    if (now.uid(), now.gid()) == (old.uid(), old.gid()) {
        return Ok(());
    }
    fchown(new, Some(old.uid()), Some(old.gid()))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    use super::*;

    fn text(path: impl AsRef<Path>) -> String {
        fs::read_to_string(path).unwrap()
    }

    #[test]
    fn symbolic_links_stay_and_their_targets_are_written() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        write(at("deep/real"), "old").unwrap();
        for (link, target) in [("deep/near", "real"), ("far", "deep/near"), ("dangling", "new/file"), ("loop", "loop")]
        {
            symlink(target, at(link)).unwrap();
        }
        write(at("far"), "one").unwrap();
        write(at("dangling"), "two").unwrap();
        assert_eq!([text(at("deep/real")), text(at("new/file"))], ["one", "two"]);
        assert!(write(at("loop"), "").is_err() && write(at("deep"), "").is_err());
        assert!(["far", "deep/near", "dangling", "loop"].iter().all(|link| at(link).is_symlink()));
        assert_eq!(fs::read_dir(at("deep")).unwrap().count(), 2, "a draft was left");
    }

    #[test]
    fn mode_owner_and_hard_links_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let (file, twin) = (folder.path().join("file"), folder.path().join("twin"));
        write_script(&file, "old").unwrap();
        assert_ne!(file.metadata().unwrap().mode() & 0o100, 0);
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        // Only root may give a file away.
        chown(&file, Some(1234), Some(1234)).unwrap_or_default();
        let identity = || file.metadata().map(|it| (it.mode(), it.uid(), it.gid())).unwrap();
        let (before, reader) = (identity(), File::open(&file).unwrap());
        write(&file, "new").unwrap();
        assert_eq!(identity(), before);
        assert_eq!(io::read_to_string(reader).unwrap(), "old", "a reader saw the file change");

        fs::hard_link(&file, &twin).unwrap();
        for content in ["a longer text", "short", ""] {
            write(&file, content).unwrap();
            assert_eq!((text(&twin).as_str(), identity()), (content, before));
        }
    }

    #[test]
    fn pipes_devices_and_descriptors_are_written_to_and_not_replaced() {
        let (reader, writer) = io::pipe().unwrap();
        write(format!("/dev/fd/{}", writer.as_raw_fd()), "piped").unwrap();
        drop(writer);
        assert_eq!(io::read_to_string(reader).unwrap(), "piped");

        let mut log = tempfile::NamedTempFile::new().unwrap();
        log.write_all(b"earlier, ").unwrap();
        write(format!("/dev/fd/{}", log.as_raw_fd()), "later").unwrap();
        assert_eq!(text(log.path()), "earlier, later");
        assert!(is_stream("/dev/null") && is_stream("/dev/stdout") && !is_stream(log.path()));
    }
}
