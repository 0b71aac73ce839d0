//! Fuzzes the YAML reader.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| turnpike::fuzz::config(input));
