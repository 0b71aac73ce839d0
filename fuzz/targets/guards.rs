//! Fuzzes the guards and partial JSON.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| turnpike::fuzz::guards(input));
