//! A throwaway project, and what a run on it printed.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_deployproof");

pub struct Fixture {
    /// Holds the project, its cache, and anything a test wants beside them.
    pub outside: TempDir,
    pub root: PathBuf,
}

pub fn manifest(name: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n")
}

impl Fixture {
    /// An empty folder, without git.
    pub fn folder(name: &str) -> Fixture {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(&root).unwrap();
        Fixture { outside, root }
    }

    /// A git repository on `main` with these files, not yet committed.
    pub fn repository(files: &[(&str, &str)]) -> Fixture {
        let fixture = Fixture::folder("project");
        fixture.git(&["init", "-q", "-b", "main"]);
        fixture.git(&["config", "user.name", "Author"]);
        fixture.git(&["config", "user.email", "author@example.invalid"]);
        fixture.write(".gitignore", "/target\n");
        for (path, text) in files {
            fixture.write(path, text);
        }
        fixture
    }

    /// A repository with the package `demo`, whose `src/lib.rs` is `source`; not yet committed.
    pub fn library(source: &str) -> Fixture {
        Fixture::repository(&[("Cargo.toml", &manifest("demo")), ("src/lib.rs", source)])
    }

    /// A repository with a copy of `fixtures/<name>`; not yet committed.
    pub fn copy(name: &str) -> Fixture {
        let fixture = Fixture::repository(&[]);
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name);
        for entry in walkdir::WalkDir::new(&source).into_iter().filter_entry(|entry| entry.file_name() != "target") {
            let entry = entry.unwrap();
            if entry.file_type().is_file() {
                let relative = entry.path().strip_prefix(&source).unwrap();
                fixture.write(relative.to_str().unwrap(), fs::read(entry.path()).unwrap());
            }
        }
        fixture
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// A program to run in the project, apart from the settings of whoever runs the tests.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null());
        command.env("DEPLOYPROOF_CACHE_DIR", self.cache()).env("CARGO_NET_OFFLINE", "true").env("NO_COLOR", "1");
        command.env("GIT_CONFIG_GLOBAL", self.outside.path().join("gitconfig")).env("GIT_CONFIG_NOSYSTEM", "1");
        for name in [
            "GITHUB_ACTIONS",
            "GITHUB_STEP_SUMMARY",
            "CARGO_TARGET_DIR",
            "GIT_DIR",
            "GIT_INDEX_FILE",
            "PRE_COMMIT_REMOTE_NAME",
        ] {
            command.env_remove(name);
        }
        command
    }

    pub fn cache(&self) -> PathBuf {
        self.outside.path().join("cache")
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let run = Run::of(self.program("git").args(arguments));
        assert_eq!(run.code, 0, "git {arguments:?}: {run}");
        run.stdout.trim_end().to_owned()
    }

    pub fn commit(&self, message: &str) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
    }

    pub fn deployproof(&self, arguments: &[&str]) -> Run {
        Run::of(self.program(BINARY).args(arguments))
    }
}

pub struct Run {
    /// -1 if a signal ended the process.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        Run {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        assert_eq!(self.code, code, "{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self}"))
    }
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "exit {}\n--- stdout\n{}\n--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}
