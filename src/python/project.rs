//! Which Python files belong together, and which of them are mutated.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use rayon::prelude::*;

use super::syntax;
use crate::base::paths;
use crate::system::sandbox::Sandbox;

/// A folder with one of these is where its owner would start pytest.
const PROJECT_FILES: [&str; 5] = ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"];
const TEST_FOLDERS: [&str; 3] = ["tests", "test", "testing"];
const SIDE_FILES: [&str; 3] = ["setup.py", "conf.py", "noxfile.py"];
/// Unless they lie in a package, where such a name means real code.
const SIDE_FOLDERS: [&str; 9] =
    ["demos", "examples", "benchmarks", "docs", "doc", "build", "dist", "fixtures", ".github"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Product,
    Test,
    /// Examples, scripts and the like, which are mutated only on request.
    Side,
}

pub struct Source {
    /// Empty if the file cannot be read.
    pub text: String,
    pub unreadable: Option<String>,
    pub role: Role,
    /// The folder, from the root, that its import path starts from.
    pub import_root: Utf8PathBuf,
    /// Such as `shop.cart`.
    pub module: String,
}

/// The files that one run of pytest is about.
pub struct Project {
    /// From the root, as are the keys of `sources`.
    pub folder: Utf8PathBuf,
    pub sources: BTreeMap<Utf8PathBuf, Source>,
}

pub fn is_python(path: &Utf8Path) -> bool {
    path.extension() == Some("py")
}

/// `path` is from the root.
pub fn is_test_file(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.starts_with("test_")
        || name.ends_with("_test.py")
        || ["conftest.py", "tests.py"].contains(&name)
        || path.iter().any(|part| TEST_FOLDERS.contains(&part))
}

/// The project's folder for a file: that around `start` if it holds the file, else the outermost, else the root.
pub fn folder_of(root: &Utf8Path, start: &Utf8Path, file: &Utf8Path) -> Utf8PathBuf {
    let is_project = |folder: &&Utf8Path| PROJECT_FILES.iter().any(|name| root.join(folder).join(name).is_file());
    let around_start = start.ancestors().find(is_project).filter(|folder| file.starts_with(folder));
    around_start.or_else(|| file.ancestors().skip(1).filter(is_project).last()).unwrap_or("".into()).to_owned()
}

impl Project {
    /// Those of `files` that lie in `folder`, read from `tree`.
    pub fn read(tree: &Utf8Path, folder: Utf8PathBuf, files: &BTreeSet<Utf8PathBuf>) -> Project {
        let environments: Vec<&Utf8Path> =
            files.iter().filter(|file| file.ends_with("pyvenv.cfg")).filter_map(|file| file.parent()).collect();
        let is_own = |file: &&Utf8PathBuf| {
            is_python(file)
                && file.starts_with(&folder)
                && !environments.iter().any(|environment| file.starts_with(environment))
                && !file.iter().any(|part| part == "node_modules" || part == "site-packages")
                && tree.join(file).symlink_metadata().is_ok_and(|it| it.is_file())
        };
        let names: BTreeSet<&str> = files.iter().filter_map(|file| file.file_name()).collect();
        let read = |file: &Utf8PathBuf| {
            let text = syntax::read(&tree.join(file));
            let is_package = |folder: &&Utf8Path| files.contains(&folder.join("__init__.py"));
            let top = file.ancestors().skip(1).take_while(is_package).last().unwrap_or(file);
            let import_root = top.parent().unwrap_or(top).to_owned();
            let inside = file.strip_prefix(&import_root).unwrap_or(file).with_extension("");
            let module = inside.iter().filter(|part| *part != "__init__").join(".");
            let role = role(file, &import_root, &names);
            let source =
                Source { unreadable: text.clone().err(), text: text.unwrap_or_default(), role, import_root, module };
            (file.clone(), source)
        };
        Project { sources: files.par_iter().filter(is_own).map(read).collect(), folder }
    }

    /// The project in `folder`, as the sandbox holds it.
    pub fn in_sandbox(sandbox: &Sandbox, folder: &Utf8Path) -> Result<Project> {
        sandbox.sync()?;
        let files = sandbox.digests().filter_map(|(path, _)| paths::with_slashes(path)).collect();
        Ok(Project::read(&sandbox.tree(), folder.to_owned(), &files))
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = (&Utf8Path, &Source)> {
        self.sources.iter().filter(move |(_, it)| it.role == role).map(|(path, source)| (path.as_path(), source))
    }
}

/// `names` are those of all the files in the repository.
fn role(file: &Utf8Path, import_root: &Utf8Path, names: &BTreeSet<&str>) -> Role {
    let name = file.file_name().unwrap_or_default();
    let is_in_package = file.parent() != Some(import_root);
    let top = file.iter().take(import_root.iter().count() + 1);
    let is_script = import_root.iter().any(|part| part == "scripts") || !is_in_package && name.ends_with("_config.py");
    if is_test_file(file) {
        Role::Test
    } else if top.into_iter().any(|part| SIDE_FOLDERS.contains(&part))
        || !is_in_package && SIDE_FILES.contains(&name)
        || is_script && !names.contains(format!("test_{name}").as_str())
    {
        Role::Side
    } else {
        Role::Product
    }
}

#[test]
fn a_folders_name_counts_only_outside_packages() {
    let cases = [
        ("src/shop/cart.py", "src", Role::Product),
        ("src/shop/build/conf.py", "src", Role::Product),
        ("shop/testing.py", "", Role::Product),
        ("shop/tests/helpers.py", "", Role::Test),
        ("cart_test.py", "", Role::Test),
        ("docs/conf.py", "docs", Role::Side),
        ("examples/app/main.py", "examples", Role::Side),
        ("scripts/release.py", "scripts", Role::Side),
        ("scripts/tested.py", "scripts", Role::Product),
    ];
    for (file, import_root, expected) in cases {
        assert_eq!(role(file.into(), import_root.into(), &["test_tested.py"].into()), expected, "{file}");
    }
}
