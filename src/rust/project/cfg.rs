//! What decides whether a piece of code is compiled.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::Attribute;

use crate::rust::syntax;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cfg {
    pub test_only: bool,
    /// Each thing that can leave the code out of a build, such as a `cfg`, as text without blanks.
    pub conditions: BTreeSet<String>,
}

impl Cfg {
    pub fn of(attributes: &[Attribute]) -> Cfg {
        let cfgs = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        let text =
            |attribute: &Attribute| attribute.meta.to_token_stream().to_string().replace(' ', "").replace(",)", ")");
        Cfg { test_only: syntax::is_test_code(attributes), conditions: cfgs.map(text).collect() }
    }

    pub fn and(&self, other: &Cfg) -> Cfg {
        Cfg { test_only: self.test_only || other.test_only, conditions: &self.conditions | &other.conditions }
    }

    /// Whether every test build that passes `other` passes this too.
    pub fn is_as_wide_as(&self, other: &Cfg) -> bool {
        self.conditions.difference(&other.conditions).all(|condition| condition == "cfg(test)")
    }
}
