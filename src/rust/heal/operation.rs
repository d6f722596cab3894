//! One thing that the search can call, and the generated code that puts it in the search's table.

use std::collections::BTreeMap;
use std::ops::Range;

use camino::Utf8PathBuf;

use super::driver::MODULE;
use super::harness_build::marked;
use crate::base::model::Mutant;

/// The standard library in generated code, which a `no_std` crate does not have in scope.
pub const STD: &str = "__search::std";
/// Stands in a template for the crate's name, or for `crate`. No literal holds it unescaped.
pub const CRATE: &str = "\u{1}";
/// Followed by its id, it names an operation or a candidate test.
pub const MARK: &str = "deployproof_candidate_";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    #[default]
    Call,
    View,
    Standard,
    List,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub ty: String,
    /// A variant of the search's `Mode`.
    pub mode: &'static str,
    pub generic: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operation {
    pub role: Role,
    /// The function or field, and the type that it belongs to, for the names of tests.
    pub name: String,
    pub owner: String,
    /// The call as a test writes it, and as the search makes it. `$0` is the first argument.
    pub template: String,
    pub body: String,
    pub parameters: Vec<Parameter>,
    /// The file, and the inline module in it, whose names `body` uses.
    pub file: Utf8PathBuf,
    pub inline: Vec<String>,
    /// The bytes of the function that it calls.
    pub function: Range<usize>,
    /// Only the tests in its own file can call it.
    pub private: bool,
    /// It reads or sets a field that is not `pub`.
    pub names_hidden_field: bool,
    /// It makes a variant of an enum.
    pub is_variant: bool,
    /// The `cfg` attributes that it is under.
    pub conditions: Vec<String>,
}

impl Operation {
    /// Whether it calls the mutant's function directly.
    pub fn calls(&self, mutant: &Mutant) -> bool {
        self.file == mutant.file && self.function.contains(&mutant.bytes.start)
    }

    fn line(&self, id: usize, home: usize) -> String {
        let (mut body, mut parameters, mut changed) = (self.body.clone(), String::new(), String::new());
        for (index, Parameter { ty, mode, generic }) in self.parameters.iter().enumerate() {
            let taken = match *mode {
                "Owned" => format!("arguments.owned::<{ty}>({index})"),
                "Shared" => format!("arguments.shared::<{ty}>({index})"),
                "Slice" => format!("(&arguments.shared::<{ty}>({index})[..])"),
                _ => {
                    changed += &format!("{{ let it = __search::table::typed::<{ty}>(); {SHOW} }}");
                    format!("arguments.mutable::<{ty}>({index})")
                }
            };
            body = body.replace(&format!("${index}"), &taken);
            parameters += &format!("table.parameter::<{ty}>(__search::table::Mode::{mode}, {generic}), ");
        }
        let learn = match self.role {
            Role::Call => format!(
                "{SHOW} (&it).learn_to_collect(table); {{ let it = (&it).learn_to_fail(table); {SHOW} }} \
                 let it = (&it).learn_to_unwrap(table); {SHOW} (&it).learn_to_collect(table);"
            ),
            Role::View => SHOW.to_owned(),
            Role::Standard | Role::List => String::new(),
        };
        let imports =
            if self.inline.is_empty() { String::new() } else { format!("use super::{}::*;", self.inline.join("::")) };
        // A function of its own, so that the compiler finds the faults of all operations in one build.
        format!(
            "{} {{ fn {MARK}{id}(table: &mut __search::table::Table) {{ {imports} let parameters = [{parameters}]; \
             let it = table.add(({id}, {home}, __search::table::Role::{:?}, {:?}), &parameters, |arguments| {body}); \
             {learn} {changed} }} {MARK}{id}(table); }}\n",
            self.conditions.concat(),
            self.role,
            self.template,
        )
    }
}

const SHOW: &str = "(&it).learn_to_show(table);";

/// The module to append to each of `files`. The search knows a file by its place in that list, from 1.
pub fn harnesses(files: &[Utf8PathBuf], operations: &BTreeMap<usize, Operation>) -> Vec<String> {
    let harness = |(index, file): (usize, &Utf8PathBuf)| {
        let own = operations.iter().filter(|(_, operation)| operation.file == *file);
        let lines: String =
            own.map(|(id, it)| marked(*id, &it.line(*id, if it.private { index + 1 } else { 0 }))).collect();
        if lines.is_empty() {
            return lines;
        }
        format!(
            "\n#[cfg(test)] mod __deployproof_calls {{ use super::*; use crate::{MODULE} as __search;\n\
             use crate::{MODULE}::std::string::ToString as _;\n\
             use crate::{MODULE}::table::{{Collects as _, Fails as _, Otherwise as _, Shows as _, \
             Unwraps as _}};\n\
             impl __search::Files {{ pub fn file{index}(table: &mut __search::table::Table) {{\n{lines}}} }} }}\n"
        )
    };
    files.iter().enumerate().map(harness).collect()
}
