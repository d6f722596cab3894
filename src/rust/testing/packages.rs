//! Which members have to be built and tested, for the result to be that of `cargo test --workspace`.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, ensure};
use cargo_metadata::Target;
use itertools::Itertools;

use super::Subject;
use crate::system::process::Supervisor;
use crate::system::sandbox::Sandbox;

#[derive(Clone, Debug)]
pub struct Packages {
    /// What Cargo is asked to build: the tested members, or all if others turn on features of what those use.
    pub built: BTreeSet<String>,
    /// Members that do not depend on the mutated code as far as their manifests say, and may still run it: by starting
    /// a program, or through a package outside the workspace.
    pub outsiders: BTreeSet<String>,
}

/// One line of `cargo tree`.
#[derive(Debug, PartialEq)]
struct Node<'a> {
    depth: usize,
    name: &'a str,
    /// With its version and source.
    package: &'a str,
    features: &'a str,
}

impl Packages {
    /// The sandbox must have been synced, since Cargo may write the lock file.
    pub fn choose(subject: &Subject, sandbox: &Sandbox) -> Packages {
        let (workspace, tested) = (&subject.cargo.workspace, &subject.tested);
        let all = workspace.member_names();
        if all == *tested {
            return Packages { built: all, outsiders: BTreeSet::new() };
        }
        let (whole, part) = rayon::join(|| tree(subject, sandbox, &all), || tree(subject, sandbox, tested));
        // Where Cargo does not say, the wider choice is the safe one.
        let (is_unified, has_chain) = match (whole, part) {
            (Ok(whole), Ok(part)) => {
                let (whole, part) = (nodes(&whole), nodes(&part));
                (has_same_features(&part, &whole), leads_back_into(&whole, &all))
            }
            _ => (false, true),
        };
        let is_program = |target: &Target| target.is_bin() || target.is_example() || target.is_cdylib();
        let mut targets = tested.iter().filter_map(|name| workspace.member(name)).flat_map(|member| &member.targets);
        let can_be_reached = subject.focus.is_none() && (has_chain || targets.any(is_program));
        let outsiders = if can_be_reached { &all - tested } else { BTreeSet::new() };
        Packages { built: if is_unified { tested.clone() } else { all }, outsiders }
    }
}

/// The notice for a workspace that builds only in part.
pub fn not_unified(cause: &str) -> String {
    format!("The whole workspace does not build, so its other members' features and tests were left out: {cause}")
}

fn tree(subject: &Subject, sandbox: &Sandbox, packages: &BTreeSet<String>) -> Result<String> {
    let listing = sandbox.scratch().join(format!("tree{}", packages.len()));
    let mut job = subject.cargo.job("cargo", |path| sandbox.locate(path));
    job = job.with(["tree", "--prefix=depth", "--format=|{p}|{f}|"]).with(subject.cargo.selection(packages));
    job.stdout_file = Some(listing.clone());
    let finished = Supervisor::start()?.run(&job)?;
    ensure!(finished.succeeded(), "{}", finished.tail(5));
    Ok(std::fs::read_to_string(listing)?)
}

fn nodes(tree: &str) -> Vec<Node<'_>> {
    fn node(line: &str) -> Option<Node<'_>> {
        let (depth, rest) = line.split_once('|')?;
        let (package, features) = rest.rsplit_once('|')?.0.rsplit_once('|')?;
        Some(Node { depth: depth.parse().ok()?, name: package.split(' ').next()?, package, features })
    }
    tree.lines().filter_map(node).collect()
}

/// A package has several sets of features if it is built both for the host and for the target.
fn has_same_features(part: &[Node], whole: &[Node]) -> bool {
    fn by_package<'a>(nodes: &[Node<'a>]) -> HashMap<&'a str, BTreeSet<&'a str>> {
        nodes.iter().map(|node| (node.package, node.features)).into_grouping_map().collect()
    }
    let whole = by_package(whole);
    by_package(part).iter().all(|(package, features)| whole.get(package) == Some(features))
}

/// Whether a package from outside the workspace depends on a member.
fn leads_back_into(nodes: &[Node], members: &BTreeSet<String>) -> bool {
    let mut path: Vec<&str> = Vec::new();
    nodes.iter().any(|node| {
        path.truncate(node.depth);
        let leads_back = members.contains(node.name) && path.last().is_some_and(|parent| !members.contains(*parent));
        path.push(node.name);
        leads_back
    })
}

#[test]
fn other_members_matter_if_they_add_a_feature_or_reach_back_through_a_stranger() {
    let members = ["a", "b", "u"].map(String::from).into();
    let part = nodes("0|a v1 (/a)||\n1|u v1 (/u)|std|\n");
    let same = nodes("0|a v1 (/a)||\n1|u v1 (/u)|std|\n\n0|b v1 (/b)||\n1|far v2||\n1|u v1 (/u)|std| (*)\n");
    let other = nodes("0|a v1 (/a)||\n1|u v1 (/u)|std,x|\n\n0|b v1 (/b)||\n1|far v2||\n2|u v1 (/u)|std,x| (*)\n");
    assert_eq!((has_same_features(&part, &same), leads_back_into(&same, &members)), (true, false));
    assert_eq!((has_same_features(&part, &other), leads_back_into(&other, &members)), (false, true));
}
