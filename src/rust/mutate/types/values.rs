//! Values of a function's return type, written so that they compile where the function is.

use std::collections::HashMap;

use itertools::Itertools;
use syn::{Generics, ImplItem, ReturnType, TypeParamBound};

use super::index::{Origin, Types};
use super::shape::{Named, Shape};
use super::summary::Definition;
use crate::base::text::{self, is_one_of};
use crate::rust::names::type_parameters;
use crate::rust::syntax::{Function, spelled};

/// The most values for one function.
const MOST: usize = 5;
/// The most variants of one enum.
const MOST_VARIANTS: usize = 3;
/// The most types to look at for one function. Aliases can be circular, or grow without bound.
const FUEL: usize = 200;
const DEFAULT: &str = "Default::default()";

/// Types of the standard library and of well-known crates whose `Default` asks nothing of their arguments.
const HAVE_DEFAULT: &str = "HashMap HashSet BTreeMap BTreeSet BinaryHeap VecDeque LinkedList PathBuf OsString CString \
    Duration IndexMap IndexSet SmallVec Bytes BytesMut Utf8PathBuf FxHashMap FxHashSet TokenStream TokenStream2";

#[derive(Clone)]
struct Value {
    code: String,
    level: Level,
}

/// Where a value may stand; each level includes those after it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    /// A reference to it lives for ever, and an array may repeat it.
    Literal,
    /// In a `const fn`.
    Constant,
    RunTime,
}

impl Types<'_> {
    pub fn return_values(&self, function: &Function) -> Vec<String> {
        let ReturnType::Type(_, returned) = &function.signature.output else { return vec!["()".to_owned()] };
        let mut shape = Shape::of(returned, self.file).with(&self.bindings(function));
        if shape.any(&mut |part| matches!(part, Shape::Opaque)) {
            return Vec::from_iter(is_plain_iterator(returned).then(|| "None.into_iter()".to_owned()));
        }
        let values = Writer { types: self, function, fuel: FUEL }.values(&shape);
        let allowed = if function.signature.constness.is_some() { Level::Constant } else { Level::RunTime };
        values.into_iter().filter(|value| value.level <= allowed).map(|value| value.code).collect()
    }

    /// What the type parameters, `Self` and the associated types stand for in a function.
    fn bindings(&self, function: &Function) -> HashMap<String, Shape> {
        let mut bindings = HashMap::from([("Self".to_owned(), Shape::Unknown)]);
        let generics: Vec<&Generics> =
            function.outer_generics.into_iter().chain([&function.signature.generics]).collect();
        for (name, bounds) in type_parameters(&generics, |ty, name| *name == spelled(ty)) {
            let has_default =
                bounds.iter().any(|bound| matches!(bound, TypeParamBound::Trait(it) if it.path.is_ident("Default")));
            bindings.insert(name, if has_default { Shape::Defaulted } else { Shape::Unknown });
        }
        if let Some(owner) = function.owner {
            bindings.insert("Self".to_owned(), Shape::of(&owner.self_ty, self.file).with(&bindings));
            // Inherent blocks have no associated types, and may have thousands of functions.
            for item in owner.items.iter().filter(|_| owner.trait_.is_some()).take(FUEL) {
                if let ImplItem::Type(item) = item {
                    let shape = Shape::of(&item.ty, self.file);
                    bindings.insert(format!("Self::{}", item.ident), bounded(shape.with(&bindings)));
                }
            }
        }
        bindings
    }
}

/// `impl Iterator<Item = T>` with a named `T`, and no other bound that an empty `Option` might miss.
fn is_plain_iterator(returned: &syn::Type) -> bool {
    let syn::Type::ImplTrait(opaque) = returned else { return false };
    let traits = opaque.bounds.iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last(),
        _ => None,
    });
    traits.exactly_one().is_ok_and(|only| {
        let item = spelled(&only.arguments);
        ["Iterator", "DoubleEndedIterator", "ExactSizeIterator"].iter().any(|name| only.ident == name)
            && !item.is_empty()
            && text::words(&item).all(|word| word != "impl")
    })
}

/// Gives up on a type that substitution has made too large.
fn bounded(mut shape: Shape) -> Shape {
    let mut parts = 0..FUEL;
    if shape.any(&mut |_| parts.next().is_none()) { Shape::Unknown } else { shape }
}

struct Writer<'a> {
    types: &'a Types<'a>,
    function: &'a Function<'a>,
    fuel: usize,
}

fn listed(level: Level, codes: &[&str]) -> Vec<Value> {
    codes.iter().map(|code| Value { code: (*code).to_owned(), level }).collect()
}

/// Puts each value in place of the `_` at the end of `template`.
fn wrapped(level: Level, template: &str, values: Vec<Value>) -> Vec<Value> {
    let (before, after) = template.rsplit_once('_').unwrap_or((template, ""));
    let wrap = |value: Value| Value { code: format!("{before}{}{after}", value.code), level: level.max(value.level) };
    values.into_iter().map(wrap).collect()
}

impl Writer<'_> {
    fn values(&mut self, shape: &Shape) -> Vec<Value> {
        let Some(fuel) = self.fuel.checked_sub(1) else { return Vec::new() };
        self.fuel = fuel;
        let mut values: Vec<Value> = match shape {
            Shape::Named(named) => self.named(named),
            Shape::Reference { mutable, target } => self.reference(*mutable, target),
            Shape::Array { element, length, file } if *file == self.types.file || length.parse::<u64>().is_ok() => {
                let repeat = |value: Value| Value { code: format!("[{}; {length}]", value.code), ..value };
                self.literals(element).into_iter().map(repeat).collect()
            }
            Shape::Tuple(parts) => self.tuple(parts),
            Shape::Defaulted => listed(Level::RunTime, &[DEFAULT]),
            _ => Vec::new(),
        };
        values.truncate(MOST);
        values
    }

    fn literals(&mut self, shape: &Shape) -> Vec<Value> {
        self.values(shape).into_iter().filter(|value| value.level == Level::Literal).collect()
    }

    fn reference(&mut self, mutable: bool, target: &Shape) -> Vec<Value> {
        match target {
            Shape::Slice(_) if mutable => listed(Level::Constant, &["&mut []"]),
            _ if mutable => Vec::new(),
            Shape::Slice(element) => {
                [listed(Level::Literal, &["&[]"]), wrapped(Level::Literal, "&[_]", self.literals(element))].concat()
            }
            Shape::Named(named) if named.path == ["str"] => listed(Level::Literal, &["\"\"", "\"XX\""]),
            _ => wrapped(Level::Literal, "&_", self.literals(target)),
        }
    }

    /// The parts' first values together, then their second values, and so on.
    fn tuple(&mut self, parts: &[Shape]) -> Vec<Value> {
        let columns: Vec<Vec<Value>> = parts.iter().map(|part| self.values(part)).collect();
        if columns.iter().any(Vec::is_empty) {
            return Vec::new();
        }
        let row = |index: usize| {
            let cells: Vec<&Value> = columns.iter().map(|column| &column[index.min(column.len() - 1)]).collect();
            let codes: Vec<&str> = cells.iter().map(|cell| cell.code.as_str()).collect();
            let code = format!("({}{})", codes.join(", "), if codes.len() == 1 { "," } else { "" });
            Value { code, level: cells.iter().map(|cell| cell.level).max().unwrap_or(Level::Literal) }
        };
        (0..columns.iter().map(Vec::len).max().unwrap_or(1)).map(row).collect()
    }

    fn named(&mut self, named: &Named) -> Vec<Value> {
        // A path that another file wrote may mean nothing here.
        let path = (named.file == self.types.file).then(|| named.path.join("::"));
        match self.types.origin(named) {
            Origin::Local(Definition::Alias { parameters, target }, _) => {
                let argument = |(index, (name, default)): (usize, &(String, Shape))| {
                    (name.clone(), named.arguments.get(index).unwrap_or(default).clone())
                };
                self.values(&bounded(target.clone().with(&parameters.iter().enumerate().map(argument).collect())))
            }
            Origin::Local(Definition::Data { unit_variants, derives_default, .. }, handwritten) => match path {
                Some(path) if !unit_variants.is_empty() => {
                    let variant = |name: &String| Value { code: format!("{path}::{name}"), level: Level::Constant };
                    unit_variants.iter().take(MOST_VARIANTS).map(variant).collect()
                }
                _ if self.may_use_default(*derives_default, handwritten) => listed(Level::RunTime, &[DEFAULT]),
                _ => Vec::new(),
            },
            Origin::Local(Definition::Unusable, _) => Vec::new(),
            Origin::Foreign(name) => self.well_known(&name, named),
            Origin::Standard(full_path) => self.standard(&full_path, path.as_deref(), named),
        }
    }

    /// `new()` is usually the default itself, and a `default` that calls this function would never return.
    fn may_use_default(&self, derived: bool, handwritten: Option<&str>) -> bool {
        let signature = &self.function.signature;
        let is_called = |tokens: &str| text::words(tokens).any(|word| signature.ident == word);
        !(signature.ident == "new" && signature.inputs.is_empty())
            && handwritten.map_or(derived, |tokens| !is_called(tokens))
    }

    /// Names that mean the same in any crate.
    fn well_known(&mut self, name: &str, named: &Named) -> Vec<Value> {
        match named.arguments.first() {
            Some(success) if name == "Result" => wrapped(Level::Constant, "Ok(_)", self.values(success)),
            None if name == "Result" => listed(Level::Constant, &["Ok(())"]),
            _ if is_one_of(name, HAVE_DEFAULT) => listed(Level::RunTime, &[DEFAULT]),
            _ => Vec::new(),
        }
    }

    /// `path` is the type's name where the function is. Values name no type that the signature does not.
    fn standard(&mut self, full_path: &[String], path: Option<&str>, named: &Named) -> Vec<Value> {
        let name = full_path.last().map_or("", String::as_str);
        let inner = named.arguments.first().unwrap_or(&Shape::Unknown);
        let is_text = matches!(inner, Shape::Named(inner) if inner.path == ["str"]);
        let member = |level: Level, member: &str| match path {
            Some(path) => listed(level, &[&format!("{path}::{member}")]),
            None => listed(Level::RunTime, &[DEFAULT]),
        };
        match (name, path) {
            ("bool", _) => listed(Level::Literal, &["true", "false"]),
            ("u8" | "u16" | "u32" | "u64" | "u128" | "usize", _) => listed(Level::Literal, &["0", "1"]),
            ("i8" | "i16" | "i32" | "i64" | "i128" | "isize" | "c_int", _) => listed(Level::Literal, &["0", "1", "-1"]),
            ("f32" | "f64", _) => listed(Level::Literal, &["0.0", "1.0", "-1.0"]),
            ("char", _) => listed(Level::Literal, &["'\\0'", "'X'"]),
            ("String", _) => [member(Level::Constant, "new()"), listed(Level::RunTime, &["\"XX\".into()"])].concat(),
            ("Option", _) => {
                [listed(Level::Constant, &["None"]), wrapped(Level::Constant, "Some(_)", self.values(inner))].concat()
            }
            ("Vec", _) => {
                let single: String = path.map_or("[_].into()".to_owned(), |path| format!("{path}::from([_])"));
                // There, a reference to an array would not become a slice.
                let elements = self.values(inner).into_iter().filter(|element| !element.code.contains("&["));
                [member(Level::Constant, "new()"), wrapped(Level::RunTime, &single, elements.collect())].concat()
            }
            ("Cow" | "Box" | "Rc" | "Arc", _) if is_text => listed(Level::RunTime, &["\"\".into()", "\"XX\".into()"]),
            ("Box" | "Rc" | "Arc", _) if matches!(inner, Shape::Slice(_)) => listed(Level::RunTime, &["[].into()"]),
            ("Cow", Some(path)) => {
                wrapped(Level::Constant, &format!("{path}::Borrowed(_)"), self.reference(false, inner))
            }
            ("Box" | "Rc" | "Arc", Some(path)) => {
                wrapped(Level::RunTime, &format!("{path}::new(_)"), self.values(inner))
            }
            ("Poll", Some(path)) => wrapped(Level::Constant, &format!("{path}::Ready(_)"), self.values(inner)),
            ("Ordering", Some(_)) if full_path.iter().any(|step| step == "cmp") => {
                ["Less", "Equal", "Greater"].map(|variant| member(Level::Constant, variant)).concat()
            }
            ("ExitCode", Some(_)) => ["SUCCESS", "FAILURE"].map(|code| member(Level::Constant, code)).concat(),
            _ => self.well_known(name, named),
        }
    }
}
