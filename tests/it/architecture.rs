//! Keeps `docs/architecture.md` true to the tree.

use std::path::Path;

const PAGE: &str = include_str!("../../docs/architecture.md");

/// The page gives a path from the root, or from the folder that its section is about.
const BASE_FOLDERS: [&str; 5] = ["", "src", "src/kernel", "src/provider", "src/server"];

#[test]
fn every_path_on_the_page_exists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let code_spans = PAGE.split('`').skip(1).step_by(2);
    let paths: Vec<&str> = code_spans
        .filter(|span| span.ends_with(".rs") || span.ends_with('/'))
        .collect();
    assert!(!paths.is_empty());

    for path in paths {
        let exists_under = |base: &&str| root.join(base).join(path).exists();
        assert!(BASE_FOLDERS.iter().any(exists_under), "{path}");
    }
}
