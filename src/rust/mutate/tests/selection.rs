//! Scope, flags, and files that cannot be mutated.

use super::*;
use crate::base::model::{Reason, Shard};

const SOURCE: &str = "/// Text.\nfn f(a: u8) {\n    g(!a);\n    g(!a);\n}\nfn h() -> bool {\n    !b\n}\n";

#[test]
fn a_changed_line_brings_its_own_mutants_and_its_function_body_with_the_ids_of_a_full_run() {
    let (all, some) = (Case::of(SOURCE).plan(), Case::of(SOURCE).on_lines(&[4]).plan());
    let changes: Vec<String> = some.mutants.iter().map(|mutant| change(SOURCE, mutant)).collect();
    assert_eq!(changes, ["body → {}", "g(!a); →", "! →"]);
    assert!(some.mutants.iter().all(|mutant| all.mutants.contains(mutant)));
    assert_eq!(Case::of(SOURCE).on_lines(&[1]).plan().mutants, []);
    assert_eq!(Case::of("fn f()\n{\n    g()\n}").on_lines(&[1]).plan().mutants.len(), 1);
    assert_eq!(Case::of(SOURCE).on_lines(&[]).plan().target_files, []);
    assert_eq!((some.target_files[0].loc, some.target_files[0].is_large), (8, false));

    let twins = "#[cfg(a)] fn f() { g() }\n#[cfg(b)] fn f() { g() }";
    assert_eq!(Case::of(twins).on_lines(&[2]).plan().mutants, Case::of(twins).plan().mutants[1..]);
}

#[test]
fn shards_are_even_and_make_up_the_whole() {
    let source = SOURCE.to_owned() + "fn log() { dbg!(1, 2, 3); g() }";
    let mut case = Case::of(&source);
    let whole = case.plan();
    let mut parts: Vec<Plan> = Vec::new();
    for index in 1..=3 {
        case.settings.selection.shard = Some(Shard { index, count: 3 });
        parts.push(case.plan());
    }
    assert!(parts.iter().all(|part| part.mutants.len().abs_diff(whole.mutants.len() / 3) <= 1));
    let (mut joined, mut expected): (Vec<&str>, _) = (parts.iter().flat_map(ids).collect(), ids(&whole));
    joined.sort();
    expected.sort();
    assert_eq!(joined, expected);
}

#[test]
fn a_mutant_is_found_by_a_unique_prefix_outside_the_scope() {
    let wanted = Case::of(SOURCE).plan().mutants.pop().unwrap();
    let mut case = Case::of(SOURCE).on_lines(&[1]);
    case.settings.selection.mutants = vec![wanted.short_id().to_uppercase()];
    assert_eq!(case.plan().mutants, [wanted]);
    case.settings.selection.mutants.push(Case::of(SOURCE).plan().mutants[0].id.clone());
    assert_eq!(case.plan().mutants.len(), 2);
    for (prefix, message) in [("xyz", "no mutant has an id"), ("", "give more of the id")] {
        case.settings.selection.mutants = vec![prefix.to_owned()];
        assert!(case.try_plan().unwrap_err().to_string().contains(message));
    }
}

#[test]
fn excluded_mutants_are_counted() {
    for pattern in ["src/lib.rs", "*.rs", "**/lib.rs", "./src/", "src/**"] {
        let mut case = Case::of(SOURCE);
        case.settings.selection.exclude = vec![pattern.to_owned()];
        let plan = case.plan();
        assert!(plan.mutants.is_empty() && plan.target_files.is_empty(), "{pattern}");
        assert_eq!(plan.skipped.iter().filter(|skipped| skipped.outcome.reason == Some(Reason::Excluded)).count(), 8);
    }
}

#[test]
fn a_file_that_does_not_parse_is_named_and_the_others_go_on() {
    let mut case = Case::of_files(&[("broken", "\nfn f( {}"), ("lib", SOURCE)]);
    for path in ["src/lib.rs", "src/stray.rs", "README.md"] {
        case.scope.files.push(ChangedFile { path: path.into(), old_path: None, lines: Lines::All });
    }
    let plan = case.try_plan().unwrap();
    assert!(plan.unreadable[0].starts_with("cannot parse src/broken.rs: line 2"), "{:?}", plan.unreadable);
    assert_eq!(plan.mutants.len(), 8);
    assert_eq!(plan.skipped_constructs.iter().map(|skipped| &skipped.file).collect::<Vec<_>>(), ["src/stray.rs"]);

    case.settings.selection.exclude = vec!["src/broken.rs".to_owned()];
    let plan = case.plan();
    assert_eq!((plan.mutants.len(), &*plan.skipped_constructs[0].file), (8, "src/broken.rs"));
    case.settings.selection.mutants = vec![plan.mutants[0].id.clone()];
    assert_eq!((case.plan().mutants.len(), case.plan().skipped_constructs.len()), (1, 0));

    for files in [
        [("table", "[1, 2]"), ("lib", "include!(\"other.rs\");")],
        [("table", "[1"), ("lib", "include!(\"table.rs\");")],
    ] {
        assert_eq!(Case::of_files(&files).try_plan().unwrap().unreadable.len(), 1);
    }
    let included = Case::of_files(&[("table", "[1, 2]"), ("lib", "const T: [u8; 2] = include!(\"table.rs\");")]).plan();
    assert_eq!(included.skipped_constructs[0].file, "src/table.rs");
}

#[test]
fn examples_are_mutated_only_when_nothing_else_is_named() {
    let mut case = Case::of_files(&[("example", "fn main() { g() }"), ("lib", SOURCE)]);
    case.project.sources[0].role = Role::Other;
    assert_eq!(case.plan().mutants, []);
    case.scope.origin = Origin::Files;
    assert_eq!(case.plan().mutants.len(), 1);
    case.scope.files.push(ChangedFile { path: "src/lib.rs".into(), old_path: None, lines: Lines::All });
    assert!(case.plan().mutants.iter().all(|mutant| mutant.file == "src/lib.rs"));
}

#[test]
fn columns_count_characters_and_huge_lines_are_cut_around_the_edit() {
    let source = "\u{feff}#!/bin/run\r\nfn f() -> S {\r\n\t(m!(\"é→\"), !a)\r\n}";
    let mutant = &Case::of(source).plan().mutants[0];
    assert_eq!((mutant.line, mutant.column, mutant.end_column, mutant.indent), (3, 13, 14, 1));
    assert_eq!((&*mutant.original_code, &*mutant.mutated_code), ("(m!(\"é→\"), !a)", "(m!(\"é→\"), a)"));

    let mutant = &Case::of(&format!("fn f() -> S {{ g({0}!a, {0}) }}", "é, ".repeat(5_000))).plan().mutants[0];
    assert!(mutant.original_code.len() < 1_000);
    assert_eq!(mutant.original_code.chars().nth(mutant.column - 1 - mutant.indent), Some('!'));
}

#[test]
fn a_patch_names_its_file_as_git_does() {
    let source = "fn f() {\r\n    g(!a)\r\n}";
    let mut mutant = Case::of(source).only(&[Operator::Unary]).plan().mutants.remove(0);
    let hunk = "@@ -1,3 +1,3 @@\n fn f() {\r\n-    g(!a)\r\n+    g(a)\r\n }\n\\ No newline at end of file\n";
    for (path, written) in [("x.rs", "@/x.rs"), ("x y.rs", "@/x y.rs\t"), ("x\"y", r#""@\057x\042y""#)] {
        mutant.file = path.into();
        let expected = format!("--- {}\n+++ {}\n{hunk}", written.replace('@', "a"), written.replace('@', "b"));
        assert_eq!(crate::engine::patch::patch(&mutant, source), expected);
    }
}

#[test]
fn a_changed_function_that_has_no_other_mutant_is_still_measured() {
    let source = "fn first<V>(items: &[V], at: usize) -> &V {\n    let at = at + 1;\n    &items[at]\n}\n\
        fn opaque() -> impl Copy {\n    make()\n}\nfn never() -> ! {\n    stop()\n}\n";
    let in_scope = |case: Case| case.plan().mutants.iter().map(|it| change(source, it)).collect::<Vec<_>>();
    assert_eq!(in_scope(Case::of(source).on_lines(&[3, 6, 9])), ["body → { panic!() }"]);
    assert!(in_scope(Case::of(source)).iter().all(|it| !it.contains("panic")));

    let mut by_id = Case::of(source);
    by_id.settings.selection.mutants = vec![Case::of(source).on_lines(&[3]).plan().mutants[0].id.clone()];
    assert_eq!(in_scope(by_id), ["body → { panic!() }"]);
}
