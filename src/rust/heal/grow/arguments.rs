//! Arguments for a call that is added to a test: its own variables, and literals like its own.

use std::collections::BTreeMap;

use quote::ToTokens;
use syn::{GenericArgument, Signature, Type};

use super::write::spell_literal;
use crate::base::text::words;
use crate::heal::random::{Form, form_of};
use crate::heal::template::{Code, Part, Template};
use crate::rust::names::{generic_arguments, last_name, type_arguments};

const POINTERS: [&str; 4] = ["Arc", "Box", "Pin", "Rc"];

/// One of a test's variables, with the type that a run has shown.
pub struct Variable {
    pub name: String,
    /// Behind any references and pointers, as is the next.
    pub ty: Type,
    pub base: String,
    pub is_shared: bool,
    /// It may borrow another variable, which then cannot change while this one is in use.
    pub borrows: bool,
}

impl Variable {
    pub fn new(name: &str, type_name: &str) -> Option<Variable> {
        let mut ty: Type = syn::parse_str(type_name).ok()?;
        let is_shared = matches!(&ty, Type::Reference(it) if it.mutability.is_none());
        loop {
            ty = match &ty {
                Type::Reference(it) => (*it.elem).clone(),
                Type::Path(it) if POINTERS.contains(&&*last_name(&it.path)) => {
                    (*type_arguments(&it.path, false).first()?).clone()
                }
                _ => break,
            };
        }
        let borrows = type_name.contains(['&', '\'']);
        Some(Variable { name: name.to_owned(), base: base_name(&ty), ty, is_shared, borrows })
    }
}

pub fn base_name(ty: &Type) -> String {
    match ty {
        Type::Reference(it) => base_name(&it.elem),
        Type::Path(it) => last_name(&it.path),
        _ => String::new(),
    }
}

/// Those of a named type, without lifetimes.
pub fn arguments_of(ty: &Type) -> impl Iterator<Item = &GenericArgument> {
    if let Type::Path(it) = ty { Some(generic_arguments(&it.path)) } else { None }.into_iter().flatten()
}

pub struct Arguments<'a> {
    pub template: &'a mut Template,
    pub signature: &'a Signature,
    /// What `Self` and the owner's type parameters stand for.
    pub types: BTreeMap<String, Type>,
    pub variables: &'a [&'a Variable],
    /// The variables that have been passed.
    pub used: Vec<String>,
}

impl Arguments<'_> {
    /// `name` is the parameter's.
    pub fn of(&mut self, ty: &Type, name: &str) -> Option<Code> {
        let (text, base) = (ty.to_token_stream().to_string().replace(' ', ""), base_name(ty));
        if let Some(form) = form_of(&words(&text).filter(|it| *it != "static").collect::<String>()).or(match ty {
            Type::Reference(it) if it.mutability.is_none() && base == "str" => Some(Form::Text),
            _ => None,
        }) && !text.contains('[')
            && (form == Form::Text || matches!(ty, Type::Path(_)))
        {
            return self.literal(form, name);
        }
        match ty {
            Type::Reference(it) => {
                let sign = if it.mutability.is_some() { "&mut " } else { "&" };
                match (self.variable(&it.elem), &*it.elem) {
                    (Some(variable), _) => Some(Code::text(format!("{sign}{variable}"))),
                    _ if text.ends_with("[u8]") && it.mutability.is_none() => self.literal(Form::Bytes, name),
                    (_, Type::Slice(slice)) => Some(self.of(&slice.elem, name)?.between(&format!("{sign}["), "]")),
                    _ => Some(self.of(&it.elem, name)?.between(sign, "")),
                }
            }
            Type::Tuple(it) => Some(self.list(it.elems.iter(), ", ", name)?.between("(", ")")),
            Type::ImplTrait(_) => self.for_bounds(&text, name),
            Type::Path(path) => {
                let inner = type_arguments(&path.path, false);
                match (base.as_str(), &inner[..]) {
                    _ if let Some(known) = self.types.get(&text).filter(|_| text != "Self").cloned() => {
                        self.of(&known, name)
                    }
                    _ if let Some(bounds) = self.bounds_of(&text) => self.for_bounds(&bounds, name),
                    ("String", _) => Some(self.literal(Form::Text, name)?.between("", ".to_string()")),
                    ("Bytes" | "Cow", _) => Some(self.literal(Form::Text, name)?.between("", ".into()")),
                    ("Duration", _) => Some(
                        self.literal(Form::Integer(0, 1000), name)?.between("std::time::Duration::from_millis(", ")"),
                    ),
                    ("Option", [inner]) => {
                        Some(self.of(inner, name).map_or(Code::text("None"), |it| it.between("Some(", ")")))
                    }
                    ("Range", [inner]) => self.list([*inner, *inner], "..", name),
                    _ if let Some(variable) = self.variable(ty) => Some(Code::text(format!("{variable}.clone()"))),
                    ("Vec", [inner, ..]) => Some(self.of(inner, name)?.between("vec![", "]")),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn list<'t>(&mut self, types: impl IntoIterator<Item = &'t Type>, separator: &str, name: &str) -> Option<Code> {
        let all: Vec<Vec<Part>> = types.into_iter().map(|ty| Some(self.of(ty, name)?.0)).collect::<Option<_>>()?;
        Some(Code(all.join(&Part::Text(separator.to_owned()))))
    }

    /// The last variable of that type which has not been passed yet.
    fn variable(&mut self, ty: &Type) -> Option<String> {
        let written = base_name(ty);
        let base = self.types.get(&written).map_or(written, base_name);
        let fits = |it: &&&Variable| {
            (it.base == base || base == "Path" && it.base == "PathBuf") && !self.used.contains(&it.name)
        };
        let found = self.variables.iter().rfind(fits).filter(|_| base.starts_with(char::is_uppercase))?;
        Some(self.used.push_mut(found.name.clone()).clone())
    }

    /// The text of all that the signature asks of one of its own type parameters.
    fn bounds_of(&self, parameter: &str) -> Option<String> {
        let generics = &self.signature.generics;
        let declared = generics.type_params().find(|it| it.ident == parameter)?;
        Some(format!("{} {}", declared.to_token_stream(), generics.where_clause.to_token_stream()).replace(' ', ""))
    }

    fn for_bounds(&mut self, bounds: &str, name: &str) -> Option<Code> {
        let number: Type = syn::parse_quote!(usize);
        let own = self.types.get("Self").and_then(|ty| arguments_of(ty).next());
        let item = if let Some(GenericArgument::Type(ty)) = own { ty.clone() } else { number.clone() };
        let has = |signs: &[&str]| signs.iter().any(|sign| bounds.contains(sign));
        match () {
            _ if has(&["Fn(", "FnMut(", "FnOnce("]) => None,
            _ if has(&["RangeBounds"]) => self.list([&number, &number], "..", name),
            _ if has(&["IntoIterator"]) => Some(self.list([&item, &item], ", ", name)?.between("[", "]")),
            _ if has(&["<Path"]) => Some(Code::text(format!("&{}", self.variable(&syn::parse_quote!(Path))?))),
            _ if has(&["<str>", "String", "Display", "<[u8]>"]) => self.literal(Form::Text, name),
            _ if has(&["Borrow", "Equivalent", "Hash", "Ord"]) => self.of(&item, name),
            _ => None,
        }
    }

    fn literal(&mut self, form: Form, name: &str) -> Option<Code> {
        let surroundings = format!("{} {name}", self.signature.ident);
        let value = self.template.start_value(form, &surroundings)?;
        Some(Code(vec![self.template.add_slot(&spell_literal(&value, form, ""), value, form, &surroundings)]))
    }
}
