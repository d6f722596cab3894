// Tells whether a process is in the very state that it was in before. If so, and nothing came from outside meanwhile, it
// will come back to that state for ever.

#[derive(Clone, Copy)]
pub struct State {
    /// Of the registers and all private memory.
    pub digest: u64,
    /// How many reads and writes the process had made before this look, and after it.
    pub transfers: (u64, u64),
}

#[cfg(not(target_os = "linux"))]
pub fn look(_: &dyn Fn(State)) {}

#[cfg(target_os = "linux")]
pub use self::linux::look;

#[cfg(target_os = "linux")]
mod linux {
    use super::State;

    /// More memory than this is not worth reading.
    const MOST_BYTES: usize = 128 << 20;

    unsafe extern "C" {
        fn _setjmp(registers: *mut u64) -> i32;
        fn open(path: *const i8, flags: i32, ...) -> i32;
        fn read(descriptor: i32, buffer: *mut u8, length: usize) -> isize;
        fn close(descriptor: i32) -> i32;
    }

    /// Hands the state to `take`, since a returned one would lie in the memory that the next look reads. It does not if
    /// the state cannot be told, or if there are more threads than libtest's own and the test's.
    #[inline(never)]
    pub fn look(take: &dyn Fn(State)) {
        let mut registers = [0u64; 128];
        // SAFETY: the buffer is larger than a `jmp_buf`, and nothing ever jumps back.
        unsafe { _setjmp(registers.as_mut_ptr()) };
        hand_over(registers.as_ptr() as usize, take);
        // SAFETY: it is a local. The read keeps this frame alive until here.
        unsafe { core::ptr::read_volatile(registers.as_ptr()) };
    }

    #[inline(never)]
    fn hand_over(top: usize, take: &dyn Fn(State)) {
        look_from(top).into_iter().for_each(take)
    }

    /// What lies on this thread's stack below `top` is dead, or our own.
    #[inline(never)]
    fn look_from(top: usize) -> Option<State> {
        let mut buffer = [0u8; 1 << 15];
        let before: u64 = transfers(&mut buffer)?;
        if number_after(text_of("/proc/self/status\0", &mut buffer, true)?, "Threads:")? > 2 {
            return None;
        }
        let (mut digest, mut total): (u64, usize) = (0, 0);
        for line in text_of("/proc/self/maps\0", &mut buffer, true)?.lines().filter(|line| line.contains(" rw-p ")) {
            let mut ends = line.split(&['-', ' '][..]).map(|hex| usize::from_str_radix(hex, 16).ok());
            let (start, end): (usize, usize) = (ends.next()??, ends.next()??);
            let start: usize = if (start..end).contains(&top) { top } else { start };
            total += end - start;
            if total > MOST_BYTES {
                return None;
            }
            for word in (start..end).step_by(8) {
                // SAFETY: the kernel has just listed it as readable, and the only other thread waits for this one.
                let value: u64 = unsafe { core::ptr::read_volatile(word as *const u64) };
                digest = (digest ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
            }
        }
        Some(State { digest, transfers: (before, transfers(&mut buffer)?) })
    }

    /// It makes one read itself, which the next count includes.
    fn transfers(buffer: &mut [u8]) -> Option<u64> {
        let counts: &str = text_of("/proc/self/io\0", buffer, false)?;
        Some(number_after(counts, "syscr:")? + number_after(counts, "syscw:")?)
    }

    fn number_after(text: &str, key: &str) -> Option<u64> {
        text.lines().find_map(|line| line.strip_prefix(key))?.trim().parse().ok()
    }

    /// `path` ends in a NUL. `None` if the file does not fit.
    fn text_of<'a>(path: &str, buffer: &'a mut [u8], to_the_end: bool) -> Option<&'a str> {
        let mut length: usize = 0;
        // SAFETY: each read stays within the buffer, and both calls refuse a bad descriptor.
        unsafe {
            let descriptor: i32 = open(path.as_ptr().cast(), 0);
            loop {
                let count: isize = read(descriptor, buffer[length..].as_mut_ptr(), buffer.len() - length);
                length += count.max(0) as usize;
                if count <= 0 || !to_the_end {
                    break;
                }
            }
            close(descriptor);
        }
        if length == 0 || length == buffer.len() { None } else { core::str::from_utf8(&buffer[..length]).ok() }
    }
}
