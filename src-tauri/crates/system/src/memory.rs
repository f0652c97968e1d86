//! Controls the memory use of Smoor's own process.

/// Returns freed memory to the system. glibc would otherwise keep it, in an arena for each thread.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn release_unused() {
    // SAFETY: this is glibc's signature, and any thread may call it at any time with any value.
    #[expect(unsafe_code, reason = "the standard library has no such call")]
    unsafe extern "C" {
        safe fn malloc_trim(to_keep: usize) -> std::ffi::c_int;
    }
    malloc_trim(0);
}

/// Does nothing: allocators other than glibc's return freed memory by themselves.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn release_unused() {}
