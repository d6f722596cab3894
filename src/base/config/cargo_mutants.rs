//! Reads the excludes, features and timeout of cargo-mutants' `.cargo/mutants.toml` as our own keys.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toml::Spanned;

use super::files::{self, Entry, File, Table};

const PATH: &str = ".cargo/mutants.toml";

/// The file's other keys are for cargo-mutants alone.
#[derive(Deserialize)]
struct MutantsToml {
    exclude_globs: Option<Spanned<Vec<String>>>,
    exclude_re: Option<Spanned<Vec<String>>>,
    features: Option<Spanned<Vec<String>>>,
    all_features: Option<Spanned<bool>>,
    no_default_features: Option<Spanned<bool>>,
    minimum_test_timeout: Option<Spanned<f64>>,
    additional_cargo_args: Option<Spanned<Vec<String>>>,
}

/// The tables of the files in `folders`, strongest first.
pub(super) fn tables(root: &Utf8Path, folders: &[Utf8PathBuf]) -> Result<Vec<Table>> {
    files::tables_in(root, folders, PATH, |file| Ok(vec![table(&file)?]))
}

fn table(file: &File) -> Result<Table> {
    fn entry<T: Serialize>(file: &File, key: &str, value: Option<Spanned<T>>) -> Option<Entry> {
        value.map(|value| Entry {
            key: key.to_owned(),
            place: file.place(value.span().start),
            value: json!(value.get_ref()),
        })
    }
    let mut config: MutantsToml = file.toml()?;
    // From the root to the folder that the file's globs start at.
    let prefix = file.name.strip_suffix(PATH).unwrap_or_default();
    for glob in config.exclude_globs.iter_mut().flat_map(Spanned::get_mut) {
        // There, a glob without a slash matches a name in any folder.
        *glob = format!("{}{}{glob}", globset::escape(prefix), if glob.contains('/') { "" } else { "**/" });
    }
    // Before cargo-mutants had keys for features, people passed Cargo's flags.
    if let Some(arguments) = &config.additional_cargo_args {
        let (span, words) = (arguments.span(), arguments.get_ref());
        let flag = |name: &str| words.iter().any(|word| word == name).then(|| Spanned::new(span.clone(), true));
        config.all_features = flag("--all-features").or(config.all_features);
        config.no_default_features = flag("--no-default-features").or(config.no_default_features);
        let apart = words.windows(2).filter(|pair| pair[0] == "--features" || pair[0] == "-F").map(|pair| &*pair[1]);
        for list in apart.chain(words.iter().filter_map(|word| word.strip_prefix("--features="))) {
            config.features.get_or_insert(Spanned::new(span.clone(), Vec::new())).get_mut().push(list.to_owned());
        }
    }
    let entries = [
        entry(file, "exclude", config.exclude_globs),
        entry(file, "exclude_re", config.exclude_re),
        entry(file, "features", config.features),
        entry(file, "all_features", config.all_features),
        entry(file, "no_default_features", config.no_default_features),
        // There, 0 means no minimum.
        entry(file, "timeout", config.minimum_test_timeout.filter(|seconds| *seconds.get_ref() != 0.0)),
    ];
    Ok(entries.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::super::{Given, Resolved, resolve};
    use super::*;

    fn resolved(mutants_toml: &str, own: &str) -> Result<Resolved> {
        let folder = tempfile::tempdir()?;
        let root = Utf8PathBuf::try_from(folder.path().to_owned())?;
        std::fs::create_dir_all(root.join("api/.cargo"))?;
        std::fs::write(root.join("api/Cargo.toml"), "")?;
        std::fs::write(root.join("api").join(PATH), mutants_toml)?;
        std::fs::write(root.join(".deployproof.json"), own)?;
        resolve(root.clone(), root, Given { cache_dir: Some("cache".into()), ..Given::default() })
    }

    #[test]
    fn its_settings_count_where_ours_are_silent_and_hide_nothing_from_the_scanners() {
        let theirs = "\u{feff}exclude_globs = ['gen.rs', 'src/*.rs']\r\nexclude_re = ['impl Debug']\r\nfeatures = ['a']\r\n\
            minimum_test_timeout = 45\r\nadditional_cargo_args = ['--no-default-features', '--features', 'b,c']\r\ncap_lints = true";
        let Resolved { settings, origins, warnings } = resolved(theirs, "{}").unwrap();
        assert_eq!(settings.selection.exclude_from_mutation, ["api/**/gen.rs", "api/src/*.rs"]);
        assert_eq!(settings.selection.exclude_re, ["impl Debug"]);
        assert_eq!(
            settings.cargo.feature_arguments(),
            ["--features=a", "--features=b", "--features=c", "--no-default-features"]
        );
        assert_eq!((settings.run.timeout.as_secs(), &*origins["timeout"]), (45, "api/.cargo/mutants.toml:4"));
        assert!(settings.selection.exclude.is_empty() && warnings.is_empty());

        let settings = resolved(theirs, r#"{"exclude": ["x"], "timeout": 3}"#).unwrap().settings;
        assert_eq!((settings.selection.all_excludes(), settings.run.timeout.as_secs()), (vec!["x".to_owned()], 3));
        assert_eq!(settings.selection.exclude, ["x"]);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, expected) in [
            ("\nexclude_re = ['(']", "expected a regular expression: unclosed group"),
            ("\nfeatures = 3", "invalid type"),
        ] {
            let error = resolved(text, "{}").err().unwrap().to_string();
            assert!(error.starts_with("api/.cargo/mutants.toml:2: ") && error.contains(expected), "{error}");
        }
    }
}
