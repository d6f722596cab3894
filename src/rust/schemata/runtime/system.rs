// The little that the runtime needs from the operating system. It has no `std`, so that it fits `no_std` crates.

use super::layout::{HEADER_WORDS, RECORD_VARIABLE};

unsafe extern "C" {
    fn getenv(name: *const i8) -> *const i8;
    fn _exit(status: i32) -> !;
}

pub fn exit() -> ! {
    // SAFETY: it takes any status, and does not return.
    unsafe { _exit(113) }
}

/// The decimal value of a variable whose name ends in a NUL, or 0.
pub fn number_in(variable: &str) -> u64 {
    let mut number: u64 = 0;
    // SAFETY: the name ends in a NUL, and so does the value, where the loop stops at the latest.
    unsafe {
        let mut digit = getenv(variable.as_ptr().cast()) as *const u8;
        while !digit.is_null() && (*digit).is_ascii_digit() {
            number = number.wrapping_mul(10).wrapping_add(u64::from(*digit - b'0'));
            digit = digit.add(1);
        }
    }
    number
}

/// The first word of what may be the record.
#[cfg(unix)]
pub fn map_record() -> Option<*mut u64> {
    unsafe extern "C" {
        fn open(path: *const i8, flags: i32, ...) -> i32;
        fn close(descriptor: i32) -> i32;
        fn lseek(descriptor: i32, offset: isize, whence: i32) -> isize;
        fn mmap(at: *mut u8, length: usize, protection: i32, flags: i32, descriptor: i32, offset: isize) -> *mut u8;
    }
    let (read_write_file, seek_end, read_write_memory, shared) = (2, 2, 3, 1);
    // SAFETY: both calls refuse a bad descriptor, and the new mapping replaces no other.
    let map = |descriptor: i32| unsafe {
        let length: isize = lseek(descriptor, 0, seek_end);
        if length < (HEADER_WORDS * 8) as isize {
            return None;
        }
        let start: *mut u8 = mmap(core::ptr::null_mut(), length as usize, read_write_memory, shared, descriptor, 0);
        if start as isize == -1 { None } else { Some(start.cast()) }
    };
    // SAFETY: both strings end in a NUL. The descriptor is our own or -1, and a mapping outlives its descriptor.
    map(super::layout::RECORD_DESCRIPTOR).or_else(|| unsafe {
        let path: *const i8 = getenv(RECORD_VARIABLE.as_ptr().cast());
        let descriptor: i32 = if path.is_null() { -1 } else { open(path, read_write_file) };
        let start: Option<*mut u64> = map(descriptor);
        close(descriptor);
        start
    })
}

#[cfg(windows)]
pub fn map_record() -> Option<*mut u64> {
    type Handle = isize;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetEnvironmentVariableW(name: *const u16, value: *mut u16, size: u32) -> u32;
        fn CreateFileW(
            path: *const u16,
            access: u32,
            share: u32,
            security: usize,
            mode: u32,
            flags: u32,
            like: Handle,
        ) -> Handle;
        fn GetFileSize(file: Handle, high: usize) -> u32;
        fn CreateFileMappingW(file: Handle, security: usize, protect: u32, high: u32, low: u32, name: usize) -> Handle;
        fn MapViewOfFile(mapping: Handle, access: u32, high: u32, low: u32, length: usize) -> *mut u64;
    }
    let (read_write_file, share_all, open_existing, read_write_pages, write_view) = (0xC000_0000, 7, 3, 4, 2);
    let (mut name, mut path) = ([0u16; 32], [0u16; 1024]);
    name.iter_mut().zip(RECORD_VARIABLE.bytes()).for_each(|(wide, byte)| *wide = byte.into());
    // SAFETY: both buffers end in a NUL and have the stated length. The calls refuse a bad handle.
    unsafe {
        GetEnvironmentVariableW(name.as_ptr(), path.as_mut_ptr(), 1024);
        let file: Handle = CreateFileW(path.as_ptr(), read_write_file, share_all, 0, open_existing, 0, 0);
        if file == -1 || (GetFileSize(file, 0) as usize) < HEADER_WORDS * 8 {
            return None;
        }
        let start: *mut u64 =
            MapViewOfFile(CreateFileMappingW(file, 0, read_write_pages, 0, 0, 0), write_view, 0, 0, 0);
        if start.is_null() { None } else { Some(start) }
    }
}
