//! Adds calls and views on a test's own variables, once a run has shown their types.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use quote::ToTokens;
use syn::{FnArg, GenericArgument, Item, ReceiverKind, ReturnType, Safety, Type};

use super::Copy;
use super::arguments::{Arguments, Variable, arguments_of, base_name};
use crate::base::model::Mutant;
use crate::base::text::words;
use crate::heal::naming::{function_of, owner_of};
use crate::heal::random::TAME;
use crate::heal::template::{Code, Part, Step, StepKind};
use crate::rust::heal::names::{File, is_public};
use crate::rust::names::last_name;
use crate::rust::syntax::{self, Function, ItemKind};

const MOST_CALLS: usize = 32;
const MOST_VIEWS: usize = 32;
/// For the result of an added call.
const MOST_GETTERS: usize = 4;
/// Their methods are not called by name, or give nothing to pin.
const UNCALLED_TRAITS: &str = "Debug Deref DerefMut Display Drop Future Hash Index IndexMut Serialize";

/// What the product offers to a test.
#[derive(Default)]
pub struct Interface<'a> {
    callables: Vec<Callable<'a>>,
    /// The public fields of each struct.
    pub fields: BTreeMap<String, Vec<String>>,
    displayed: BTreeSet<String>,
}

struct Callable<'a> {
    function: Function<'a>,
    name: String,
    /// Empty for a free function.
    owner: String,
    is_public: bool,
    /// 0 if it holds a survivor, 1 if it names a function that does, and else 2.
    distance: u8,
    /// The other types with survivors that it names, and so may return.
    named: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Receiver {
    Mutable,
    Shared,
    Owned,
}

impl<'a> Interface<'a> {
    pub fn of(files: &[&'a File<'a>], survivors: &[&Mutant]) -> Interface<'a> {
        let wanted: BTreeSet<&str> = survivors.iter().copied().map(function_of).collect();
        let owners: BTreeSet<&str> = survivors.iter().copied().filter_map(owner_of).collect();
        let mut interface = Interface::default();
        for File { source, parsed } in files {
            for item in syntax::items(parsed).into_iter().filter(|it| !it.context.is_test_code && !it.context.is_local)
            {
                if let Some(Item::Struct(it)) = item.context.node {
                    let open = it.fields.iter().filter(|field| is_public(&field.vis, &field.attrs));
                    let names = open.flat_map(|field| &field.ident).map(|it| it.to_string());
                    interface.fields.insert(item.name.clone(), names.collect());
                }
                let ItemKind::Function(function) = item.kind else { continue };
                let owner = function.owner.map(|it| base_name(&it.self_ty)).unwrap_or_default();
                let contract = function.owner.and_then(|it| it.trait_.as_ref()).map(|(path, _)| last_name(path));
                if contract.as_deref() == Some("Display") && !owner.contains("Err") {
                    interface.displayed.insert(owner.clone());
                }
                let is_unfit = UNCALLED_TRAITS.split(' ').any(|name| contract.as_deref() == Some(name))
                    || matches!(function.signature.safety, Safety::Unsafe(_))
                    || syntax::has_attribute(item.attributes, "deprecated");
                if is_unfit || item.name == "main" {
                    continue;
                }
                let body = parsed.range(function.block);
                let holds = survivors.iter().any(|it| it.file == source.path && body.contains(&it.bytes.start));
                let code = &source.text[parsed.range(function.signature).start..body.end];
                let named = owners.iter().filter(|it| **it != owner && words(code).contains(*it));
                let named = named.map(|it| it.to_string()).collect_vec();
                let calls =
                    !named.is_empty() || words(&source.text[body]).any(|word| wanted.contains(word) && word != "new");
                let before = source.text[..parsed.range(function.signature).start].trim_end();
                let (is_public, distance) =
                    (contract.is_some() || before.ends_with("pub"), if holds { 0 } else { 2 - u8::from(calls) });
                interface.callables.push(Callable { function, name: item.name, owner, is_public, distance, named });
            }
        }
        interface.callables.sort_by_key(|it| (it.distance, !it.is_public));
        interface
    }

    /// `variables` are those in scope at the end of the test.
    pub fn extend(&self, copy: &mut Copy, variables: &[Variable]) {
        let (mut added, is_inside): (Vec<(bool, Receiver, Step)>, _) = (Vec::new(), copy.is_inside);
        for callable in self.callables.iter().filter(|it| it.is_public || is_inside && it.distance == 0) {
            let is_getter = self.getters(&callable.owner).any(|name| name == callable.name);
            let fits = |it: &&Variable| {
                it.base == callable.owner && (!it.is_shared || callable.receiver() == Some(Receiver::Shared))
            };
            let owners = variables.iter().rev().filter(|it| !is_getter && fits(it)).take(2).map(Some);
            let receivers: Vec<Option<&Variable>> =
                if callable.receiver().is_some() { owners.collect() } else { vec![None] };
            for variable in receivers {
                if added.len() < MOST_CALLS && (variable.is_some() || callable.distance < 2) {
                    let calls = self.calls(copy, callable, variable, variables).into_iter().flatten();
                    added.extend(calls.map(|(receiver, step)| (variable.is_some_and(|it| it.borrows), receiver, step)));
                }
            }
        }
        let views = variables.iter().rev().flat_map(|it| self.views(it).into_iter().map(|text| (it.borrows, text)));
        added.extend(views.take(MOST_VIEWS).map(|(borrows, text)| (borrows, Receiver::Shared, Step::view(text))));
        added.sort_by_key(|(borrows, receiver, _)| (!borrows, *receiver));
        for (_, receiver, step) in added {
            copy.last_steps.extend((receiver == Receiver::Owned).then_some(copy.template.steps.len()));
            copy.template.steps.push(step);
        }
    }

    fn calls(
        &self,
        copy: &mut Copy,
        callable: &Callable,
        variable: Option<&Variable>,
        variables: &[Variable],
    ) -> Option<Vec<(Receiver, Step)>> {
        let (signature, receiver) = (callable.function.signature, callable.receiver().unwrap_or(Receiver::Shared));
        let others: Vec<&Variable> =
            variables.iter().filter(|it| variable.is_none_or(|own| own.name != it.name)).collect();
        let mut types = BTreeMap::new();
        if let Some((owner, variable)) = callable.function.owner.zip(variable) {
            let names = arguments_of(&owner.self_ty).map(|it| it.to_token_stream().to_string());
            let actual = arguments_of(&variable.ty).map(|it| syn::parse2::<Type>(it.to_token_stream()).ok());
            types.extend(names.zip(actual).filter_map(|(name, ty)| Some((name, ty?))));
            types.insert("Self".to_owned(), variable.ty.clone());
        }
        let mut arguments =
            Arguments { template: &mut copy.template, signature, types, variables: &others, used: Vec::new() };
        let mut parts = vec![Part::Text(match (variable, callable.owner.as_str()) {
            (Some(variable), _) => format!("{}.{}(", variable.name, callable.name),
            (None, "") => format!("{}(", callable.name),
            (None, owner) => format!("{owner}::{}(", callable.name),
        })];
        let typed = signature.inputs.iter().filter_map(|it| if let FnArg::Typed(it) = it { Some(it) } else { None });
        for (index, parameter) in typed.enumerate() {
            parts.extend((index > 0).then(|| Part::Text(", ".to_owned())));
            parts.extend(arguments.of(&parameter.ty, &parameter.pat.to_token_stream().to_string())?.0);
        }
        let mut used = arguments.used;
        // A call that uses nothing of the test is for the other search to make.
        if variable.is_none() && used.is_empty() || signature.asyncness.is_some() && !copy.frame.is_async {
            return None;
        }
        let can_repeat = receiver == Receiver::Mutable && used.is_empty();
        used.extend(variable.map(|it| it.name.clone()));
        used.iter().for_each(|name| copy.make_mutable(name));
        let call = Code(parts).between("", if signature.asyncness.is_some() { ").await" } else { ")" });
        let step = |code: Code, most: usize| (receiver, Step { kind: StepKind::Call, code, most });
        let mut steps = vec![step(call.clone(), if can_repeat { TAME as usize } else { 1 })];
        let endings = self.endings_of(callable);
        steps.extend(endings.iter().map(|end| step(call.between("", end), 1)));
        if callable.distance < 2 {
            copy.template.promising.extend(steps.iter().map(|(_, step)| step.code.clone()));
        }
        Some(steps)
    }

    /// The endings that are worth a step. Far from the survivors, only an iterator is looked into.
    fn endings_of(&self, callable: &Callable) -> Vec<String> {
        let ReturnType::Type(_, returned) = &callable.function.signature.output else { return Vec::new() };
        let endings = self.endings(returned, &callable.owner).into_iter();
        if callable.distance == 2 {
            return endings.filter(|end| end.contains(".collect")).take(1).collect();
        }
        let is_next = |it: &&Callable| {
            it.distance == 0 && callable.named.contains(&it.owner) && it.function.signature.inputs.len() == 1
        };
        let next = self.callables.iter().filter(|it| is_next(it) && base_name(returned) != "Result");
        endings.chain(next.map(|next| format!(".{}()", next.name))).collect()
    }

    /// What can follow a call to get at more of its result.
    fn endings(&self, returned: &Type, owner: &str) -> Vec<String> {
        let name = base_name(returned);
        if let Some(GenericArgument::Type(inner)) =
            arguments_of(returned).next().filter(|_| name == "Option" || name == "Result")
        {
            let further = self.endings(inner, owner).into_iter().map(|end| format!(".unwrap(){end}"));
            return further.chain([if name == "Option" { ".is_some()" } else { ".is_ok()" }.to_owned()]).collect();
        }
        let name = if name == "Self" { owner } else { &name };
        let is_iterator = returned.to_token_stream().to_string().contains("Iter")
            || self.callables.iter().any(|it| it.owner == name && it.name == "next");
        let getters = self.getters(name).take(MOST_GETTERS).map(|getter| format!(".{getter}()"));
        let display = self.displayed.contains(name).then(|| ".to_string()".to_owned());
        is_iterator.then(|| ".collect::<Vec<_>>()".to_owned()).into_iter().chain(display).chain(getters).collect()
    }

    fn getters<'s>(&'s self, owner: &'s str) -> impl Iterator<Item = &'s str> {
        let is_getter = move |it: &&Callable| {
            let signature = it.function.signature;
            let gives_value = matches!(&signature.output, ReturnType::Type(_, ty) if self.endings_are_needless(ty));
            it.owner == owner
                && it.is_public
                && it.receiver() == Some(Receiver::Shared)
                && signature.inputs.len() == 1
                && gives_value
                && signature.asyncness.is_none()
        };
        self.callables.iter().filter(is_getter).map(|it| it.name.as_str())
    }

    /// Whether a value of this type is likely to say all by itself.
    fn endings_are_needless(&self, ty: &Type) -> bool {
        let text = ty.to_token_stream().to_string();
        !matches!(ty, Type::Ptr(_) | Type::ImplTrait(_))
            && !words(&text).any(|word| word == "Self" || word.contains("Iter") || self.fields.contains_key(word))
    }

    fn views(&self, Variable { name, base, .. }: &Variable) -> Vec<String> {
        let mut views: Vec<String> = match base.as_str() {
            "Output" => vec![format!("String::from_utf8_lossy(&{name}.stdout)"), format!("{name}.status.code()")],
            "PathBuf" | "Path" => vec![format!("std::fs::read_to_string(&{name}).ok()"), format!("{name}.exists()")],
            _ => Vec::new(),
        };
        views.push(name.clone());
        views.extend(self.displayed.contains(base).then(|| format!("{name}.to_string()")));
        views.extend(self.getters(base).map(|getter| format!("{name}.{getter}()")));
        views
    }
}

impl Callable<'_> {
    fn receiver(&self) -> Option<Receiver> {
        Some(match self.function.signature.receiver()?.kind {
            ReceiverKind::Reference(_, _, Some(_)) => Receiver::Mutable,
            ReceiverKind::Reference(..) => Receiver::Shared,
            _ => Receiver::Owned,
        })
    }
}
