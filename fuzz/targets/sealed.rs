//! Fuzzes sealed state and resume tokens.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| turnpike::fuzz::sealed(input));
