//! The search, on a template whose runs are scripted.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::find::{Find, Observation, Observed, Variants};
use super::random::{Form, Literal, Random};
use super::search::search;
use super::template::{Code, Part, Step, StepKind, Template, Variant};
use crate::base::model::{Mutant, MutantIndex, WorkerIndex};
use crate::engine::pool::Pool;
use crate::engine::suite::Mode;
use crate::engine::trace::{Nearest, Pair, Value, Visit};

/// A cart, whose mutants are: `total > 4711` for `>=`; `clear` does nothing; and one that changes no result.
struct Cart(Template);

fn template() -> Template {
    let mut template = Template { origin: "test_shipping".into(), ..Template::default() };
    let mut add = |price: i128| {
        let slot = template.add_slot(&price.to_string(), Literal::Whole(price), Form::Integer(0, 1 << 32), "add");
        Code(vec![Part::Text("cart.add(".into()), slot, Part::Text(");".into())])
    };
    let assertion = StepKind::Assertion { subject: Code::text("cart.ships_free()"), expected: None };
    let steps = [
        (StepKind::Binding(vec!["unused".into()]), Code::text("let unused = other();"), 0),
        (StepKind::Binding(vec!["cart".into()]), Code::text("let mut cart = Cart::new();"), 0),
        (StepKind::Action, add(20), 100),
        (StepKind::Action, add(7), 100),
        (assertion, Code::text("assert!(!cart.ships_free());"), 1),
        (StepKind::Call, Code::text("cart.clear()"), 1),
        (StepKind::View, Code::text("cart.total()"), 1),
    ];
    template.steps = steps.into_iter().map(|(kind, code, most)| Step { kind, code, most }).collect();
    template
}

impl Variants for Cart {
    fn template(&self, _: usize) -> &Template {
        &self.0
    }

    fn run(&self, _: WorkerIndex, _: usize, variant: &Variant, mode: Mode) -> Result<Observed> {
        let (template, mut run) = (&self.0, Observed::default());
        let (count, is_on) = (|step| template.count(variant, step) as i128, |it| mode == Mode::With(MutantIndex(it)));
        let price = |slot| if let Literal::Whole(price) = template.value(variant, slot) { *price } else { 0 };
        let mut total = price(0) * count(2) + price(1) * count(3);
        run.trace.visits.push(Visit::infected(MutantIndex(2)));
        if count(4) > 0 {
            let is_free = total > 4711 || total == 4711 && !is_on(0);
            run.seen.insert(4, Observation { ty: "bool".into(), shown: is_free.to_string(), holds: !is_free });
            let pair = Pair {
                distance: (total - 4711).abs() as f64,
                left: Value::Integer(total),
                right: Value::Integer(4711),
            };
            let nearest = Nearest([Some(pair), None, None]);
            run.trace.visits.push(Visit { infected: total == 4711, nearest, ..Visit::infected(MutantIndex(0)) });
        }
        if count(5) > 0 {
            run.trace.visits.push(Visit::infected(MutantIndex(1)));
            total *= i128::from(is_on(1));
        }
        run.seen
            .extend((count(6) > 0).then(|| (6, Observation { shown: total.to_string(), ..Observation::default() })));
        Ok(run)
    }

    fn objection(&self, _: super::find::Difference) -> Option<&'static str> {
        None
    }
}

#[test]
fn a_boundary_and_an_uncalled_function_each_get_a_short_test_with_a_telling_name() {
    let mutant = |function: &str, original: &str, mutated: &str| Mutant {
        function: function.into(),
        original_code: original.into(),
        mutated_code: mutated.into(),
        ..Mutant::default()
    };
    let mutants =
        [mutant("ships_free", "total >= 4711", "total > 4711"), mutant("clear", "a", ""), mutant("add", "a", "")];
    let survivors: BTreeMap<_, _> = MutantIndex::all(3).zip(&mutants).collect();
    let (cart, pool) = (Cart(template()), Pool::new(2).unwrap());
    let grown =
        search(&cart, &pool, &survivors, [(0, Random::default())].into_iter(), Duration::from_secs(600)).unwrap();

    let spell =
        |_, value: &Literal| if let Literal::Whole(number) = value { number.to_string() } else { String::new() };
    let written = |find: &Find| {
        let template = &cart.0;
        let mut steps =
            find.steps(template, true).into_iter().map(|at| find.render(template, template.steps[at].subject(), spell));
        let name = find.names(template, (&mutants[find.kills[0].0], ""), &find.original().shown, spell).next().unwrap();
        format!("{name}: {} is {}", steps.join(" "), find.original().shown)
    };
    assert_eq!(
        grown.finds.iter().map(written).collect::<Vec<_>>(),
        [
            "test_ships_free_at_the_boundary: let mut cart = Cart::new(); cart.add(4704); cart.add(7); cart.ships_free() is true",
            "test_total_is_0_after_clear: let mut cart = Cart::new(); cart.add(20); cart.clear() cart.total() is 0",
        ]
    );
    assert!(grown.reached.contains(&MutantIndex(2)) && grown.refused.is_empty());
}
