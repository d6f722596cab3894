//! The tiny crate that instrumented code calls. We carry its source, and the user's compiler builds it.

pub(super) mod layout;
// Compiled here as well, so that lints and tests see them.
#[cfg(test)]
mod circles;
#[cfg(test)]
#[allow(dead_code)] // Only instrumented code calls it.
mod iterator;
#[cfg(test)]
mod standstill;
#[cfg(test)]
pub mod steering;
#[cfg(test)]
mod switches;
#[cfg(test)]
mod system;
#[cfg(test)]
#[allow(dead_code)] // Only instrumented code calls it.
mod types;

pub const CRATE_NAME: &str = "__deployproof";

/// The crate as one file of edition 2018.
pub fn source() -> String {
    let (layout, system) = (include_str!("layout.rs"), include_str!("system.rs"));
    let (switches, steering) = (include_str!("switches.rs"), include_str!("steering.rs"));
    let (types, iterator) = (include_str!("types.rs"), include_str!("iterator.rs"));
    let (circles, standstill) = (include_str!("circles.rs"), include_str!("standstill.rs"));
    format!(
        "#![no_std]\nmod layout {{{layout}}}\nmod system {{{system}}}\nmod switches {{{switches}}}\n\
         mod steering {{{steering}}}\nmod types {{{types}}}\nmod iterator {{{iterator}}}\nmod circles {{{circles}}}\n\
         mod standstill {{{standstill}}}\n\
         pub use {{iterator::*, steering::*, switches::*, types::*}};\n"
    )
    .replace("unsafe extern", "extern")
        + &crate::system::process::fork_server_source()
}

#[test]
fn with_no_mutant_active_every_switch_is_off() {
    switches::enter(0);
    switches::tick();
    switches::reach(1);
    assert!(!switches::on(1) && !switches::is(1) && !switches::compare(1, layout::EQUAL, &1u8, &1u8));
    assert!(switches::seen(1, false, true, true) && !switches::seen(1, true, false, true));
    assert!(!switches::bitwise(1, layout::BOTH_BITS_SET, &true, &true));
}

#[test]
fn a_declared_type_never_has_the_name_of_a_primitive() {
    #[allow(non_camel_case_types)]
    struct u64;
    assert!(std::any::type_name::<u64>().ends_with("::u64"));
    assert_eq!(std::any::type_name::<&&mut core::primitive::u64>(), "&&mut u64");
}

#[test]
fn only_the_same_places_in_the_same_order_are_a_circle() {
    let goes_on = |place: fn(usize) -> usize| (0..5000).all(|step| circles::goes_on(step, place(step) as u32));
    assert!(goes_on(|_| 7) && goes_on(|step| step % 300) && goes_on(|step| usize::from(step == 4000)));
    assert!(!goes_on(|step| step.count_ones() as usize) && !goes_on(|step| usize::from(step > 2000 && step % 99 == 0)));
}
