//! Makes one variant from another: other literals, or a statement added, repeated or left out.

use super::random::{Form, Literal, Random, TAME};
use super::template::{StepKind, Template, Variant};

/// `value` for `slot`, and with `together` for every slot that has the same value now. `None` if that is not allowed.
pub fn with_value(
    template: &Template,
    base: &Variant,
    slot: usize,
    value: &Literal,
    together: bool,
) -> Option<Variant> {
    let fits = |slot: &usize| {
        let is_in_range = match (template.slots[*slot].form, value) {
            (Some(Form::Integer(least, most)), Literal::Whole(number)) => (least..=most).contains(number),
            (Some(Form::Bool), Literal::Whole(number)) => (0..=1).contains(number),
            (_, Literal::Float(number)) => number.is_finite(),
            (form, _) => form.is_some(),
        };
        is_in_range && template.caution.allows(&template.slots[*slot], value)
    };
    let kind = |slot: usize| template.slots[slot].form.as_ref().map(std::mem::discriminant);
    let is_twin = |other: &usize| {
        *other == slot
            || together && kind(*other) == kind(slot) && template.value(base, *other) == template.value(base, slot)
    };
    let mut variant = base.clone();
    for twin in template.live_slots(base).into_iter().filter(is_twin).filter(fits) {
        template.set_value(&mut variant, twin, value.clone());
    }
    (fits(&slot) && variant != *base).then_some(variant)
}

fn inputs(template: &Template, variant: &Variant) -> Vec<usize> {
    template.live_slots(variant).into_iter().filter(|slot| !template.slots[*slot].is_expected).collect()
}

/// Each way to move one input, or the count of one statement, by `gap` in either direction.
pub fn moved_by(template: &Template, base: &Variant, gap: i128) -> Vec<Variant> {
    let mut variants = Vec::new();
    for gap in [gap, -gap] {
        for slot in inputs(template, base) {
            let value = match template.value(base, slot) {
                Literal::Whole(number) => Literal::Whole(number.saturating_add(gap)),
                Literal::Float(number) => Literal::Float(number + gap as f64),
                Literal::Text(_) if gap.abs() > TAME => continue,
                Literal::Text(text) => {
                    let length = (text.chars().count() as i128 + gap).max(0) as usize;
                    Literal::Text(text.chars().chain(std::iter::repeat('a')).take(length).collect())
                }
            };
            variants.extend([true, false].iter().filter_map(|it| with_value(template, base, slot, &value, *it)));
        }
        for step in (0..template.steps.len()).filter(|step| template.count(base, *step) > 0) {
            let count = usize::try_from(template.count(base, step) as i128 + gap).ok();
            if let Some(count) = count.filter(|count| template.steps[step].most >= *count.max(&1)) {
                template.set_count(variants.push_mut(base.clone()), step, count);
            }
        }
    }
    variants.dedup();
    variants
}

/// `base` with one change, chosen at random. `None` if the choice is not allowed.
pub fn changed(template: &Template, base: &Variant, random: &mut Random) -> Option<Variant> {
    let live = inputs(template, base);
    let steps: Vec<usize> = (0..template.steps.len())
        .filter(|step| template.steps[*step].most > 0 && template.steps[*step].kind != StepKind::View)
        .collect();
    if live.is_empty() || !steps.is_empty() && random.one_in(4) {
        let step = *random.pick(&steps)?;
        let count = match (template.count(base, step), random.below(4)) {
            (0, _) => 1,
            (_, 0) => 0,
            (count, 1) => count + random.below(40),
            (count, _) => count + 1,
        };
        let mut variant = base.clone();
        template.set_count(&mut variant, step, if count > template.steps[step].most { 0 } else { count });
        return Some(variant);
    }
    // The arguments of an added call are the likeliest to need another value.
    let of_calls = steps.iter().filter(|step| template.steps[**step].is_added());
    let added: Vec<usize> =
        of_calls.flat_map(|it| template.steps[*it].code.slots()).filter(|it| live.contains(it)).collect();
    let choice = if added.is_empty() || random.one_in(2) { &live } else { &added };
    let slot = *random.pick(choice)?;
    random.recent = live.iter().map(|slot| template.value(base, *slot).clone()).collect();
    let value = random.vary(template.value(base, slot), template.slots[slot].form?);
    with_value(template, base, slot, &value, !random.one_in(3))
}
