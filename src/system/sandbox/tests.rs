//! Sandboxes of small throwaway projects. Each has a home of its own around it.

use std::collections::BTreeMap;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Access, Overlay, Sandbox};
use crate::base::model::Event;
use crate::base::{files, paths};
use crate::system::process::Job;

struct Home {
    top: Utf8PathBuf,
    root: Utf8PathBuf,
    cache: Utf8PathBuf,
    _removal: tempfile::TempDir,
}

impl Home {
    /// `files` are given from the project's root, which is `code/app`.
    fn with(files: &[(&str, &str)]) -> Home {
        let temp = tempfile::tempdir().unwrap();
        let top = paths::real(temp.path()).unwrap();
        let home = Home { root: top.join("code").join("app"), cache: top.join("cache"), top, _removal: temp };
        fs::create_dir_all(&home.root).unwrap();
        files.iter().for_each(|(path, text)| write(&home.root.join(path), text));
        home
    }

    fn open(&self) -> Sandbox<'static> {
        let settings = crate::base::config::Settings {
            root: self.root.clone(),
            cache_dir: self.cache.clone(),
            ..Default::default()
        };
        Sandbox::open(&settings, "test", &Overlay::new(), &|_: Event| {}).unwrap()
    }

    fn synced(&self) -> Sandbox<'static> {
        let sandbox = self.open();
        sandbox.sync().unwrap();
        sandbox
    }

    fn digests(&self) -> BTreeMap<String, String> {
        self.open().digests().map(|(path, digest)| (super::listing::key(path), digest)).collect()
    }

    /// A repository that ignores a thousand files in `big`.
    fn with_bulk() -> Home {
        let home = Home::with(&[(".gitignore", "big\n"), ("small", "")]);
        git2::Repository::init(&home.root).unwrap();
        (0..1000).for_each(|number| write(&home.root.join(format!("big/{}/{number}", number % 4)), "old"));
        home
    }
}

fn write(path: &Utf8Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
}

fn read(path: Utf8PathBuf) -> Option<String> {
    fs::read_to_string(path).ok()
}

#[test]
fn restoring_puts_right_every_place_that_a_test_can_write() {
    let home = Home::with(&[("src/lib.rs", "original")]);
    let sandbox = home.synced();
    let mut worker = sandbox.worker_dir(0).unwrap();
    let mut job = Job::default();
    worker.confine(&mut job, Access::OwnHome, &[]);
    let own_home = Utf8PathBuf::from(job.environment["HOME"].clone().unwrap());
    let own = [
        worker.tree().join("src"),
        worker.temp().into(),
        own_home.join(".local/share"),
        worker.target_dir().join("tmp"),
    ];
    let shared = [sandbox.tree(), sandbox.target_dir().join("tmp"), sandbox.target_dir().join("some-triple/tmp")];
    // One at a time, so that each has to be noticed by itself.
    for folder in own.iter().chain(&shared) {
        write(&folder.join("left/over"), "");
        worker.restore().and_then(|()| sandbox.restore_shared()).unwrap();
        assert!(folder.is_dir() && !folder.join("left").exists(), "{folder}");
    }
    fs::write(worker.place_to_edit("src/lib.rs".into()).unwrap(), "edited").unwrap();
    worker.restore().unwrap();
    assert_eq!(read(worker.tree().join("src/lib.rs")).unwrap(), "original");
}

#[test]
fn the_next_run_removes_what_a_killed_run_left() {
    let mut home = Home::with(&[("file", "")]);
    home.cache = home.top.join("long".repeat(20));
    let sandbox = home.synced();
    let temp = sandbox.worker_dir(0).unwrap().temp().to_owned();
    assert!(!temp.starts_with(&home.cache), "{temp}");
    let left = [temp.join("left"), sandbox.target_dir().join("tmp/left"), sandbox.tree().join("left")];
    left.iter().for_each(|path| write(path, ""));
    sandbox._lock.unlock().unwrap();
    std::mem::forget(sandbox);

    let sandbox = home.synced();
    assert!(!left.iter().any(|path| path.exists()) && !temp.parent().unwrap().exists());
    // A damaged record names a folder that is not ours.
    write(&sandbox.scratch().join("temp-folder"), home.root.as_str());
    drop(sandbox);
    assert!(home.root.join("file").exists());
}

#[test]
fn a_file_in_a_folder_can_be_replaced_for_a_build_though_it_is_read_only() {
    let home = Home::with(&[("src/deep/lib.rs", "original")]);
    let mut permissions = home.root.join("src/deep/lib.rs").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(home.root.join("src/deep/lib.rs"), permissions).unwrap();
    let sandbox = home.synced();
    let text = || read(sandbox.tree().join("src/deep/lib.rs")).unwrap();
    let texts = BTreeMap::from([("src/deep/lib.rs".into(), "switched".into())]);
    assert_eq!(sandbox.with_files_replaced(&texts, |_| false, || Ok(text())).unwrap(), "switched");
    assert_eq!(text(), "original");
}

#[test]
fn a_cache_inside_the_project_does_not_double_cargos_flags() {
    let config = "[build]\nrustflags = ['--cfg', 'x']\n[patch.crates-io.util]\npath = 'util'\n";
    let mut home = Home::with(&[(".cargo/config.toml", config)]);
    assert_eq!(read(home.synced().tree().join(".cargo/config.toml")).unwrap(), config);
    home.cache = home.root.join("cache");
    let copied = read(home.synced().tree().join(".cargo/config.toml")).unwrap();
    assert!(!copied.contains("rustflags") && copied.contains("path = \"util\""), "{copied}");
    let before = home.digests();
    write(&home.root.join(".cargo/config.toml"), &config.replace("'x'", "'yz'"));
    assert_ne!(home.digests(), before);
}

#[test]
fn bulk_is_one_entry_that_follows_the_users_files_and_keeps_what_builds_made() {
    let home = Home::with_bulk();
    let before = home.digests();
    assert!(before.contains_key("big") && !before.contains_key("big/0/0"));
    let sandbox = home.synced();
    let big = sandbox.tree().join("big");
    sandbox.with_files_replaced(&BTreeMap::new(), |_| false, || Ok(files::write(big.join("built"), "made")?)).unwrap();
    write(&big.join("2/2"), "by a test");
    write(&big.join("left"), "by a test");
    let untouched = super::stamp_of(&big.join("3/3").metadata().unwrap());
    drop(sandbox);

    write(&home.root.join("big/0/0"), "newer");
    fs::remove_file(home.root.join("big/1/1")).unwrap();
    assert_ne!(home.digests()["big"], before["big"]);
    let sandbox = home.synced();
    let worker = sandbox.worker_dir(0).unwrap();
    let seen = ["0/0", "1/1", "2/2", "built", "left"].map(|path| read(worker.tree().join("big").join(path)));
    assert_eq!(seen.each_ref().map(Option::as_deref), [Some("newer"), None, Some("old"), Some("made"), None]);
    assert_eq!(super::stamp_of(&big.join("3/3").metadata().unwrap()), untouched);
    drop(sandbox);

    write(&home.root.join("big/0/source.rs"), "");
    assert!(home.digests().contains_key("big/0/source.rs"));
}

#[cfg(unix)]
#[test]
fn links_that_leave_the_root_are_digested_and_never_edited_through() {
    let home = Home::with(&[("../shared/data", "10"), ("../more/data", "1"), ("../unrelated", "")]);
    std::os::unix::fs::symlink("../shared", home.root.join("link")).unwrap();
    std::os::unix::fs::symlink("../more", home.root.join("../shared/further")).unwrap();
    let mut digests = home.digests();
    for (path, matters) in [("unrelated", false), ("shared/data", true), ("shared/new", true), ("more/data", true)] {
        write(&home.root.join("..").join(path), "other");
        let earlier = std::mem::replace(&mut digests, home.digests());
        assert_eq!(digests != earlier, matters, "{path}");
    }
    assert!(home.synced().worker_dir(0).unwrap().place_to_edit("link/data".into()).is_err());
    assert_eq!(read(home.root.join("link/data")).unwrap(), "other");
}

/// These fail on a Linux that cannot confine, so that CI never passes without having tried.
#[cfg(target_os = "linux")]
mod confinement {
    use std::fs::{File, Permissions};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
    use std::time::SystemTime;

    use rustix::fs::{XattrFlags, setxattr};

    use super::super::{WorkerDir, walk};
    use super::*;
    use crate::system::process::Supervisor;
    use crate::system::process::tests::{own_test, task};

    const WAYS: &str = "write append truncate create mkdir chmod fchmod chmod-by-proc chmod-by-link chmod-folder chown \
        times xattr hard-link rename remove";

    /// A job that deployproof itself has confined can neither mount nor have a second guard, as when it checks its own code.
    fn is_nested() -> bool {
        std::env::var_os("DEPLOYPROOF_WORKER").is_some()
    }

    fn change(way: &str, file: &Utf8Path) -> io::Result<()> {
        let (mode, own) = (Permissions::from_mode(0o700), format!("own-{way}"));
        match way {
            "write" => fs::write(file, "changed"),
            "append" => io::Write::write_all(&mut File::options().append(true).open(file)?, b"more"),
            "truncate" => Ok(rustix::fs::open(file.as_str(), rustix::fs::OFlags::TRUNC, 0.into()).map(drop)?),
            "create" => fs::write(file.with_extension("new"), ""),
            "mkdir" => fs::create_dir(file.with_extension("new")),
            "chmod" => fs::set_permissions(file, mode),
            "fchmod" => File::open(file)?.set_permissions(mode),
            "chmod-by-proc" => File::open(file)
                .and_then(|open| fs::set_permissions(format!("/proc/self/fd/{}", open.as_raw_fd()), mode)),
            "chmod-by-link" => symlink(file, &own).and_then(|()| fs::set_permissions(&own, mode)),
            "chmod-folder" => fs::set_permissions(file.parent().unwrap(), mode),
            "chown" => chown(file, None, Some(file.metadata()?.gid())),
            "times" => File::open(file)?.set_modified(SystemTime::UNIX_EPOCH),
            "xattr" => Ok(setxattr(file.as_str(), "user.mark", b"x", XattrFlags::empty())?),
            "hard-link" => fs::hard_link(file, &own).and_then(|()| fs::write(&own, "changed")),
            "rename" => fs::rename(file, file.with_extension("moved")),
            "remove" => fs::remove_file(file),
            _ => panic!("no way to {way}"),
        }
    }

    #[test]
    #[ignore = "the job of other tests"]
    fn change_sentinels() {
        let Some(folder) = task().map(Utf8PathBuf::from) else { return };
        let worked: Vec<&str> = WAYS.split(' ').filter(|way| change(way, &folder.join(way)).is_ok()).collect();
        println!("worked: {}.", worked.join(" "));
    }

    fn run(home: &Home, worker: &mut WorkerDir, mut job: Job, access: Access, writable: &[Utf8PathBuf]) -> String {
        job.set("HOME", &home.top);
        worker.confine(&mut job, access, writable);
        if access == Access::Throwaway {
            job.throwaway = vec![home.top.clone()];
        }
        let output = Supervisor::start().unwrap().run(&job).unwrap().output;
        worker.restore().unwrap();
        output
    }

    /// The ways in which a job could change the sentinels in `folder`.
    fn ways_that_work(
        home: &Home,
        worker: &mut WorkerDir,
        folder: &str,
        access: Access,
        writable: &[Utf8PathBuf],
    ) -> String {
        let job = own_test(module_path!(), "change_sentinels", folder, worker.tree());
        let output = run(home, worker, job, access, writable);
        output.split_once("worked: ").and_then(|(_, rest)| rest.split_once('.')).expect(&output).0.to_owned()
    }

    fn plant_sentinels(folder: &Utf8Path) {
        WAYS.split(' ').for_each(|way| write(&folder.join(way), "mine"));
    }

    #[test]
    fn no_level_of_access_lets_a_job_change_a_file_outside() {
        if is_nested() {
            return;
        }
        assert_eq!(Access::available(), [Access::Sandbox, Access::OwnHome, Access::Throwaway]);
        let home = Home::with(&[]);
        let (own, beside) = (home.root.join("own"), home.top.join("code/beside"));
        plant_sentinels(&own);
        plant_sentinels(&beside);
        symlink(&beside, home.root.join("link")).unwrap();
        let sandbox = home.synced();
        let mut worker = sandbox.worker_dir(0).unwrap();
        let stamp = || walk::stamp_of_folder(home.top.join("code").as_std_path()).unwrap();
        let before = stamp();
        for access in Access::available() {
            assert_eq!(ways_that_work(&home, &mut worker, "own", access, &[]), WAYS, "{access:?}");
            let on_overlay = WAYS.replace(" hard-link", "");
            for outside in [own.as_str(), "../beside", "link"] {
                let expected = if access == Access::Throwaway { on_overlay.as_str() } else { "" };
                assert_eq!(ways_that_work(&home, &mut worker, outside, access, &[]), expected, "{access:?} {outside}");
                assert_eq!(stamp(), before, "{access:?} {outside}");
            }
        }
        assert_eq!(ways_that_work(&home, &mut worker, "link", Access::Sandbox, &[beside]), WAYS);
        assert_ne!(stamp(), before);
    }

    #[test]
    fn beside_an_overlay_the_rest_is_read_only_and_the_workers_folders_are_real() {
        if is_nested() {
            return;
        }
        let (home, elsewhere) = (Home::with(&[]), Home::with(&[]));
        plant_sentinels(&elsewhere.root);
        let sandbox = home.synced();
        let mut worker = sandbox.worker_dir(0).unwrap();
        assert_eq!(ways_that_work(&home, &mut worker, elsewhere.root.as_str(), Access::Throwaway, &[]), "");
        let kept = worker.target_dir().join("kept");
        let script = format!("rm -r ~/code && mkdir ~/code && ls ~/code && echo gone > {kept}");
        let job = Job::new("sh", worker.tree()).with(["-c", &script]);
        assert_eq!(run(&home, &mut worker, job, Access::Throwaway, &[]), "");
        assert!(read(kept).unwrap() == "gone\n" && home.root.is_dir());
    }

    #[test]
    fn workers_share_bulk_until_one_may_write_to_it() {
        let home = Home::with_bulk();
        File::create(home.root.join("huge")).unwrap().set_len(64 << 20).unwrap();
        write(&home.root.join(".gitignore"), "big/*\nhuge\n");
        let sandbox = home.synced();
        let (mut first, mut second) = (sandbox.worker_dir(0).unwrap(), sandbox.worker_dir(1).unwrap());
        assert!(["big", "huge"].iter().all(|path| first.tree().join(path).is_symlink()));
        let attempt = |worker: &mut WorkerDir, access| {
            let job = Job::new("sh", worker.tree()).with(["-c", "cat big/0/0; echo new 2>&- >big/0/0; cat big/0/0"]);
            run(&home, worker, job, access, &[])
        };
        assert_eq!(attempt(&mut first, Access::Sandbox), "oldold");
        assert_eq!([attempt(&mut first, Access::OwnHome), attempt(&mut first, Access::OwnHome)], ["oldnew\n"; 2]);
        assert_eq!(attempt(&mut second, Access::Sandbox), "oldold");
        assert_eq!(read(home.root.join("big/0/0")).unwrap(), "old");
    }
}
