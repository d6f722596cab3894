//! Keeps the head and tail of a stream that may never end.

/// Bytes kept at each end.
const KEPT: usize = 256 * 1024;

#[derive(Default)]
pub(super) struct Output {
    head: Vec<u8>,
    tail: Vec<u8>,
    dropped: usize,
}

impl Output {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        if self.tail.len() > 2 * KEPT {
            let surplus = self.tail.len() - KEPT;
            self.tail.drain(..surplus);
            self.dropped += surplus;
        }
    }

    /// Whether `text` ends within the last `recent` bytes.
    pub(super) fn just_got(&self, text: &str, recent: usize) -> bool {
        let latest = if self.tail.is_empty() { &self.head } else { &self.tail };
        let window = &latest[latest.len().saturating_sub(recent + text.len())..];
        String::from_utf8_lossy(window).contains(text)
    }

    pub(super) fn into_text(mut self) -> String {
        if self.dropped > 0 {
            self.head.extend(format!("\n[{} bytes left out]\n", self.dropped).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

#[test]
fn endless_output_keeps_both_ends() {
    let mut output = Output::default();
    output.push(b"first");
    for _ in 0..1000 {
        output.push(&[0xff; 4096]);
    }
    output.push(b"la");
    output.push(b"st");
    assert!(output.just_got("last", 2) && !output.just_got("first", 2));
    let text = output.into_text();
    assert!(text.starts_with("first") && text.ends_with("last") && text.contains("bytes left out"));
    assert!(text.chars().count() < 4 * KEPT);
}
