pub fn ships_free(total: u32) -> bool {
    total >= 50
}

pub fn refund(paid: u32, days: u32) -> u32 {
    if days > 30 { 0 } else { paid }
}

#[test]
fn ships() {
    assert!(ships_free(90) && !ships_free(10));
}
