//! Tests on real temporary repositories, made with the git command.

mod cascade;
mod clones;
mod digest;
mod sources;
mod test_code;
mod weakened;

use std::fs;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempDir;

use super::*;
use crate::base::config::Settings;
use crate::base::paths;
use crate::engine::scope::*;
use crate::rust::changed_tests::*;

fn resolve(settings: &Settings) -> anyhow::Result<Scope> {
    crate::engine::scope::resolve(settings, &Workspaces::new(settings))
}

fn projects(settings: &Settings, scope: &Scope) -> anyhow::Result<Vec<Project>> {
    Workspaces::new(settings).projects(scope)
}

const MANIFEST: &str = "[package]\nname = \"demo\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";

fn manifest(name: &str) -> String {
    MANIFEST.replace("demo", name)
}

/// Ten one-line functions that no other file has.
fn functions(name: &str) -> String {
    (1..=10).map(|number| format!("pub fn {name}_{number}() -> u32 {{ {number} }}\n")).collect()
}

struct Folder {
    _outside: TempDir,
    root: Utf8PathBuf,
}

impl Folder {
    /// These files, without git.
    fn plain(files: &[(&str, &str)]) -> Folder {
        let outside = tempfile::tempdir().unwrap();
        // Neither a folder named `test` above the root, nor marks that a pattern would read, may matter.
        let root = paths::real(Utf8Path::from_path(outside.path()).unwrap()).unwrap().join("test/my app (v2)+[x]");
        fs::create_dir_all(&root).unwrap();
        let folder = Folder { _outside: outside, root };
        files.iter().for_each(|(path, text)| folder.write(path, text));
        folder
    }

    /// These files, in one commit on `main`.
    fn repository(files: &[(&str, &str)]) -> Folder {
        let folder = Folder::plain(files);
        folder.git("init -q -b main");
        folder.commit();
        folder
    }

    /// A library with the modules `a` and `b`, in one commit.
    fn library() -> Folder {
        let (a, b) = (functions("a"), functions("b"));
        Folder::repository(&[
            ("Cargo.toml", MANIFEST),
            ("src/lib.rs", "mod a;\nmod b;\n"),
            ("src/a.rs", &a),
            ("src/b.rs", &b),
        ])
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    fn replace(&self, path: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.root.join(path)).unwrap();
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// Changes one line of a file made by [`functions`].
    fn edit(&self, path: &str, line: usize) {
        self.replace(path, &format!("{{ {line} }}"), &format!("{{ {line} + 1 }}"));
    }

    fn remove(&self, path: &str) {
        fs::remove_file(self.root.join(path)).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        self.write(to, fs::read(self.root.join(from)).unwrap());
        self.remove(from);
    }

    fn try_git(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = Command::new("git");
        command.args(["-c", "user.name=Author", "-c", "user.email=author@example.invalid"]);
        command.args(["-c", "protocol.file.allow=always"]).args(arguments).current_dir(&self.root);
        command.env("GIT_CONFIG_GLOBAL", self.root.with_file_name("none")).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = command.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    #[track_caller]
    fn git(&self, arguments: &str) -> String {
        self.try_git(&arguments.split(' ').collect::<Vec<_>>()).unwrap()
    }

    fn commit(&self) {
        self.git("add -A");
        self.git("commit -q --allow-empty -m change");
    }

    fn clone_with(&self, options: &[&str]) -> Folder {
        let clone = Folder::plain(&[]);
        clone.try_git(&[&["clone", "-q"], options, &[&format!("file://{}", self.root), "."]].concat()).unwrap();
        clone
    }

    fn settings(&self) -> Settings {
        Settings::new(self.root.clone(), self.root.with_file_name("cache"))
    }

    fn settings_with(&self, change: impl FnOnce(&mut Settings)) -> Settings {
        let mut settings = self.settings();
        change(&mut settings);
        settings
    }

    fn scope(&self) -> Scope {
        resolve(&self.settings()).unwrap()
    }

    fn since(&self, base: &str) -> anyhow::Result<Scope> {
        resolve(&self.settings_with(|settings| settings.selection.base = Some(base.to_owned())))
    }

    fn named(&self, files: &[&str]) -> anyhow::Result<Scope> {
        resolve(&self.settings_with(|settings| settings.selection.files = files.iter().map(Into::into).collect()))
    }

    fn whole(&self) -> Scope {
        resolve(&self.settings_with(|settings| settings.selection.full_repo = true)).unwrap()
    }
}

/// Each file as `path` if it is whole, or else as `path{lines}`.
fn listed(scope: &Scope) -> Vec<String> {
    let entry = |file: &ChangedFile| match &file.lines {
        Lines::All => file.path.to_string(),
        Lines::Only(lines) => format!("{}{lines:?}", file.path),
    };
    scope.files.iter().map(entry).collect()
}

#[track_caller]
fn message<T: std::fmt::Debug>(result: anyhow::Result<T>) -> String {
    format!("{:#}", result.unwrap_err())
}

#[track_caller]
fn assert_notice(scope: &Scope, words: &str) {
    assert!(scope.notices.iter().any(|notice| notice.contains(words)), "{:?} lacks {words:?}", scope.notices);
}
