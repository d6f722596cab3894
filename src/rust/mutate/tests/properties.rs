//! Properties of the mutants of random programs.

use std::collections::HashSet;

use fastrand::Rng;

use super::*;
use crate::rust::syntax;

const ATOMS: &[&str] =
    &["a", "a_rather_long_name", "0", "255u8", "1.5", "true", "'x'", "\"é→\"", "b\"z\"", "\"two\n lines\"", "t.0"];
const EXPRESSIONS: &[&str] = &[
    "(@+@)",
    "(@-*@)",
    "(@*@ % @)",
    "(@|&@)",
    "(@ as u8>>@)",
    "(@>>@)",
    "(@>=-@)",
    "(@ as u8 > @)",
    "(@<@)",
    "(@&&@||@)",
    "(!@)",
    "((@))",
    "g(@,@,)",
    "(@).min(@)",
    "(@..@)",
    "[@;4]",
    "vec!(@,@)",
    "format!(\"{}\",@)",
    "matches!(@,A|B if @)",
    "(|x|{@})",
    "(|x|@)",
    "(if(@){@}else{@})",
    "(match(@){|A|B=>{@},C if @=>@,D=>{$}E=>return @,_=>@})",
    "(async{$ @})",
    "(S{f:@,})",
];
const STATEMENTS: &[&str] = &[
    "let v=@;",
    "a+=@;",
    "a=@;",
    "g(@)?;",
    "if(@){$ return!@}",
    "if let A=(@){continue}",
    "if let A=(@)&&(@){$}",
    "while(@){$ break}",
    "for v in(@){$}",
    "#[cfg(unix)]g(@);",
    "warn!(\"{}\",@);",
    "/* note */ $ $",
];
const RETURNS: &[&str] = &["()", "bool", "Option<Vec<i8>>", "(u8,String,)", "[u8;1+2]"];

/// Fills each `@` with an expression and each `$` with a statement.
fn fill(template: &str, rng: &mut Rng, depth: usize) -> String {
    let mut part = |character: char| {
        let choices = match character {
            '@' if depth == 0 || rng.u8(..3) == 0 => ATOMS,
            '@' => EXPRESSIONS,
            '$' if depth == 0 => &["g();"],
            '$' => STATEMENTS,
            _ => return character.to_string(),
        };
        let chosen = fill(choices[rng.usize(..choices.len())], rng, depth.saturating_sub(1));
        if character == '@' && chosen.starts_with(|first: char| first != '(') && rng.bool() {
            format!(" {chosen} ")
        } else {
            chosen
        }
    };
    template.chars().map(&mut part).collect()
}

fn function(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let returned = RETURNS[rng.usize(..RETURNS.len())];
    format!("impl From<(u8,u8,)> for S{{fn f{seed}()->{returned}{{{}}}}}\n", fill("$ @", rng, 3))
}

#[test]
fn every_edit_parses_and_lies_where_its_columns_say() {
    let mut families: HashSet<Operator> = HashSet::new();
    for source in (0..40).map(function) {
        let plan = Case::of(&source).plan();
        let offset = |line: usize, column: usize| {
            let start: usize = source.split_inclusive('\n').take(line - 1).map(str::len).sum();
            start + source[start..].chars().take(column - 1).map(char::len_utf8).sum::<usize>()
        };
        for mutant in plan.mutants.iter().chain(plan.skipped.iter().map(|skipped| &skipped.mutant)) {
            let mutated = mutant.apply(&source);
            syntax::parse(&mutated).unwrap_or_else(|error| panic!("{error}\n{source}\n{mutated}"));
            assert_eq!(offset(mutant.line, mutant.column)..offset(mutant.end_line, mutant.end_column), mutant.bytes);
            families.insert(mutant.operator);
        }
        assert_eq!(
            ids(&plan).into_iter().collect::<HashSet<_>>().len(),
            ids(&plan).len(),
            "ids are unique in {source}"
        );
    }
    let unused: Vec<_> = Operator::ALL.iter().filter(|family| !families.contains(family)).collect();
    assert_eq!(unused, [&Operator::ReturnValue, &Operator::Argument], "only Python has these");
}

#[test]
fn ids_survive_rustfmt_and_moved_lines() {
    let functions: Vec<String> = (100..180).map(function).collect();
    let names = |source: &str| {
        let plan = Case::of(source).plan();
        let mut names: Vec<_> = plan
            .mutants
            .into_iter()
            .map(|mutant| (mutant.function, mutant.identity.original, mutant.id, mutant.identity.body))
            .collect();
        names.sort();
        names
    };
    let expected = names(&functions.concat());
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lib.rs");
    std::fs::write(&path, functions.concat()).unwrap();
    assert!(std::process::Command::new("rustfmt").arg("--edition=2024").arg(&path).status().unwrap().success());
    let moved: String = functions.iter().rev().map(|function| format!("\n// A note.\n{function}")).collect();
    for source in [std::fs::read_to_string(&path).unwrap(), moved] {
        assert_ne!(source, functions.concat());
        let found = names(&source);
        found.iter().zip(&expected).for_each(|(found, expected)| assert_eq!(found, expected));
        assert_eq!(found.len(), expected.len());
    }
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing_but_the_bytes() {
    let source: String = (200..230).map(|seed| function(seed).replace(';', ";\n")).collect();
    let mutants =
        |source: &str| Case::of(source).plan().mutants.into_iter().map(|mutant| Mutant { bytes: 0..0, ..mutant });
    let saved = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    assert_eq!(mutants(&saved).len(), mutants(&source).len());
    mutants(&saved).zip(mutants(&source)).for_each(|(found, expected)| assert_eq!(found, expected));
}
