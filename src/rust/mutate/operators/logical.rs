//! Swaps `&&` and `||`. A survivor means that no test tells "both" from "either".

use syn::{BinOp, Expr};

use crate::base::model::Operator;
use crate::rust::mutate::site::{Edit, Place, Site};

pub(super) fn edits(site: &Site) -> Vec<Edit> {
    let Some(Expr::Binary(binary)) = site.expression() else { return Vec::new() };
    let replacements: &[&str] = match binary.op {
        BinOp::And(_) if site.place != Place::LetChain => &["||"],
        BinOp::Or(_) => &["&&"],
        _ => &[],
    };
    super::swap_binary(site, binary, Operator::Logical, "logical operator", replacements)
}
