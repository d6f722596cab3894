//! Which changes to tests count as a possible loss, and which only add.

use super::*;

const LIBRARY: &str = r#"/// ```
/// # use demo::double;
/// assert_eq!(double(1), 2);
/// ```
pub fn double(value: u32) -> u32 { value * 2 }

#[cfg(test)]
mod tests {
    use super::*;
    const LIMIT: u32 = 9;

    #[test]
    fn doubles() {
        let four = double(2);
        assert_eq!(four, 4);
    }

    fn check(value: u32) {
        for step in 0..LIMIT {
            assert!(double(value + step) > value);
        }
    }

    #[test]
    #[should_panic]
    fn overflows() {
        double(u32::MAX);
    }
}
"#;

const SUITE: &str = r#"#[test]
fn parses() -> Result<(), String> {
    let sign = match read("tests/data/one.txt") { 0 => "zero", _ => "other" };
    assert_eq!(Some(sign).map(|text| text.len()), Some(4));
    Ok(())
}
#[test]
#[ignore]
fn slow() {}
cases! { one: (1, 2), two: (2, 4) }
#[rstest]
#[case(1)]
fn each(#[case] value: u32) { assert!(value > 0) }
"#;

pub(super) fn package() -> Folder {
    Folder::repository(&[("Cargo.toml", MANIFEST), ("src/lib.rs", LIBRARY), ("tests/suite.rs", SUITE)])
}

/// Each change as its path, then its line ranges, `whole` and `doctests`.
pub(super) fn found(folder: &Folder) -> Vec<String> {
    let scope = folder.since("HEAD").unwrap();
    let project = projects(&folder.settings(), &scope).unwrap().remove(0);
    found_in(folder, &scope, &project)
}

fn found_in(folder: &Folder, scope: &Scope, project: &Project) -> Vec<String> {
    let describe = |change: &ChangedTests| {
        let lines: String = change.lines.iter().map(|lines| format!(" {}-{}", lines.start(), lines.end())).collect();
        let whole = if change.whole_file { " whole" } else { "" };
        format!("{}{lines}{whole}{}", change.path, if change.doctests.is_empty() { "" } else { " doctests" })
    };
    changed_tests(&folder.settings(), scope, project).unwrap().iter().map(describe).collect()
}

/// Makes each edit of `path` alone. What it gives, after the path, must be as the row says.
pub(super) fn check(path: &str, original: &str, rows: &[(&str, &str, &str)]) {
    let folder = package();
    folder.write(path, original);
    folder.commit();
    folder.write(path, format!("{original}// Puts the file in scope.\n"));
    let scope = folder.scope();
    let project = projects(&folder.settings(), &scope).unwrap().remove(0);
    for (old, new, expected) in rows {
        folder.write(path, original);
        folder.replace(path, old, new);
        let given = found_in(&folder, &scope, &project).join(", ");
        assert_eq!(given.trim_start_matches(path).trim(), *expected, "{old:?} became {new:?}");
    }
}

#[test]
fn weaker_unit_tests_are_found_by_their_old_lines() {
    let assertion = "assert_eq!(four, 4);";
    let rows = [
        (assertion, "", "12-16"),
        (assertion, "assert!(four > 0);", "12-16"),
        (assertion, "return;\nassert_eq!(four, 4);", "12-16"),
        (assertion, "assert!(if true { return } else { true });\nassert_eq!(four, 4);", "12-16"),
        (assertion, "let four = 4;\nassert_eq!(four, 4);", "12-16"),
        (assertion, "assert_eq!(four, 4);\nfn double(_: u32) -> u32 { 4 }", "12-16"),
        ("fn doubles", "#[ignore = \"later\"]\nfn doubles", "12-16"),
        ("fn doubles", "#[cfg(windows)]\nfn doubles", "12-16"),
        ("fn doubles", "#[cfg_attr(unix, ignore)]\nfn doubles", "12-16"),
        ("#[test]\n    fn doubles", "fn doubles", "12-16"),
        ("> value", ">= value", "18-22"),
        ("double(u32::MAX);", "double(u32::MAX);\npanic!();", "24-28"),
        ("#[cfg(test)]", "#[cfg(all(test, any()))]", "12-16 18-22 24-28 whole"),
        ("= 9", "= 0", "whole"),
        ("mod tests {", "mod tests { fn (", "12-16 18-22 24-28 whole doctests"),
    ];
    check("src/lib.rs", LIBRARY, &rows);
}

#[test]
fn additions_layout_and_renames_give_nothing() {
    let assertion = "assert_eq!(four, 4);";
    let rows = [
        ("value * 2", "value + value", ""),
        ("use super::*;", "use super::*;\nuse std::mem;\nconst MORE: u8 = 1;\n#[test]\nfn added() {}", ""),
        (assertion, "assert_ne!(four, 0);\nassert_eq!(four, 4);", ""),
        (assertion, "assert_eq!(four, 4);\nlet six = double(3);\ncheck(six)", ""),
        (assertion, "// Twice two.\r\nassert_eq!(\r\n four,\r\n 4,\r\n)", ""),
        ("> value);", "> value);\nassert!(step < 99);", ""),
        ("fn doubles", "/// Words.\n#[allow(unused)]\nfn doubles_two", ""),
        ("mod tests", "mod checks", ""),
    ];
    check("src/lib.rs", LIBRARY, &rows);
}

#[test]
fn tables_cases_and_results_may_grow_and_not_shrink() {
    let rows = [
        ("0 => \"zero\", _ => \"other\"", "0 => { \"zero\" } _ => { \"other\" }", ""),
        ("Result<(), String>", "Result<\n(),\nString,\n>", ""),
        ("|text| text.len()", "|text| { text.len() }", ""),
        ("    Ok(())", "    read(\"more\")?;\n    Ok(())", ""),
        ("    assert_eq!", "    return Ok(());\n    assert_eq!", "1-6"),
        ("#[ignore]\n", "", ""),
        ("#[test]\n#[ignore]\nfn slow() {}\n", "", ""),
        ("two: (2, 4)", "zero: (0, 0), two: (2, 4),", ""),
        (", two: (2, 4)", "", "whole"),
        ("#[case(1)]", "#[case(1)]\n#[case(2)]", ""),
        ("#[case(1)]", "#[case(2)]", "11-13"),
        ("#[test]", "#![cfg(any())]\n#[test]", "1-6 11-13 whole"),
    ];
    check("tests/suite.rs", SUITE, &rows);
}

#[test]
fn a_doctest_counts_when_it_stops_running_or_changes() {
    let rows = [
        ("/// ```\n", "/// Doubles.\n///\n/// ```rust\n", ""),
        ("# use", "use", ""),
        ("2);\n", "2);\n/// assert_eq!(double(0), 0);\n", ""),
        ("/// ```\n", "/// ```no_run\n", "doctests"),
        ("/// ```\n", "/// ```text\n", "doctests"),
        ("assert_eq!(double(1), 2);", "double(1);", "doctests"),
    ];
    check("src/lib.rs", LIBRARY, &rows);
}

#[test]
fn a_doctest_in_an_included_page_counts_for_the_file_that_includes_it() {
    let folder = package();
    folder.write("README.md", "Words.\n\n```\nassert!(demo::double(1) == 2);\n```\n");
    folder.write("src/lib.rs", format!("#![doc = include_str!(\"../README.md\")]\n{LIBRARY}"));
    folder.commit();
    folder.replace("README.md", "Words", "Other words");
    assert!(found(&folder).is_empty());
    folder.replace("README.md", "== 2", "> 0");
    folder.replace("tests/suite.rs", "#[ignore]", "");
    assert_eq!(found(&folder), ["src/lib.rs doctests"]);
}

#[test]
fn a_manifest_can_unhook_tests() {
    let folder = package();
    let rows: [(&str, &[&str]); 7] = [
        ("description = \"Words\"", &[]),
        ("[[test]]\nname = \"suite\"", &[]),
        ("autotests = false", &["tests/suite.rs 1-6 11-13 whole"]),
        ("[[test]]\nname = \"suite\"\ntest = false", &["tests/suite.rs 1-6 11-13 whole"]),
        (
            "[features]\nx = []\n[[test]]\nname = \"suite\"\nrequired-features = [\"x\"]",
            &["tests/suite.rs 1-6 11-13 whole"],
        ),
        ("[lib]\ntest = false", &["src/lib.rs 12-16 18-22 24-28 whole"]),
        ("[lib]\ndoctest = false", &["src/lib.rs whole doctests"]),
    ];
    for (addition, expected) in rows {
        folder.write("Cargo.toml", format!("{MANIFEST}{addition}\n"));
        assert_eq!(found(&folder), expected, "{addition}");
    }
}

#[test]
fn a_file_may_move_and_may_not_go_or_lose_its_mod_line() {
    let folder = package();
    folder.rename("tests/suite.rs", "tests/all/moved.rs");
    folder.write("tests/all/main.rs", "mod moved;\n");
    assert!(found(&folder).is_empty());
    folder.commit();
    for declaration in ["", "#[cfg(windows)]\nmod moved;\n"] {
        folder.write("tests/all/main.rs", declaration);
        assert_eq!(found(&folder), ["tests/all/moved.rs 1-6 11-13 whole"]);
    }
    fs::remove_dir_all(folder.root.join("tests")).unwrap();
    assert_eq!(found(&folder), ["tests/all/moved.rs 1-6 11-13 whole"]);
}

#[test]
fn tests_may_move_to_another_file_and_of_two_alike_the_deleted_one_is_named() {
    let folder = package();
    let (product, tests) = LIBRARY.split_once("mod tests {").unwrap();
    folder.write("src/lib.rs", format!("{product}mod tests;\n"));
    folder.write("src/tests.rs", tests.trim_end().trim_end_matches('}'));
    assert!(found(&folder).is_empty());

    let twin = |name| format!("#[test] fn {name}() {{ assert!(run()) }}\n");
    folder.write("tests/twins.rs", twin("first") + &twin("second"));
    folder.commit();
    folder.write("tests/twins.rs", twin("second"));
    assert_eq!(found(&folder), ["tests/twins.rs 1-1"]);
}

#[test]
fn changed_data_counts_for_the_tests_that_name_it_or_its_folder() {
    let folder = package();
    folder.write("tests/all.rs", "#[test] fn all() { run(\"tests/data/*.txt\") }");
    for path in ["tests/data/one.txt", "tests/data/two.txt", "tests/spare/unread.txt"] {
        folder.write(path, path);
    }
    folder.write("src/snapshots/demo__doubles.snap", "---\nsource: src/lib.rs\n---\n4\n");
    folder.commit();
    folder.write("tests/data/new.txt", "new");
    folder.write("tests/spare/unread.txt", "changed");
    assert!(found(&folder).is_empty());
    folder.remove("tests/data/two.txt");
    assert_eq!(found(&folder), ["tests/all.rs whole"]);
    folder.write("tests/data/one.txt", "changed");
    folder.replace("src/snapshots/demo__doubles.snap", "4", "5");
    assert_eq!(found(&folder), ["src/lib.rs whole", "tests/all.rs whole", "tests/suite.rs whole"]);
}

#[test]
fn dropping_a_member_drops_its_tests() {
    let folder = package();
    folder.write("Cargo.toml", format!("{MANIFEST}[workspace]\nmembers = [\"crates/*\"]\n"));
    folder.write("crates/e2e/Cargo.toml", manifest("e2e"));
    folder.write("crates/e2e/src/lib.rs", "#[test] fn works() {}\n");
    folder.commit();
    folder.replace("Cargo.toml", "members = [\"crates/*\"]", "");
    assert_eq!(found(&folder), ["crates/e2e/src/lib.rs 1-1 whole"]);
    fs::remove_dir_all(folder.root.join("crates")).unwrap();
    assert_eq!(found(&folder), ["crates/e2e/src/lib.rs 1-1 whole"]);
}
