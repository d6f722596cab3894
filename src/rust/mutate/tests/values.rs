//! The values that replace a function's body.

use itertools::Itertools;

use super::*;

fn values(files: &[(&str, &str)]) -> String {
    let plan = Case::of_files(files).only(&[Operator::FunctionBody]).plan();
    let bodies = plan.mutants.iter().filter(|mutant| mutant.function.ends_with('f'));
    let values = bodies.map(|mutant| mutant.replacement.trim_matches(['{', '}', ' ']));
    values.filter(|value| *value != "panic!()").join(" | ")
}

#[test]
fn standard_types_get_values_that_name_nothing_new() {
    let cases = [
        ("bool", "true | false"),
        ("i64", "0 | 1 | -1"),
        ("&'static str", "\"\" | \"XX\""),
        ("alloc::string::String", "alloc::string::String::new() | \"XX\".into()"),
        ("Option<&[u8]>", "None | Some(&[]) | Some(&[0]) | Some(&[1])"),
        ("std::fmt::Result", "Ok(())"),
        ("io::Result<Vec<bool>>", "Ok(Vec::new()) | Ok(Vec::from([true])) | Ok(Vec::from([false]))"),
        ("(usize, f32)", "(0, 0.0) | (1, 1.0) | (1, -1.0)"),
        ("[u8; N]", "[0; N] | [1; N]"),
        ("Cow<'_, [u8]>", "Cow::Borrowed(&[]) | Cow::Borrowed(&[0]) | Cow::Borrowed(&[1])"),
        ("Vec<&[u8]>", "Vec::new()"),
        ("HashMap<K, V>", "Default::default()"),
        ("char", "'\\0' | 'X'"),
        ("&mut [u8]", "&mut []"),
        ("&bool", "&true | &false"),
        ("&(u8, String)", ""),
        ("(bool,)", "(true,) | (false,)"),
        ("(u8, Mystery)", ""),
        ("Arc<str>", "\"\".into() | \"XX\".into()"),
        ("Box<[u8]>", "[].into()"),
        ("my_rc::Rc<bool>", "my_rc::Rc::new(true) | my_rc::Rc::new(false)"),
        ("Vec<bool, Arena>", "Vec::new() | Vec::from([true]) | Vec::from([false])"),
        ("Poll<io::Result<()>>", "Poll::Ready(Ok(()))"),
        ("ExitCode", "ExitCode::SUCCESS | ExitCode::FAILURE"),
        ("<S as T>::String", ""),
        ("Option<Mystery>", "None"),
        ("cmp::Ordering", "cmp::Ordering::Less | cmp::Ordering::Equal | cmp::Ordering::Greater"),
        ("atomic::Ordering", ""),
        ("impl Iterator<Item = u8> + '_", "None.into_iter()"),
        ("impl Iterator<Item = impl Copy>", ""),
        ("impl Iterator<Item = u8> + Own", ""),
        ("Option<impl Fn()>", ""),
        ("Box<dyn Error>", ""),
        ("&mut u8", ""),
        ("!", ""),
    ];
    for (returned, expected) in cases {
        assert_eq!(values(&[("lib", &format!("fn f() -> {returned} {{ g() }}"))]), expected, "{returned}");
    }
}

#[test]
fn the_workspace_declarations_decide_for_its_own_types() {
    let types = "pub type Result<T, E = Error> = std::result::Result<T, E>; pub type Names = Vec<String>;
        #[derive(Clone, Default)] pub struct Derived(u8); pub struct Plain(u8); pub struct Written(u8);
        #[derive(Default)] pub struct Generic<T>(T); pub enum Mode { On, Off, #[cfg(unix)] Auto, Other(u8) }
        pub type Loop = Option<Round>; pub type Round = Loop; pub type Kind = Mode; pub struct Duration(u8);";
    let defaults = "impl Default for crate::types::Written { fn default() -> Self { Self::off() } }";
    let cases = [
        ("fn f() -> Derived { g() }", "Default::default()"),
        ("fn f() -> Written { g() }", "Default::default()"),
        ("impl Written { fn off() -> Self { g() } }", ""),
        ("fn f() -> Plain { g() }", ""),
        ("impl Derived { fn f() -> Self { g() } }", "Default::default()"),
        ("fn f<T, U>() -> T where U: Default { g() }", ""),
        ("#[derive(Default)] struct Unit; fn f() -> Unit { g() }", ""),
        ("#[derive(Clone)] struct Own(u8); fn f() -> Own { g() }", ""),
        ("enum One { A } fn f() -> One { g() }", ""),
        ("enum Two { A, B } fn f() -> Two { g() }", "Two::A | Two::B"),
        ("mod inner { pub enum Two { A, B } } fn f() -> Two { g() }", "Two::A | Two::B"),
        ("#[cfg(test)] mod t { enum Two { A, B } } fn f() -> Two { g() }", ""),
        ("struct G<T>(T); impl<T> std::default::Default for G<T> {} fn f() -> G<u8> { g() }", "Default::default()"),
        ("struct G<T>(T); impl<T: Zero> Default for G<T> {} fn f() -> G<u8> { g() }", ""),
        ("struct S(u8); #[cfg(unix)] impl Default for S {} impl S {} fn f() -> S { g() }", ""),
        ("const fn f() -> Option<Derived> { g() }", "None"),
        ("fn f() {}", ""),
        ("fn f() -> Generic<Plain> { g() }", ""),
        ("const fn f() -> Derived { g() }", ""),
        ("use types::Result as Res; fn f() -> Res<types::Mode> { g() }", "Ok(types::Mode::On) | Ok(types::Mode::Off)"),
        ("fn f() -> Kind { g() }", ""),
        ("fn f() -> Names { g() }", "Default::default() | [Default::default()].into() | [\"XX\".into()].into()"),
        ("fn f() -> Duration { g() }", ""),
        ("use std::time::Duration; fn f() -> Duration { g() }", "Default::default()"),
        ("fn f<Derived>() -> Derived { g() }", ""),
        ("fn f<T>() -> T where T: Default { g() }", "Default::default()"),
        (
            "impl Iterator for Plain { type Item = u8; fn f() -> Option<Self::Item> { g() } }",
            "None | Some(0) | Some(1)",
        ),
        (
            "fn f() -> Loop { g() }",
            "None | Some(None) | Some(Some(None)) | Some(Some(Some(None))) | Some(Some(Some(Some(None))))",
        ),
    ];
    for (source, expected) in cases {
        assert_eq!(values(&[("lib", source), ("types", types), ("defaults", defaults)]), expected, "{source}");
    }
}

#[test]
fn a_function_that_returns_impl_trait_is_still_mutated_inside() {
    assert_eq!(changes("fn f() -> impl Sized { a..b }", &[]), [".. → ..="]);
}
