//! What systems other than Linux cannot do.

pub fn can_confine() -> bool {
    false
}

pub fn can_cut_network() -> bool {
    false
}

pub fn adopt_orphans() {}

pub fn is_deadlocked_group(_: i32) -> bool {
    false
}
