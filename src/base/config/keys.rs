//! The keys of a config file. Their comments are the descriptions in the published schema.

use std::collections::BTreeSet;
use std::convert::identity;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::settings::{LanguageName, Settings};
use super::values::{Glob, Megabytes, NamePattern, Percent, Seconds, TestCommand};
use crate::base::model::{FailOn, Noise, Operator};

/// Settings for deployproof: `.deployproof.json`, or a table in `Cargo.toml` or `pyproject.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "deployproof configuration")]
pub struct Keys {
    /// The lowest passing mutation score, in percent.
    pub threshold: Option<Percent>,
    /// What fails the gate whatever the score.
    pub fail_on: Option<Vec<FailOn>>,
    /// The least time, in seconds, that a mutant's tests are given.
    pub timeout: Option<Seconds>,
    /// How many mutants to test at once. Below 1 means 1.
    pub workers: Option<i64>,
    /// The memory that one test may use, in megabytes.
    pub memory_limit_mb: Option<Megabytes>,
    /// Globs, from the repository root, of files that are neither mutated nor scanned.
    pub exclude: Option<Vec<Glob>>,
    /// Regular expressions for mutants to leave out, by their names as cargo-mutants spells them.
    pub exclude_re: Option<Vec<NamePattern>>,
    /// Filters for noise to turn off, so that their mutants are judged.
    pub disabled_filters: Option<Vec<Noise>>,
    /// The operator families to use. Empty means all.
    pub operators: Option<Vec<Operator>>,
    /// The languages to mutate and scan. Empty means Rust, or Python where there is no `Cargo.toml`.
    pub languages: Option<Vec<LanguageName>>,
    /// The Python interpreter of the project's environment: a path from the repository root, or a command's name.
    #[schemars(with = "Option<String>")]
    pub python: Option<Utf8PathBuf>,
    /// Cargo features to turn on.
    pub features: Option<Vec<String>>,
    /// Turn on every Cargo feature.
    pub all_features: Option<bool>,
    /// Turn off Cargo's default features.
    pub no_default_features: Option<bool>,
    /// Judge changed code that lies behind a feature in a second build, if no features are chosen.
    pub auto_features: Option<bool>,
    /// Folders outside the sandbox that tests, and so mutants, may write to: absolute, from the repository root, or
    /// starting with `~`.
    #[schemars(with = "Option<Vec<String>>")]
    pub writable: Option<Vec<Utf8PathBuf>>,
    /// Test files, folders, test targets or name filters to run. Empty means all.
    pub tests: Option<Vec<String>>,
    /// The command that literal edits are tested with.
    pub test_command: Option<TestCommand>,
    /// Make no network request.
    pub offline: Option<bool>,
    /// Look for secrets in the files in scope.
    pub secrets_scanning: Option<bool>,
    /// Look for symbolic links that lead out of the repository.
    pub symlink_scanning: Option<bool>,
    /// Look up new dependencies in the registry.
    pub dependency_scanning: Option<bool>,
    /// Look for unsafe patterns in Rust code.
    pub sast_scanning: Option<bool>,
    /// Look for secrets in git's history.
    pub history_secrets_scanning: Option<bool>,
    /// Look up advisories for locked dependencies.
    pub cve_scanning: Option<bool>,
    /// Look for new mocks.
    pub mock_scanning: Option<bool>,
    /// Look for swallowed errors and unreachable code.
    pub control_flow_scanning: Option<bool>,
    /// Fail on new mocks.
    pub strict_mocks: Option<bool>,
    /// Fail on swallowed errors and unreachable code.
    pub strict_error_handling: Option<bool>,
    /// Fail when a scanner that is switched on could not check everything.
    pub strict_scans: Option<bool>,
    /// How long, in seconds, the crates.io index and OSV may each take to answer.
    pub lookup_timeout: Option<Seconds>,
    /// How many commits to search for secrets.
    pub history_depth: Option<usize>,
    /// A local copy of the RustSec database, from the repository root, to read in place of OSV.
    #[schemars(with = "Option<String>")]
    pub advisory_db: Option<Utf8PathBuf>,
    /// Fingerprints of findings that the project accepts.
    pub accepted_findings: Option<Vec<String>>,
    /// The file, from the repository root, that tests for survivors are appended to on every check.
    #[schemars(with = "Option<String>")]
    pub generate_tests: Option<Utf8PathBuf>,
    /// Ask about each test for a survivor before appending it.
    pub interactive: Option<bool>,
    /// How long, in seconds, to search for tests for survivors.
    pub heal_budget: Option<Seconds>,
    /// Globs, from the repository root, of the Markdown files that hold requirements.
    pub requirements: Option<Vec<Glob>>,
    /// Let an author's own probe count as evidence, for a project of one.
    pub allow_self_review: Option<bool>,
}

impl Keys {
    /// Every key, with null for those that are not set.
    pub fn by_name(&self) -> Map<String, Value> {
        serde_json::to_value(self).and_then(serde_json::from_value).expect("keys are a JSON object")
    }

    /// The values in force.
    pub fn of(settings: &Settings) -> Keys {
        let mut settings = settings.clone();
        settings.selection.exclude = settings.selection.all_excludes();
        Keys::default().apply_to(&mut settings)
    }

    /// Gives the settings the keys that are set, and returns the values then in force. One table serves both
    /// directions, so a key is always shown from the setting that it changes.
    pub(super) fn apply_to(mut self, settings: &mut Settings) -> Keys {
        let Settings { root, selection, cargo, python, run, scans, heal, review, .. } = settings;
        let patterns = |globs: Vec<Glob>| globs.into_iter().map(|glob| glob.0).collect();
        let globs = |patterns: Vec<String>| Some(patterns.into_iter().map(Glob).collect());
        let expressions = |names: Vec<NamePattern>| names.into_iter().map(|name| name.0).collect();
        let names = |expressions: Vec<String>| Some(expressions.into_iter().map(NamePattern).collect());
        let folders = |typed: Vec<Utf8PathBuf>| typed.iter().map(|folder| absolute(root, folder)).collect();
        let seconds = |time: Duration| Some(Seconds(time.as_secs_f64()));
        let at_least_one = |count| usize::try_from(count).unwrap_or(1).max(1);

        convert(&mut self.threshold, &mut settings.threshold, |it| it.0, |it| Some(Percent(it)));
        convert(&mut self.fail_on, &mut settings.fail_on, sorted_once, Some);
        link(&mut self.languages, &mut settings.languages);
        link(&mut self.offline, &mut settings.offline);
        convert(&mut self.python, &mut python.interpreter, |typed| Some(program(root, typed)), identity);
        convert(&mut self.exclude, &mut selection.exclude, patterns, globs);
        convert(&mut self.exclude_re, &mut selection.exclude_re, expressions, names);
        link(&mut self.disabled_filters, &mut selection.disabled_filters);
        link(&mut self.operators, &mut selection.operators);
        convert(&mut self.features, &mut cargo.features, |lists| feature_names(&lists), Some);
        link(&mut self.all_features, &mut cargo.all_features);
        link(&mut self.no_default_features, &mut cargo.no_default_features);
        convert(&mut self.timeout, &mut run.timeout, Seconds::duration, seconds);
        convert(&mut self.workers, &mut run.workers, at_least_one, |count| i64::try_from(count).ok());
        convert(&mut self.memory_limit_mb, &mut run.memory_limit_mb, |it| it.0, |it| Some(Megabytes(it)));
        link(&mut self.auto_features, &mut run.auto_features);
        convert(&mut self.writable, &mut run.writable, folders, Some);
        link(&mut self.tests, &mut run.tests);
        convert(&mut self.test_command, &mut run.test_command, |command| command.0, command_in_force);
        link(&mut self.secrets_scanning, &mut scans.secrets);
        link(&mut self.symlink_scanning, &mut scans.symlinks);
        link(&mut self.dependency_scanning, &mut scans.dependencies);
        link(&mut self.sast_scanning, &mut scans.sast);
        link(&mut self.history_secrets_scanning, &mut scans.history_secrets);
        link(&mut self.cve_scanning, &mut scans.advisories);
        link(&mut self.mock_scanning, &mut scans.mocks);
        link(&mut self.control_flow_scanning, &mut scans.control_flow);
        link(&mut self.strict_mocks, &mut scans.strict_mocks);
        link(&mut self.strict_error_handling, &mut scans.strict_error_handling);
        link(&mut self.strict_scans, &mut scans.strict);
        convert(&mut self.lookup_timeout, &mut scans.lookup_timeout, Seconds::duration, seconds);
        link(&mut self.history_depth, &mut scans.history_depth);
        convert(&mut self.advisory_db, &mut scans.advisory_db, |folder| Some(root.join(folder)), identity);
        link(&mut self.accepted_findings, &mut scans.accepted_findings);
        convert(&mut self.generate_tests, &mut heal.write_to, Some, identity);
        link(&mut self.interactive, &mut heal.interactive);
        convert(&mut self.heal_budget, &mut heal.budget, Seconds::duration, seconds);
        convert(&mut self.requirements, &mut review.requirements, patterns, globs);
        link(&mut self.allow_self_review, &mut review.allow_self_review);
        self
    }
}

/// A key that is set changes its setting. Either way, the key then shows the setting.
fn convert<K, S: Clone>(key: &mut Option<K>, setting: &mut S, read: impl Fn(K) -> S, show: impl Fn(S) -> Option<K>) {
    if let Some(value) = key.take() {
        *setting = read(value);
    }
    *key = show(setting.clone());
}

/// The same for a key that has its setting's type.
fn link<T: Clone>(key: &mut Option<T>, setting: &mut T) {
    convert(key, setting, identity, Some);
}

fn command_in_force(words: Vec<String>) -> Option<TestCommand> {
    Some(TestCommand(if words.is_empty() { vec!["cargo".to_owned(), "test".to_owned()] } else { words }))
}

fn sorted_once<T: Ord>(values: Vec<T>) -> Vec<T> {
    BTreeSet::from_iter(values).into_iter().collect()
}

/// A bare name is left for `PATH`.
pub(super) fn program(folder: &Utf8Path, typed: Utf8PathBuf) -> Utf8PathBuf {
    if typed.components().count() > 1 { absolute(folder, &typed) } else { typed }
}

fn absolute(root: &Utf8Path, folder: &Utf8Path) -> Utf8PathBuf {
    let in_home = || Some(Utf8PathBuf::try_from(dirs::home_dir()?).ok()?.join(folder.strip_prefix("~").ok()?));
    in_home().unwrap_or_else(|| root.join(folder))
}

/// Sorted and once each, so that two ways to write one set of features count as the same analyzer.
fn feature_names(lists: &[String]) -> Vec<String> {
    let names = lists.iter().flat_map(|list| list.split([',', ' '])).filter(|name| !name.is_empty());
    sorted_once(names.map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn applied(key: &str, value: &Value) -> Map<String, Value> {
        let mut settings = Settings::new("/root".into(), "/cache".into());
        serde_json::from_value::<Keys>(json!({ key: value })).unwrap().apply_to(&mut settings);
        Keys::of(&settings).by_name()
    }

    #[test]
    fn every_key_changes_its_own_setting_and_no_other() {
        let defaults = applied("threshold", &Value::Null);
        for (key, default) in &defaults {
            let value = match default {
                Value::Bool(on) => json!(!on),
                Value::Number(number) if number.is_f64() => json!(33.5),
                Value::Number(_) => json!(33),
                Value::Array(_) if key == "writable" => json!(["/elsewhere"]),
                Value::Array(_) if key == "disabled_filters" => json!(["waiting"]),
                Value::Array(_) if key == "fail_on" => json!(["gap"]),
                Value::Array(_) if key == "languages" => json!(["python"]),
                Value::Array(_) => json!(["range"]),
                _ => json!("/elsewhere"),
            };
            let mut expected = defaults.clone();
            expected[key] = value.clone();
            assert_eq!(applied(key, &value), expected, "{key}");
        }
    }

    #[test]
    fn values_are_put_in_one_form() {
        assert_eq!(applied("workers", &json!(0))["workers"], 1);
        assert_eq!(applied("workers", &json!(-3))["workers"], 1);
        assert_eq!(
            applied("writable", &json!(["a", "~/b"]))["writable"],
            json!(["/root/a", dirs::home_dir().unwrap().join("b")])
        );
        assert_eq!(applied("features", &json!(["b, a", "c a"]))["features"], json!(["a", "b", "c"]));
    }
}
