//! What a file declares, as rules of the form "if these words lead outside, then so does this name".

use std::collections::BTreeSet;
use std::ops::Range;

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{Attribute, Fields, Ident, Item, Visibility};

use crate::rust::names::{self, GLOB, Imports, Path, flatten_use};
use crate::rust::syntax::{self, Parsed};

/// Names, punctuation and brackets. Literals and comments are gone.
pub type Words = Vec<String>;

/// Something that leads outside if the words of its declaration do.
pub enum Suspect {
    /// A type, variant, trait, static, macro or unprobed function, wherever it is named.
    Name(String),
    Field(String),
    /// A name that `extern crate` lets any path start with.
    Crate(String),
    Import {
        name: String,
        path: Path,
        is_public: bool,
    },
    /// A glob or a macro call, which puts names that we cannot list into the file.
    UnlistedNames,
    /// `#[macro_use]`, which does that with macros for the whole crate.
    UnlistedMacros,
    /// The functions within these bytes.
    Functions(Range<usize>),
}

#[derive(Default)]
pub struct Declarations {
    pub suspects: Vec<(Words, Suspect)>,
    /// Functions in `extern` blocks.
    pub foreign_functions: Vec<String>,
    pub imports: Imports,
    /// The paths before each `::*`.
    pub globs: Vec<Path>,
    /// What a path may start with because this file declares or imports it.
    pub roots: BTreeSet<String>,
    pub inline_modules: Vec<String>,
    pub macros: BTreeSet<String>,
    pub methods: BTreeSet<String>,
    /// Names that are used as types, and so are not traits.
    pub types: BTreeSet<String>,
    /// Fields, parameters and functions that give a path in the file system.
    pub file_paths: BTreeSet<String>,
}

pub fn words(tokens: impl ToTokens) -> Words {
    fn append(tokens: TokenStream, words: &mut Words) {
        let mut is_joined = false;
        for token in tokens {
            let follows_joint = std::mem::take(&mut is_joined);
            match token {
                TokenTree::Group(group) => {
                    words.push(if group.delimiter() == Delimiter::Brace { "{" } else { "(" }.to_owned());
                    append(group.stream(), words);
                    words.push(")".to_owned());
                }
                TokenTree::Punct(mark) => {
                    is_joined = mark.spacing() == Spacing::Joint;
                    match (words.last_mut().filter(|_| follows_joint), mark.as_char()) {
                        (Some(last), next) if ["::", "->", "=>", ".."].contains(&&*format!("{last}{next}")) => {
                            last.push(next)
                        }
                        _ => words.push(mark.to_string()),
                    }
                }
                TokenTree::Ident(name) => words.push(name.to_string().trim_start_matches("r#").to_owned()),
                TokenTree::Literal(_) => {}
            }
        }
    }
    let mut words = Words::new();
    append(tokens.into_token_stream(), &mut words);
    words
}

pub fn names_file_path(words: &[String]) -> bool {
    words.iter().any(|word| word.ends_with("Path") || word.ends_with("PathBuf"))
}

/// The words that follow one of `keywords`.
fn declared_by<'a>(keywords: &'a [&str], words: &'a [String]) -> impl Iterator<Item = String> + 'a {
    let is_name = |word: &String| word.starts_with(char::is_alphabetic) && word != "ref" && word != "mut";
    let declares = move |triple: &&[String]| triple[0] != "'" && keywords.contains(&&*triple[1]) && is_name(&triple[2]);
    words.windows(3).filter(declares).map(|triple| triple[2].clone())
}

/// Test code is left out, since the search does not call it.
pub fn find(parsed: &Parsed) -> Declarations {
    let mut finder = Finder { parsed, found: Declarations::default() };
    finder.visit_file(&parsed.file);
    finder.found
}

struct Finder<'a> {
    parsed: &'a Parsed,
    found: Declarations,
}

impl Finder<'_> {
    fn suspect(&mut self, tokens: impl ToTokens, suspect: Suspect) {
        self.found.suspects.push((words(tokens), suspect));
    }

    fn name(&mut self, tokens: impl ToTokens, name: &Ident) {
        self.suspect(tokens, Suspect::Name(words(name).concat()));
    }

    fn function(&mut self, whole: &impl ToTokens, attributes: &[Attribute], signature: &syn::Signature) {
        self.suspect(quote!(#(#attributes)* #signature), Suspect::Functions(self.parsed.range(whole)));
        // A `const fn` has no probe, so the search cannot be stopped before it hands out a foreign value.
        if signature.constness.is_some() {
            self.name(&signature.output, &signature.ident);
        }
    }

    /// A derive or attribute macro can give the type any method, and no probe is in those.
    fn data(&mut self, attributes: &[Attribute], generics: &syn::Generics, name: &Ident) {
        let mut header = words(quote!(#(#attributes)* #generics));
        let derives = names::derived(attributes).filter(|name| name.starts_with(char::is_uppercase));
        header.extend(derives.flat_map(|name| [name, "!".to_owned(), "(".to_owned()]));
        self.found.suspects.push((header, Suspect::Name(name.to_string())));
    }

    fn fields(&mut self, fields: &Fields, owner: &Ident) {
        for field in fields {
            match &field.ident {
                Some(name) => self.suspect(&field.ty, Suspect::Field(words(name).concat())),
                None => self.name(&field.ty, owner),
            }
        }
    }

    fn import(&mut self, name: String, path: Path, visibility: &Visibility) {
        let written: Words = path.iter().flat_map(|name| [name.replace("r#", ""), "::".to_owned()]).collect();
        if name == GLOB {
            self.found.globs.push(path);
            return self.found.suspects.push((written, Suspect::UnlistedNames));
        }
        // `use other;` does not make `other` any better known.
        self.found.roots.extend((name != path[0]).then(|| name.clone()));
        let is_public = !matches!(visibility, Visibility::Inherited);
        self.found.suspects.push((written, Suspect::Import { name: name.replace("r#", ""), path, is_public }));
    }

    /// What a macro defines has no probe, so its callers are barred instead.
    fn macro_item(&mut self, name: Option<&Ident>, call: &syn::Macro) {
        let (all, path) = (words(call), &call.path);
        self.found.roots.extend(declared_by(&["mod"], &all));
        let keywords = ["fn", "static", "ref", "mut", "const", "struct", "enum", "type"];
        for declared in declared_by(&keywords, &all).chain(name.map(Ident::to_string)) {
            self.found.suspects.push((all.clone(), Suspect::Name(declared)));
        }
        match name {
            Some(name) => _ = self.found.macros.insert(name.to_string()),
            // Imports in a macro's arguments are not followed one by one.
            None if all.iter().any(|word| word == "use" || word == "include") => {
                self.found.suspects.push((all, Suspect::UnlistedNames))
            }
            None => self.suspect(quote!(#path!()), Suspect::UnlistedNames),
        }
    }

    fn declare(&mut self, name: impl ToTokens, ty: impl ToTokens) {
        if names_file_path(&words(ty)) {
            self.found.file_paths.extend(words(name).pop());
        }
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_item(&mut self, item: &Item) {
        if syntax::is_test_code(syntax::item_attributes(item)) {
            return;
        }
        match item {
            Item::Use(it) => {
                self.found.imports.add(&it.tree);
                flatten_use(&it.tree).into_iter().for_each(|(name, path)| self.import(name, path, &it.vis));
            }
            Item::ExternCrate(syn::ItemExternCrate { attrs, ident, rename, .. }) => {
                let name = rename.as_ref().map_or(ident, |(_, name)| name).to_string();
                self.found.roots.extend(rename.is_some().then(|| name.clone()));
                self.suspect(quote!(#ident::), Suspect::Crate(name));
                if attrs.iter().any(|attribute| attribute.path().is_ident("macro_use")) {
                    self.suspect(quote!(#ident::), Suspect::UnlistedMacros);
                }
            }
            Item::Mod(it) => {
                self.found.roots.extend(words(&it.ident));
                self.found.inline_modules.extend(it.content.as_ref().map(|_| it.ident.to_string()));
            }
            Item::Struct(it) => {
                self.data(&it.attrs, &it.generics, &it.ident);
                self.fields(&it.fields, &it.ident);
            }
            Item::Enum(it) => {
                self.data(&it.attrs, &it.generics, &it.ident);
                it.variants.iter().for_each(|variant| self.fields(&variant.fields, &variant.ident));
            }
            Item::Impl(syn::ItemImpl { attrs, generics, trait_, self_ty, .. }) => {
                let (implemented, bounds) = (trait_.as_ref().map(|(path, _)| path), &generics.where_clause);
                let header = quote!(#(#attrs)* #generics #implemented, #self_ty #bounds);
                self.suspect(header, Suspect::Functions(self.parsed.range(item)));
            }
            Item::Trait(syn::ItemTrait { attrs, ident, supertraits, .. }) => {
                self.name(quote!(#(#attrs)* #supertraits), ident);
                self.suspect(ident, Suspect::Functions(self.parsed.range(item)));
            }
            Item::Fn(it) => self.function(it, &it.attrs, &it.sig),
            Item::Type(it) => self.name(&it.ty, &it.ident),
            Item::Const(it) => self.name(it, &it.ident),
            Item::Static(it) => self.name(it, &it.ident),
            Item::Macro(it) => self.macro_item(it.ident.as_ref(), &it.mac),
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        match item {
            syn::ImplItem::Fn(it) => {
                self.found.methods.insert(it.sig.ident.to_string());
                self.function(it, &it.attrs, &it.sig);
            }
            syn::ImplItem::Const(it) => self.name(it, &it.ident),
            syn::ImplItem::Macro(it) => self.macro_item(None, &it.mac),
            _ => {}
        }
        visit::visit_impl_item(self, item);
    }

    fn visit_trait_item_fn(&mut self, item: &syn::TraitItemFn) {
        self.function(item, &item.attrs, &item.sig);
        visit::visit_trait_item_fn(self, item);
    }

    fn visit_foreign_item_fn(&mut self, item: &syn::ForeignItemFn) {
        self.found.foreign_functions.push(item.sig.ident.to_string());
    }

    fn visit_type_path(&mut self, ty: &syn::TypePath) {
        self.found.types.insert(names::last_name(&ty.path));
        visit::visit_type_path(self, ty);
    }

    fn visit_expr_path(&mut self, expression: &syn::ExprPath) {
        if let [.., owner, function] = &names::segments(&expression.path)[..]
            && function == "new"
        {
            self.found.types.insert(owner.clone());
        }
    }

    fn visit_field(&mut self, field: &syn::Field) {
        self.declare(&field.ident, &field.ty);
        visit::visit_field(self, field);
    }

    fn visit_pat_type(&mut self, parameter: &syn::PatType) {
        self.declare(&parameter.pat, &parameter.ty);
        visit::visit_pat_type(self, parameter);
    }

    fn visit_signature(&mut self, signature: &syn::Signature) {
        self.declare(&signature.ident, &signature.output);
        visit::visit_signature(self, signature);
    }
}
