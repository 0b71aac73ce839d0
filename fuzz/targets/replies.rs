//! Fuzzes the framers and every dialect's decoder.
#![no_main]

mod mutator;

libfuzzer_sys::fuzz_target!(|input: &[u8]| turnpike::fuzz::replies(input));
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutator::mutate(data, size, max_size, seed)
});
