//! Lists what a test could call in one crate: functions, methods, constructors, constants and fields.

use itertools::Itertools;
use quote::ToTokens;
use syn::{
    Attribute, Fields, FnArg, GenericArgument, Generics, ImplItem, Item, ItemImpl, ReceiverKind, Safety, Signature,
    Type,
};

use super::names::{self, Names, is_public};
use super::operation::{CRATE, Operation, Parameter, Role, STD};
use super::types::{Choice, Sizes, Types, concrete, slots};
use crate::rust::names::{Path, child, derived, generic_arguments};
use crate::rust::syntax;

/// Operators and the traits behind them. Those for assignment follow from these.
const OPERATORS: [(&str, &str); 10] = [
    ("Add", "+"),
    ("Sub", "-"),
    ("Mul", "*"),
    ("Div", "/"),
    ("Rem", "%"),
    ("BitAnd", "&"),
    ("BitOr", "|"),
    ("BitXor", "^"),
    ("Shl", "<<"),
    ("Shr", ">>"),
];
const FORMATS: [(&str, &str); 5] =
    [("Debug", "?"), ("Binary", "b"), ("Octal", "o"), ("LowerHex", "x"), ("UpperHex", "X")];
/// Their methods need no import.
#[rustfmt::skip]
const PRELUDE: &[&str] = &[
    "AsRef", "Clone", "Default", "DoubleEndedIterator", "ExactSizeIterator", "Extend", "From", "Into", "IntoIterator",
    "Iterator", "Ord", "PartialEq", "PartialOrd", "ToString",
];

/// How the project's tests drive a future.
#[derive(Clone, Copy)]
pub struct Executor {
    pub block_on: &'static str,
    /// Makes a test `async`. Without one, the test calls `block_on` too.
    pub attribute: Option<&'static str>,
}

const TOKIO: &str = "tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on";

impl Executor {
    pub fn used_in<'a>(texts: impl Iterator<Item = &'a str> + Clone) -> Option<Executor> {
        let known = [
            ("tokio::test", TOKIO, Some("#[tokio::test]")),
            ("async_std::test", "async_std::task::block_on", Some("#[async_std::test]")),
            ("futures::executor", "futures::executor::block_on", None),
            ("futures_executor", "futures_executor::block_on", None),
            ("futures_lite", "futures_lite::future::block_on", None),
            ("pollster", "pollster::block_on", None),
            ("smol::block_on", "smol::block_on", None),
        ];
        let (_, block_on, attribute) =
            known.into_iter().find(|(sign, ..)| texts.clone().any(|it| it.contains(sign)))?;
        Some(Executor { block_on, attribute })
    }
}

/// An item as a test names it.
struct Spelling {
    text: String,
    public: bool,
}

struct ModuleCatalog<'a> {
    types: Types<'a>,
    executor: Option<Executor>,
    operations: Vec<Operation>,
}

pub fn operations(names: &Names, executor: Option<Executor>, sizes: &Sizes) -> Vec<Operation> {
    let mut all: Vec<Operation> = Vec::new();
    for module in &names.modules {
        let mut catalog = ModuleCatalog { types: Types { names, module, sizes }, executor, operations: Vec::new() };
        for item in &module.items {
            let first = catalog.operations.len();
            catalog.item(item);
            let gates = module.conditions.iter().cloned().chain(names::conditions(syntax::item_attributes(item)));
            let gates: Vec<String> = gates.collect();
            catalog.operations[first..].iter_mut().for_each(|operation| operation.conditions.extend(gates.clone()));
        }
        let parameters = catalog.operations.iter().flat_map(|operation| &operation.parameters);
        let standard = parameters.flat_map(|it| catalog.types.standard(&it.ty, 0)).unique().collect_vec();
        let placed = |it| Operation { file: module.file.source.path.clone(), inline: module.inline.clone(), ..it };
        all.extend(catalog.operations.into_iter().chain(standard).map(placed));
    }
    all
}

/// The options of a format string that a `Display` seems to heed.
fn format_options(call: &Operation, body: &syn::Block) -> Vec<&'static str> {
    let signs = [("pad", "^24"), ("pad", "24"), ("width", ">24"), ("alternate", "#"), ("precision", ".1")];
    let code = if call.name == "to_string" { body.to_token_stream().to_string() } else { String::new() };
    signs.into_iter().filter(|(sign, _)| code.contains(sign)).map(|(_, options)| options).collect()
}

impl ModuleCatalog<'_> {
    fn spell(&self, path: &Path) -> Spelling {
        let module = self.types.module;
        let file_module = &module.path[..module.path.len() - module.inline.len()];
        let (text, public) = match (self.types.names.export(path), path.strip_prefix(file_module)) {
            (Some(export), _) => (format!("{CRATE}::{}", export.join("::")), true),
            (None, Some(within)) => (format!("super::{}", within.join("::")), false),
            _ if matches!(path[0].as_str(), "core" | "alloc") => (format!("std::{}", path[1..].join("::")), true),
            _ => (path.join("::"), path[0] != "crate"),
        };
        Spelling { text, public }
    }

    /// For an expression, so with a turbofish.
    fn spell_type(&self, ty: &Type) -> Spelling {
        match ty {
            Type::Reference(it) => self.spell_type(&it.elem),
            Type::Path(it) => {
                let mut spelling = self.spell(&self.types.resolve(&it.path));
                let spell = |argument: &GenericArgument| match argument {
                    GenericArgument::Type(ty @ (Type::Path(_) | Type::Reference(_))) => self.spell_type(ty).text,
                    other => concrete(other, &Choice::new()),
                };
                let inner = generic_arguments(&it.path).map(spell).join(", ");
                if !inner.is_empty() {
                    spelling.text += &format!("::<{}>", inner.replace(STD, "std"));
                }
                spelling
            }
            _ => Spelling { text: format!("<{}>", concrete(ty, &Choice::new())), public: true },
        }
    }

    fn item(&mut self, item: &Item) {
        let own = |name: &syn::Ident| self.spell(&child(&self.types.module.path, name));
        match item {
            Item::Fn(it) if it.sig.ident != "main" => {
                let Spelling { text, public } = own(&it.sig.ident);
                for choice in self.types.choices(&[&it.sig.generics], &it.sig.ident.to_string()) {
                    let arguments = slots(0..it.sig.inputs.len());
                    let call = Operation {
                        template: format!("{text}({arguments})"),
                        body: format!("{}({arguments})", it.sig.ident),
                        function: self.types.module.file.parsed.range(it),
                        private: !public,
                        ..Operation::default()
                    };
                    self.call(call, &it.sig, &it.attrs, &choice);
                }
            }
            Item::Impl(block) => self.block(block),
            Item::Trait(it) => self.provided(it),
            Item::Struct(it) => self.data(&it.ident, &it.generics, &it.attrs, &[(None, &it.attrs, &it.fields)]),
            Item::Enum(it) => {
                let cases: Vec<_> = it.variants.iter().map(|it| (Some(&it.ident), &it.attrs[..], &it.fields)).collect();
                self.data(&it.ident, &it.generics, &it.attrs, &cases);
            }
            _ => {}
        }
    }

    fn call(&mut self, mut call: Operation, signature: &Signature, attributes: &[Attribute], choice: &Choice) {
        let parameter = |input: &FnArg| match input {
            FnArg::Typed(typed) => self.types.parameter(&typed.ty, choice),
            FnArg::Receiver(receiver) => {
                let written = match &receiver.kind {
                    ReceiverKind::Value => syn::parse_quote!(Self),
                    ReceiverKind::Reference(_, _, mutable) => syn::parse_quote!(&#mutable Self),
                    ReceiverKind::Typed(_, ty) => (**ty).clone(),
                    _ => return None,
                };
                self.types.parameter(&written, choice)
            }
        };
        let used = signature.inputs.iter().enumerate().filter(|(index, _)| call.body.contains(&format!("${index}")));
        let Some(parameters) = used.map(|(_, input)| parameter(input)).collect::<Option<Vec<Parameter>>>() else {
            return;
        };
        if matches!(signature.safety, Safety::Unsafe(_))
            || syntax::has_attribute(attributes, "deprecated")
            || parameters.len() > 9
        {
            return;
        }
        if signature.asyncness.is_some() {
            let Some(Executor { block_on, attribute }) = self.executor else { return };
            call.body = format!("{block_on}({})", call.body);
            call.template =
                if attribute.is_some() { call.template + ".await" } else { format!("{block_on}({})", call.template) };
        }
        if call.name.is_empty() {
            call.name = signature.ident.to_string();
        }
        self.operations.push(Operation { parameters, ..call });
    }

    /// The methods that a trait itself has bodies for, on the first types that implement it.
    fn provided(&mut self, contract: &syn::ItemTrait) {
        let path = child(&self.types.module.path, &contract.ident);
        let Spelling { text, public } = self.spell(&path);
        for item in &contract.items {
            let syn::TraitItem::Fn(it @ syn::TraitItemFn { default: Some(_), .. }) = item else { continue };
            let (name, all) = (&it.sig.ident, slots(0..it.sig.inputs.len()));
            let choices = self.types.choices(&[&contract.generics, &it.sig.generics], "");
            for (own, mut choice) in self.types.implementors(&path).into_iter().take(2).zip(choices.into_iter().cycle())
            {
                let call = Operation {
                    template: format!("{text}::{name}({all})"),
                    body: format!("<{own} as {}>::{name}({all})", contract.ident),
                    function: self.types.module.file.parsed.range(it),
                    private: !public,
                    ..Operation::default()
                };
                choice.insert("Self".to_owned(), own);
                self.call(call, &it.sig, &it.attrs, &choice);
            }
        }
    }

    fn block(&mut self, block: &ItemImpl) {
        for item in &block.items {
            let generics = match item {
                ImplItem::Fn(it) => vec![&block.generics, &it.sig.generics],
                ImplItem::Const(_) if block.trait_.is_none() => vec![&block.generics],
                _ => continue,
            };
            for (owner_name, mut choice) in self.types.choices_for_impl(&block.self_ty, &generics) {
                let own = concrete(&block.self_ty, &choice);
                let Ok(parsed) = syn::parse_str::<Type>(&own) else { continue };
                let owner = self.spell_type(&parsed);
                choice.insert("Self".to_owned(), own.clone());
                match item {
                    ImplItem::Fn(it) => {
                        let Some(call) = self.method(block, it, &owner, &choice) else { continue };
                        let conditions: Vec<String> = names::conditions(&it.attrs).collect();
                        let function = self.types.module.file.parsed.range(it);
                        let call = Operation { conditions, function, owner: owner_name.clone(), ..call };
                        for options in format_options(&call, &it.block) {
                            let template = format!("format!(\"{{:{options}}}\", $0)");
                            let body = format!("{STD}::{template}");
                            self.call(Operation { template, body, ..call.clone() }, &it.sig, &it.attrs, &choice);
                        }
                        self.call(call, &it.sig, &it.attrs, &choice);
                    }
                    ImplItem::Const(it) => self.operations.push(Operation {
                        template: format!("{}::{}", owner.text, it.ident),
                        body: format!("<{own}>::{}", it.ident),
                        private: !owner.public || !is_public(&it.vis, &it.attrs),
                        conditions: names::conditions(&it.attrs).collect(),
                        ..Operation::default()
                    }),
                    _ => {}
                }
            }
        }
    }

    fn method(&self, block: &ItemImpl, it: &syn::ImplItemFn, owner: &Spelling, choice: &Choice) -> Option<Operation> {
        let (name, count, own, ty) = (&it.sig.ident, it.sig.inputs.len(), &choice["Self"], &owner.text);
        let all = slots(0..count);
        let plain = match it.sig.receiver() {
            Some(_) => format!("$0.{name}({})", slots(1..count)),
            None => format!("{ty}::{name}({all})"),
        };
        let Some((path, _)) = &block.trait_ else {
            let private = !owner.public || !is_public(&it.vis, &it.attrs);
            let body = format!("<{own}>::{name}({all})");
            return Some(Operation { template: plain, body, private, ..Operation::default() });
        };
        let resolved = self.types.resolve(path);
        let (contract, last) = (self.spell(&resolved), resolved[resolved.len() - 1].as_str());
        let mut call = Operation {
            body: format!("<{own} as {}>::{name}({all})", concrete(path, choice)),
            private: !owner.public || !contract.public,
            ..Operation::default()
        };
        let symbol = |name: &str| OPERATORS.iter().find(|it| it.0 == name).map(|it| it.1);
        call.template = match last {
            _ if resolved[0] == "crate" && it.sig.receiver().is_some() => format!("{}::{name}({all})", contract.text),
            _ if resolved[0] == "crate" => format!("<{ty} as {}>::{name}({all})", contract.text),
            // A hash is no behaviour to pin, and the others cannot be called or give nothing to look at.
            "Hash" | "Drop" | "Error" | "DerefMut" | "IndexMut" => return None,
            "Display" => {
                (call.name, call.body) = ("to_string".to_owned(), "$0.to_string()".to_owned());
                call.body.clone()
            }
            _ if let Some((_, letter)) = FORMATS.iter().find(|it| it.0 == last) => {
                call.body = format!("{STD}::format!(\"{{:{letter}}}\", $0)");
                format!("format!(\"{{:{letter}}}\", $0)")
            }
            "FromStr" => {
                call.name = "parse".to_owned();
                format!("$0.parse::<{ty}>()")
            }
            "FromIterator" => format!("$0.into_iter().collect::<{ty}>()"),
            "TryFrom" => format!("<{ty} as std::convert::TryFrom<_>>::try_from($0)"),
            "Deref" => "std::ops::Deref::deref($0)".to_owned(),
            "Index" => "std::ops::Index::index($0, $1)".to_owned(),
            "Neg" => "-$0".to_owned(),
            "Not" => "!$0".to_owned(),
            _ if let Some(symbol) = symbol(last) => format!("$0 {symbol} $1"),
            _ if let Some(symbol) = last.strip_suffix("Assign").and_then(symbol) => format!("$0 {symbol}= $1"),
            _ if PRELUDE.contains(&last) => plain,
            _ => format!("<{ty} as {}>::{name}({all})", contract.text),
        };
        Some(call)
    }

    /// Literals of a struct or of an enum's variants, a derived `default`, and a struct's fields.
    fn data(
        &mut self,
        name: &syn::Ident,
        generics: &Generics,
        attributes: &[Attribute],
        cases: &[(Option<&syn::Ident>, &[Attribute], &Fields)],
    ) {
        let Some(mut choice) = self.types.choices(&[generics], &name.to_string()).into_iter().next() else { return };
        let own = format!("{name}{}", concrete(&generics.split_for_impl().1, &choice));
        choice.insert("Self".to_owned(), own.clone());
        let Spelling { text, public } = self.spell(&child(&self.types.module.path, name));
        if derived(attributes).any(|name| name == "Default") {
            let (template, body) = (format!("{text}::default()"), format!("<{own} as Default>::default()"));
            self.operations.push(Operation { template, body, private: !public, ..Operation::default() });
        }
        for &(variant, attributes, fields) in cases.iter().filter(|case| !syntax::has_attribute(case.1, "deprecated")) {
            let members: Vec<String> = fields.members().map(|member| member.to_token_stream().to_string()).collect();
            let is_open = |field: &syn::Field| variant.is_some() || is_public(&field.vis, &field.attrs);
            for (member, field) in members.iter().zip(fields).filter(|_| variant.is_none()) {
                self.operations.push(Operation {
                    role: Role::View,
                    name: member.clone(),
                    owner: name.to_string(),
                    template: format!("$0.{member}"),
                    body: format!("&$0.{member}"),
                    parameters: vec![Parameter { ty: own.clone(), mode: "Shared", generic: false }],
                    private: !public || !is_open(field),
                    names_hidden_field: !is_open(field),
                    conditions: names::conditions(&field.attrs).collect(),
                    ..Operation::default()
                });
            }
            let mut named = members.iter().enumerate().map(|(index, member)| format!("{member}: ${index}"));
            let rest = variant.map(|variant| format!("::{variant}")).unwrap_or_default()
                + &match fields {
                    Fields::Named(_) => format!(" {{ {} }}", named.join(", ")),
                    Fields::Unnamed(_) => format!("({})", slots(0..fields.len())),
                    Fields::Unit => String::new(),
                };
            let parameters: Option<Vec<Parameter>> =
                fields.iter().map(|it| self.types.parameter(&it.ty, &choice)).collect();
            let is_sealed = syntax::has_attribute(attributes, "non_exhaustive") || !fields.iter().all(is_open);
            // Hidden fields of a public type keep its invariants, and a value that breaks them proves nothing.
            if let Some(parameters) = parameters.filter(|all| all.len() < 10 && !(public && is_sealed)) {
                self.operations.push(Operation {
                    template: format!("{text}{rest}"),
                    body: format!("{{ let value: {own} = {name}{rest}; value }}"),
                    parameters,
                    owner: name.to_string(),
                    private: !public,
                    names_hidden_field: !fields.iter().all(is_open),
                    is_variant: variant.is_some(),
                    conditions: names::conditions(attributes).collect(),
                    ..Operation::default()
                });
            }
        }
    }
}
