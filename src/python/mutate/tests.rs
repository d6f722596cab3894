use super::*;
use Operator::*;

fn discovered(text: &str) -> Vec<(Mutant, Option<Dropping>)> {
    let source =
        Source { text: text.into(), unreadable: None, role: Role::Product, import_root: "".into(), module: "m".into() };
    let settings = Settings::default();
    let planner = Planner::new(&settings, |_, _| String::new()).unwrap();
    let mutants = discover("m.py".into(), &source, &Lines::All, &planner).unwrap().mutants;
    mutants.iter().for_each(|(it, _)| assert!(Parsed::new(&it.apply(text)).is_ok(), "{}", it.apply(text)));
    mutants
}

#[test]
fn each_construct_has_its_edits() {
    let cases: [(&str, Operator, &[&str]); 24] = [
        ("0 < (a) <= b", Comparison, &["0 <= (a) <= b", "0 >= (a) <= b", "0 < (a) < b", "0 < (a) > b"]),
        ("a is  not b, a in b", Comparison, &["a is b, a in b", "a is  not b, a not in b"]),
        ("a //= b % c", CompoundAssignment, &["a *= b % c"]),
        ("f'{a + b}{a - b=}'", Arithmetic, &["f'{a - b}{a - b=}'"]),
        ("(n := a and b)", Logical, &["(n := a or b)"]),
        ("a if not(b) else-c", Unary, &["a if (b) else-c", "a if not(b) else c"]),
        ("async def f(): g(await h())", Unary, &["async def f(): g(h())"]),
        ("x if'a'in b else y", Condition, &["x if False else y", "x if True else y"]),
        ("[a for a in b if a]", Condition, &["[a for a in b if False]", "[a for a in b if True]"]),
        ("while a: pass", Condition, &["while False: pass"]),
        ("if (n := a): pass", Condition, &[]),
        (
            "@retry(3)\ndef f(a: List[1] = 0x10): pass",
            NumberLiteral,
            &["@retry(4)\ndef f(a: List[1] = 0x10): pass", "@retry(3)\ndef f(a: List[1] = 17): pass"],
        ),
        ("class A:\n 'doc'\n a = rb'x' ", StringLiteral, &["class A:\n 'doc'\n a = rb'XXxXX' "]),
        ("a = f'{b}', ''", StringLiteral, &["a = f'XX{b}', ''", "a = f'{b}', 'XXXX'"]),
        ("__all__ = ['a']; T = TypeVar('T'); cast('A', b)", StringLiteral, &[]),
        ("f.__doc__ = 'a'; A.f.__doc__ += 'b'; g().__doc__: str = 'c'; __doc__ = 'd'", StringLiteral, &[]),
        ("f.__doc__ = a; f.doc = a", Statement, &["f.__doc__ = a; pass"]),
        ("a = 1; a.b = 2; f()", Statement, &["a = 1; pass; f()", "a = 1; a.b = 2; pass"]),
        ("match a:\n case (1): f()\n case _: pass", MatchArm, &["match a:\n case (1) if False: f()\n case _: pass"]),
        ("def f():\n 'doc'\n g()\n return 1", FunctionBody, &["def f():\n 'doc'\n return None"]),
        ("def f(): yield a\ndef g(): return a", ReturnValue, &["def f(): yield None\ndef g(): return a"]),
        (
            "f(a, b); max(a, b); d.get(a, 1)",
            Argument,
            &["f(b, a); max(a, b); d.get(a, 1)", "f(a, b); max(a, b); d.get(a)"],
        ),
        ("a.lower(), min(a)", Method, &["a.upper(), min(a)", "a.lower(), max(a)"]),
        (
            "if TYPE_CHECKING: a = True\nelse: b = True",
            BooleanLiteral,
            &["if TYPE_CHECKING: a = True\nelse: b = False"],
        ),
    ];
    for (text, operator, expected) in cases {
        let all = discovered(text);
        let edited = all.iter().filter(|(it, _)| it.operator == operator).map(|(it, _)| it.apply(text));
        assert_eq!(Vec::from_iter(edited), expected, "{text}");
    }
}

#[test]
fn noise_and_markers_are_named() {
    let cases = [
        ("self._log.info('a', 1 + b)", "logging"),
        ("if a > 1: print(a)", "logging"),
        ("msg = 'a'", "error message"),
        ("def f(): raise NotImplementedError('a')", "placeholder"),
        ("time.sleep(1)", "waiting"),
        ("if sys.version_info < (3, 9): import a", "build condition"),
        ("f(1)  # Pragma: No Mutate", "pragma: no mutate"),
        ("f(1)  #pragma:no  mutate", "pragma: no mutate"),
    ];
    for (text, expected) in cases {
        let reasons: BTreeSet<_> = discovered(text).into_iter().map(|(_, why)| why?.outcome.explanation).collect();
        assert_eq!(reasons, [Some(expected.to_owned())].into(), "{text}");
    }
    assert!(discovered("catalog.info('# pragma: no mutate')").iter().all(|(_, why)| why.is_none()));
}

#[test]
fn ids_outlive_layout_quotes_and_line_ends() {
    let ids = |text: &str| Vec::from_iter(discovered(text).into_iter().map(|(it, _)| (it.function, it.id)));
    let plain = ids("class A:\n  def f(s):\n    g(s.a<1, 'x', 2)\n    return 1\n");
    assert_eq!(plain, ids("\u{feff}\r\nclass A:\r\n\tdef f(s):\r\n\t\tg(\r\ns.a < 1, \"x\", 2,\r\n)\r\n\t\treturn 1"));
    assert!(plain.len() > 5 && plain.iter().all(|(function, _)| function == "A.f"));
}
