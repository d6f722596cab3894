//! Holds the schemata to their meaning: the original with no mutant active, and the literal edit with one.

mod programs;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};

use super::{CompileError, Schemata, runtime};
use crate::base::config::Settings;
use crate::base::model::{Mutant, Status};
use crate::engine::scope::{ChangedFile, Lines, Origin, Scope};
use crate::rust::cargo::{self, Workspace};
use crate::rust::project::{Project, Role, SourceFile};

const FILE: &str = "switched.rs";

pub(super) fn source_of(path: &str, text: &str) -> SourceFile {
    SourceFile {
        path: path.into(),
        text: text.into(),
        packages: vec!["demo".to_owned()],
        module: "demo".to_owned(),
        role: Role::Product,
        conditional: false,
    }
}

fn project_of(text: &str) -> Project {
    let workspace = Workspace { root: "/demo".into(), target_dir: "/demo/target".into(), members: Vec::new() };
    Project { workspace, sources: vec![source_of(FILE, text)] }
}

fn mutants_of(project: &Project) -> Vec<Mutant> {
    let scope = Scope {
        origin: Origin::FullRepo,
        base: None,
        files: vec![ChangedFile { path: FILE.into(), old_path: None, lines: Lines::All }],
        deleted: Vec::new(),
        notices: Vec::new(),
        test_step: None,
    };
    let settings = Settings::new("/demo".into(), "/cache".into());
    crate::rust::mutate::plan(&settings, &scope, std::slice::from_ref(project)).unwrap().mutants
}

/// The errors of one run of the compiler in `folder`.
fn compile(folder: &Path, arguments: &str) -> Vec<Diagnostic> {
    let mut rustc = Command::new("rustc");
    rustc.args(["--cap-lints=allow", "--error-format=json", "-Cstrip=debuginfo"]).args(arguments.split(' '));
    let output = rustc.current_dir(folder).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    let mut errors: Vec<Diagnostic> = said.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    errors.retain(|error| error.level == DiagnosticLevel::Error && !error.spans.is_empty());
    assert_eq!(errors.is_empty(), output.status.success(), "{said}");
    errors
}

fn translate(error: &Diagnostic) -> CompileError {
    CompileError {
        code: error.code.as_ref().map(|code| code.code.clone()),
        message: error.message.clone(),
        spans: cargo::places_of(error).into_iter().map(|(file, bytes)| (file.into(), bytes)).collect(),
    }
}

/// A program that, given a function's name and a module, prints what the switched function and that module's do.
fn main_file(pairs: &[(&str, String, String)]) -> String {
    let (mut modules, mut arms) = (String::new(), String::new());
    for (name, module, _) in pairs {
        modules += &format!("mod {module} {{ use super::*; include!(\"{module}.rs\"); }}\n");
        arms += &format!("\"{module}\" => (switched::{name}, {module}::{name}),\n");
    }
    format!(
        "{}mod switched;\n{modules}type Function = fn(i64, i64) -> i64;\nfn main() {{
            let (left, right): (Function, Function) = match &*std::env::args().nth(1).unwrap() {{ {arms} _ => panic!() }};
            println!(\"{{}}\\n{{}}\", observe(left), observe(right));
        }}",
        programs::PRELUDE
    )
}

/// Compares every switch of `functions` with its literal edit. Returns how many ran, and how many changed something.
fn compare(functions: &[String]) -> (usize, usize) {
    let project = project_of(&format!("use super::*;\n{}", functions.concat()));
    let (source, mutants) = (&project.sources[0], mutants_of(&project));
    let mut schemata = Schemata::new(&[source], &Vec::from_iter(&mutants), &mut Default::default());
    let name_of = |function: &'_ String| function["pub fn ".len()..function.find('(').unwrap()].to_owned();
    let names: Vec<String> = functions.iter().map(name_of).collect();

    // Each is a function's name, a module, and the function's text there.
    let mut twins: Vec<(&str, String, String)> = Vec::new();
    for (index, mutant) in mutants.iter().enumerate() {
        let original = &functions[names.iter().position(|name| *name == mutant.function).unwrap()];
        let (start, edited) = (source.text.find(original).unwrap(), mutant.apply(&source.text));
        let end = start + original.len() + edited.len() - source.text.len();
        twins.push((&mutant.function, format!("edit{index}"), edited[start..end].to_owned()));
    }
    twins.extend(names.iter().zip(functions).map(|(name, text)| (&**name, format!("plain_{name}"), text.clone())));

    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    twins.iter().for_each(|(_, module, text)| write(&format!("{module}.rs"), text));
    // When deployproof checks itself, the program inherits that run's record, which would overrule the variable.
    write("runtime.rs", &runtime::source().replace("== SIGNATURE", "== !SIGNATURE"));
    assert!(compile(folder.path(), "runtime.rs --crate-type=rlib --edition=2018").is_empty());
    let mut refused: BTreeSet<String> = BTreeSet::new();
    for round in 1.. {
        write(FILE, &schemata.render().pop_first().unwrap().1);
        write("main.rs", &main_file(&twins));
        let arguments = format!("main.rs --edition=2024 --extern={}=libruntime.rlib", runtime::CRATE_NAME);
        let errors = compile(folder.path(), &arguments);
        if errors.is_empty() {
            break;
        }
        assert!(round < 4, "{}", errors[0].rendered.as_ref().unwrap());
        let errors: Vec<CompileError> = errors.iter().map(translate).collect();
        refused.extend(errors.iter().map(|error| error.spans[0].0.file_stem().unwrap().to_owned()));
        twins.retain(|(_, module, _)| !refused.contains(module));
        schemata.handle_errors(&errors);
    }

    let run = |module: &str, active: usize| -> (String, String) {
        let mut program = Command::new(folder.path().join("main"));
        program.arg(module).env(runtime::layout::MUTANT_VARIABLE.trim_end_matches('\0'), active.to_string());
        let printed = String::from_utf8(program.output().unwrap().stdout).unwrap();
        let (switched, literal) = printed.trim_end_matches(['\r', '\n']).split_once('\n').expect(module);
        (switched.to_owned(), literal.to_owned())
    };
    let unchanged = |(name, text): (&String, &String)| {
        let (switched, original) = run(&format!("plain_{name}"), 0);
        assert_eq!(switched, original, "with no mutant active:\n{text}");
        original
    };
    let originals: Vec<String> = names.iter().zip(functions).map(unchanged).collect();
    let (mut ran, mut changed) = (0, 0);
    for (index, mutant) in mutants.iter().enumerate() {
        let (module, dropped) = (format!("edit{index}"), schemata.dropped(index));
        let expected = refused.contains(&module).then_some(Status::Unviable);
        assert_eq!(dropped.map(|outcome| outcome.status), expected, "{}\n{dropped:?}", mutant.mutated_code);
        if dropped.is_none() {
            let (switched, literal) = run(&module, index + 1);
            assert_eq!(switched, literal, "{}\n{}", mutant.original_code, mutant.mutated_code);
            ran += 1;
            changed += usize::from(
                names.iter().zip(&originals).any(|(name, did)| *name == mutant.function && *did != literal),
            );
        }
    }
    (ran, changed)
}

/// `SEED=n` tries other programs.
#[test]
fn a_switch_does_what_its_literal_edit_does_and_nothing_while_it_is_off() {
    let mut random = fastrand::Rng::with_seed(std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut functions = programs::every_form(&mut random);
    functions.extend((0..10).map(|index| programs::function(&mut random, &format!("mixed{index}"))));
    functions.push(
        // The range's switch comes first and would have the compiler infer the wrong type for the others.
        "pub fn misleads(a: i64, b: i64) -> i64 { let mut all = Vec::new(); all.push(a..b); all.push(a..note(a).max(b)); all.len() as i64 }\n"
            .to_owned(),
    );
    let (ran, changed) = compare(&functions);
    assert!(ran > 500 && changed > ran / 2, "{ran} mutants ran and {changed} changed something");
}
