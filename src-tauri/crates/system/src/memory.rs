//! The process's own memory.

/// Gives back to the system what has been freed. glibc would keep it, apart for each thread.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn release_unused() {
    // SAFETY: this is glibc's signature, and any thread may call it at any time with any value.
    #[expect(unsafe_code, reason = "the standard library has no such call")]
    unsafe extern "C" {
        safe fn malloc_trim(to_keep: usize) -> std::ffi::c_int;
    }
    malloc_trim(0);
}

/// Other allocators are left to do that in their own time.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn release_unused() {}
