//! The catalog builder's literal extractors. The builder is a program, so its modules are taken by
//! path.
#![no_main]

#[allow(dead_code, reason = "the extractors make only one kind of fact")]
#[path = "../../catalog/builder/src/fact.rs"]
mod fact;
#[path = "../../catalog/builder/src/sync/javascript.rs"]
mod javascript;
#[path = "../../catalog/builder/src/sync/python.rs"]
mod python;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

libfuzzer_sys::fuzz_target!(|source: &str| {
    if let Ok(value) = javascript::parse_literal(source, &mut Vec::new()) {
        assert!(value.get("headers").is_none());
    }
    python::parse_assignment(source, "providers", &mut Vec::new()).ok();
});
