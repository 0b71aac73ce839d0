//! Fuzzes the schema compiler and every dialect's encoding of schemas.
#![no_main]

mod mutator;

libfuzzer_sys::fuzz_target!(|input: &[u8]| turnpike::fuzz::schemas(input));
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutator::mutate(data, size, max_size, seed)
});
