//! The compiler that the user's own `cargo test` would get.

use std::process::Command;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::system::process::output_of;

#[derive(Clone, Debug)]
pub struct Toolchain {
    /// All that `rustc -vV` prints.
    pub version: String,
    pub host: String,
    /// That of the toolchain that `cargo` comes from, which a configured compiler need not belong to.
    pub sysroot: Utf8PathBuf,
}

impl Toolchain {
    /// Asked in the user's `folder`, because rustup can tie a toolchain to a path that the sandbox does not have.
    /// `rustc` is the compiler that Cargo is configured to use, if any.
    pub fn of(folder: &Utf8Path, rustc: Option<&str>) -> Result<Toolchain> {
        let ask = |program: &str, argument: &str| -> Result<String> {
            let output = output_of(Command::new(program).arg(argument).current_dir(folder));
            Ok(String::from_utf8_lossy(&output.context("cannot run rustc")?).trim().to_owned())
        };
        let (version, sysroot) =
            rayon::join(|| ask(rustc.unwrap_or("rustc"), "-vV"), || ask("rustc", "--print=sysroot"));
        let version = version?;
        let host = version.lines().find_map(|line| line.strip_prefix("host: ")).context("rustc names no host")?;
        Ok(Toolchain { host: host.to_owned(), sysroot: sysroot.unwrap_or_default().into(), version })
    }

    /// Its name, if rustup manages it.
    pub fn rustup_name(&self) -> Option<&str> {
        self.sysroot.file_name().filter(|_| self.sysroot.parent().is_some_and(|parent| parent.ends_with("toolchains")))
    }

    fn minor_version(&self) -> Option<u32> {
        self.version.split('.').nth(1)?.parse().ok()
    }

    /// Whether rustdoc can be told to build the doctests of any edition as one program.
    pub fn can_merge_doctests(&self) -> bool {
        self.minor_version() >= Some(95)
    }

    /// A fork server needs glibc, and a standard library that ends a program's arguments at a null one.
    pub fn can_fork_tests(&self) -> bool {
        self.host.ends_with("-linux-gnu") && self.minor_version() >= Some(70)
    }

    /// What makes rustdoc start doctests through a runner, where Cargo is too old to pass its own runner on.
    pub fn doctest_runner_flag(&self) -> Option<&'static str> {
        match self.minor_version()? {
            ..88 => Some("--runtool"),
            88 => Some("--test-runtool"),
            _ => None,
        }
    }
}

#[test]
fn only_older_toolchains_need_a_flag_for_their_doctests() {
    for (release, flag) in
        [("1.63.0", Some("--runtool")), ("1.88.0-nightly", Some("--test-runtool")), ("1.100.1", None)]
    {
        let toolchain = Toolchain { version: format!("rustc {release} (0)"), host: String::new(), sysroot: "".into() };
        assert_eq!(toolchain.doctest_runner_flag(), flag);
    }
}
