//! Finds the functions that the search must stay out of, since it calls code with invented arguments.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use regex::Regex;
use syn::visit::{self, Visit};

use super::names::{File, imports};

/// Modules and crates that lead to files, processes or the network.
const PLACES: &str = "fs|fs_err|process|env|libc|nix|rustix|winapi|windows_sys|tempfile|walkdir|glob|git2|duct|xshell|\
    reqwest|ureq|hyper|curl|isahc|surf|tonic|socket2|mio|lettre|ssh2|tungstenite|tokio_tungstenite|rusqlite|sqlx|diesel|\
    postgres|tokio_postgres|mysql|mongodb|redis|sled|rdkafka|lapin|aws_\\w+";
const THINGS: &str = "File|OpenOptions|DirBuilder|Tcp\\w+|UdpSocket|Unix(Stream|Listener|Datagram)|ToSocketAddrs|stdin";
const METHODS: &str = "exists|try_exists|is_file|is_dir|is_symlink|read_dir|read_link|canonicalize|symlink_metadata|\
    to_socket_addrs|lookup_host";

static SIGNS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"\b({PLACES}) ::|\b({THINGS}) (::|\()")).expect("the pattern is valid"));
static CALLS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"([\w .()]*?)(?:\.|::) ({METHODS}) \(")).expect("the pattern is valid"));

#[derive(Clone, Default)]
pub struct Effects {
    /// Names that stand for such things in one file: imports, types that hold them, macros, and foreign functions.
    names: BTreeSet<String>,
    /// The workspace's own methods. Its `is_file` is not the file system's, and is barred itself if it leads there.
    own_methods: BTreeSet<String>,
    /// Fields, parameters and functions that give a path.
    paths: BTreeSet<String>,
}

/// Identifiers and punctuation with one blank between them. Comments and the insides of strings are gone.
fn words(tokens: TokenStream) -> String {
    let word = |token: TokenTree| match token {
        TokenTree::Group(group) => format!("( {}) ", words(group.stream())),
        TokenTree::Literal(_) => String::new(),
        other => format!("{other} "),
    };
    tokens.into_iter().map(word).collect::<String>().replace(": :", "::")
}

fn names_path(words: &str) -> bool {
    words.split(' ').any(|word| word.ends_with("Path") || word.ends_with("PathBuf"))
}

impl Effects {
    /// `files` are all of the workspace's, since macros and foreign functions are used far from their definitions.
    pub fn by_file(files: &[File]) -> Vec<Effects> {
        let mut shared = Definitions(Effects::default());
        let imported = |file: &File| {
            let mut found = Imports(Effects::default());
            found.visit_file(&file.parsed.file);
            found.0
        };
        let mut all: Vec<Effects> = files.iter().map(imported).collect();
        for (file, own) in files.iter().zip(&all) {
            let mut defined = Definitions(own.clone());
            defined.visit_file(&file.parsed.file);
            shared.0.names.extend(defined.0.names.difference(&own.names).cloned());
            shared.0.own_methods.append(&mut defined.0.own_methods);
            shared.0.paths.append(&mut defined.0.paths);
        }
        for own in &mut all {
            own.names.extend(shared.0.names.iter().cloned());
            own.own_methods.clone_from(&shared.0.own_methods);
            own.paths.clone_from(&shared.0.paths);
        }
        all
    }

    /// Whether this code itself may touch the outside. Text that does not lex is taken to.
    pub fn touch(&self, code: &str) -> bool {
        code.parse().map_or(true, |tokens| self.are_in(tokens))
    }

    fn are_in(&self, tokens: TokenStream) -> bool {
        let text = words(tokens);
        let has_paths = names_path(&text);
        let may_be_path =
            |receiver: &str| has_paths || receiver.split(' ').any(|word| word == "as_ref" || self.paths.contains(word));
        SIGNS.is_match(&text)
            || CALLS.captures_iter(&text).any(|call| may_be_path(&call[1]) || !self.own_methods.contains(&call[2]))
            || text.split(' ').any(|word| self.names.contains(word))
    }
}

struct Imports(Effects);

impl Visit<'_> for Imports {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for (name, path) in imports(&item.tree, &[]) {
            if !SIGNS.is_match(&(path.join(" :: ") + " ::")) || matches!(path[0].as_str(), "crate" | "self" | "super") {
                continue;
            }
            let from_glob = "read read_to_string write copy rename remove_file remove_dir remove_dir_all create_dir \
                create_dir_all hard_link set_permissions metadata Command exit abort";
            self.0.names.extend(if name == "*" { from_glob } else { &name }.split_whitespace().map(str::to_owned));
        }
    }
}

struct Definitions(Effects);

impl Definitions {
    fn declare(&mut self, name: impl ToTokens, kind: impl ToTokens) {
        if names_path(&words(kind.to_token_stream())) {
            self.0.paths.extend(words(name.to_token_stream()).split_whitespace().next_back().map(str::to_owned));
        }
    }
}

impl Visit<'_> for Definitions {
    fn visit_field(&mut self, field: &syn::Field) {
        self.declare(&field.ident, &field.ty);
    }

    fn visit_pat_type(&mut self, parameter: &syn::PatType) {
        self.declare(&parameter.pat, &parameter.ty);
    }

    fn visit_signature(&mut self, signature: &syn::Signature) {
        self.declare(&signature.ident, &signature.output);
        visit::visit_signature(self, signature);
    }

    fn visit_item(&mut self, item: &syn::Item) {
        if !crate::rust::syntax::is_test_code(super::names::attributes(item)) {
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.0.own_methods.insert(item.sig.ident.to_string());
        visit::visit_impl_item_fn(self, item);
    }

    fn visit_foreign_item_fn(&mut self, item: &syn::ForeignItemFn) {
        self.0.names.insert(item.sig.ident.to_string());
    }

    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        let holding = item.fields.iter().filter(|field| self.0.are_in(field.ty.to_token_stream()));
        let fields: Vec<String> = holding.filter_map(|field| Some(field.ident.as_ref()?.to_string())).collect();
        self.0.names.extend(fields);
        visit::visit_item_struct(self, item);
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        if self.0.are_in(item.mac.tokens.clone()) {
            // What a macro defines has no probe, so its callers are barred instead.
            let text = words(item.mac.tokens.clone());
            let defined = text.split("fn ").skip(1).filter_map(|rest| rest.split(' ').next());
            let names = defined.filter(|name| name.starts_with(char::is_alphabetic)).map(str::to_owned);
            self.0.names.extend(names.chain(item.ident.iter().map(ToString::to_string)));
        }
    }
}
