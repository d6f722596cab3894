//! The keys of a config file. Their comments are the descriptions in the published schema.

use std::collections::BTreeSet;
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
        let Settings { selection, cargo, run, scans, heal, review, threshold, offline, .. } = settings.clone();
        let globs = |patterns: Vec<String>| Some(patterns.into_iter().map(Glob).collect());
        let default_command = || vec!["cargo".to_owned(), "test".to_owned()];
        Keys {
            threshold: Some(Percent(threshold)),
            timeout: Some(Seconds(run.timeout.as_secs_f64())),
            workers: i64::try_from(run.workers).ok(),
            memory_limit_mb: Some(Megabytes(run.memory_limit_mb)),
            fail_on: Some(settings.fail_on.clone()),
            exclude: globs(selection.all_excludes()),
            disabled_filters: Some(selection.disabled_filters),
            exclude_re: Some(selection.exclude_re.into_iter().map(NamePattern).collect()),
            operators: Some(selection.operators),
            languages: Some(settings.languages.clone()),
            python: settings.python.interpreter.clone(),
            features: Some(cargo.features),
            all_features: Some(cargo.all_features),
            no_default_features: Some(cargo.no_default_features),
            auto_features: Some(run.auto_features),
            writable: Some(run.writable),
            tests: Some(run.tests),
            test_command: Some(TestCommand(if run.test_command.is_empty() {
                default_command()
            } else {
                run.test_command
            })),
            offline: Some(offline),
            secrets_scanning: Some(scans.secrets),
            symlink_scanning: Some(scans.symlinks),
            dependency_scanning: Some(scans.dependencies),
            sast_scanning: Some(scans.sast),
            history_secrets_scanning: Some(scans.history_secrets),
            cve_scanning: Some(scans.advisories),
            mock_scanning: Some(scans.mocks),
            control_flow_scanning: Some(scans.control_flow),
            strict_mocks: Some(scans.strict_mocks),
            strict_error_handling: Some(scans.strict_error_handling),
            strict_scans: Some(scans.strict),
            lookup_timeout: Some(Seconds(scans.lookup_timeout.as_secs_f64())),
            history_depth: Some(scans.history_depth),
            advisory_db: scans.advisory_db,
            accepted_findings: Some(scans.accepted_findings),
            generate_tests: heal.write_to,
            interactive: Some(heal.interactive),
            heal_budget: Some(Seconds(heal.budget.as_secs_f64())),
            requirements: globs(review.requirements),
            allow_self_review: Some(review.allow_self_review),
        }
    }

    pub(super) fn apply_to(self, settings: &mut Settings) {
        fn set<T>(setting: &mut T, value: Option<T>) {
            if let Some(value) = value {
                *setting = value;
            }
        }
        let patterns = |globs: Vec<Glob>| globs.into_iter().map(|glob| glob.0).collect();
        set(&mut settings.fail_on, self.fail_on.map(|rules| BTreeSet::from_iter(rules).into_iter().collect()));
        set(&mut settings.languages, self.languages);
        set(&mut settings.python.interpreter, self.python.map(|it| Some(program(&settings.root, it))));
        let Settings { root, selection, cargo, run, scans, heal, review, threshold, offline, .. } = settings;
        set(threshold, self.threshold.map(|percent| percent.0));
        set(offline, self.offline);
        set(&mut selection.exclude, self.exclude.map(patterns));
        set(&mut selection.disabled_filters, self.disabled_filters);
        set(&mut selection.exclude_re, self.exclude_re.map(|patterns| patterns.into_iter().map(|it| it.0).collect()));
        set(&mut selection.operators, self.operators);
        set(&mut cargo.features, self.features.as_deref().map(feature_names));
        set(&mut cargo.all_features, self.all_features);
        set(&mut cargo.no_default_features, self.no_default_features);
        set(&mut run.timeout, self.timeout.map(|seconds| Duration::from_secs_f64(seconds.0)));
        set(&mut run.workers, self.workers.map(|count| usize::try_from(count).unwrap_or(1).max(1)));
        set(&mut run.memory_limit_mb, self.memory_limit_mb.map(|megabytes| megabytes.0));
        set(&mut run.auto_features, self.auto_features);
        set(&mut run.writable, self.writable.map(|folders| folders.iter().map(|it| absolute(root, it)).collect()));
        set(&mut run.tests, self.tests);
        set(&mut run.test_command, self.test_command.map(|command| command.0));
        set(&mut scans.secrets, self.secrets_scanning);
        set(&mut scans.symlinks, self.symlink_scanning);
        set(&mut scans.dependencies, self.dependency_scanning);
        set(&mut scans.sast, self.sast_scanning);
        set(&mut scans.history_secrets, self.history_secrets_scanning);
        set(&mut scans.advisories, self.cve_scanning);
        set(&mut scans.mocks, self.mock_scanning);
        set(&mut scans.control_flow, self.control_flow_scanning);
        set(&mut scans.strict_mocks, self.strict_mocks);
        set(&mut scans.strict_error_handling, self.strict_error_handling);
        set(&mut scans.strict, self.strict_scans);
        set(&mut scans.lookup_timeout, self.lookup_timeout.map(|seconds| Duration::from_secs_f64(seconds.0)));
        set(&mut scans.history_depth, self.history_depth);
        set(&mut scans.advisory_db, self.advisory_db.map(|folder| Some(root.join(folder))));
        set(&mut scans.accepted_findings, self.accepted_findings);
        set(&mut heal.write_to, self.generate_tests.map(Some));
        set(&mut heal.interactive, self.interactive);
        set(&mut heal.budget, self.heal_budget.map(|seconds| Duration::from_secs_f64(seconds.0)));
        set(&mut review.requirements, self.requirements.map(patterns));
        set(&mut review.allow_self_review, self.allow_self_review);
    }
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
    names.map(str::to_owned).collect::<BTreeSet<String>>().into_iter().collect()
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
