//! Keeps the folders of `src/` free of import cycles, which the compiler allows within a crate.
//!
//! Modules are compared with their siblings, at every depth. Two files in one folder may import
//! each other, but no cycle may pass through a folder. Test code may import anything.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// A path from the crate's root, such as `["kernel", "turn", "TurnRunner"]`.
type ItemPath = Vec<String>;

/// The imports of a crate's modules.
#[derive(Default)]
struct Crate {
    /// The paths that each module names, in a `use` or in its code.
    imports: BTreeMap<ItemPath, Vec<ItemPath>>,
    /// Where each name that a module has from a `use` comes from.
    aliases: BTreeMap<ItemPath, ItemPath>,
}

/// Collects the paths in one file.
struct ImportFinder<'a> {
    module: ItemPath,
    found: &'a mut Crate,
}

impl Crate {
    fn read(source_folder: &Path) -> Self {
        let mut found = Self::default();
        found.add_folder(source_folder, &[]);
        found
    }

    fn add_folder(&mut self, folder: &Path, module: &[String]) {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_stem().unwrap().to_str().unwrap();
            if name == "tests" || name == "testing" {
                continue;
            }
            let child = [module, &[name.to_owned()]].concat();
            if path.is_dir() {
                self.add_folder(&path, &child);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let source = fs::read_to_string(&path).unwrap();
                let is_folders_own = name == "mod" || name == "lib";
                self.add_module(if is_folders_own { module } else { &child }, &source);
            }
        }
    }

    fn add_module(&mut self, module: &[String], source: &str) {
        self.imports.entry(module.to_vec()).or_default();
        let mut finder = ImportFinder {
            module: module.to_vec(),
            found: self,
        };
        finder.visit_file(&syn::parse_file(source).unwrap());
    }

    /// One cycle for each folder that is in any, as `a -> b -> a`.
    fn cycles(&self) -> Vec<String> {
        let edges = self.sibling_edges();
        let mut cycles = Vec::new();
        for module in edges.keys().filter(|module| self.is_folder(module)) {
            let mut route = vec![module];
            if extend_to_cycle(&edges, &mut route, &mut BTreeSet::new()) {
                let names: Vec<String> = route.iter().map(|step| step.join("::")).collect();
                cycles.push(names.join(" -> "));
            }
        }
        cycles
    }

    /// An import counts between the two siblings under which its ends lie.
    fn sibling_edges(&self) -> BTreeMap<ItemPath, BTreeSet<ItemPath>> {
        let mut edges: BTreeMap<ItemPath, BTreeSet<ItemPath>> = BTreeMap::new();
        for (importer, paths) in &self.imports {
            for path in paths {
                let imported = self.defining_module(path);
                let pairs = importer.iter().zip(&imported);
                let depth = pairs.take_while(|(left, right)| left == right).count();
                if depth < importer.len() && depth < imported.len() {
                    let targets = edges.entry(importer[..=depth].to_vec()).or_default();
                    targets.insert(imported[..=depth].to_vec());
                }
            }
        }
        edges
    }

    /// The module that defines the item at `path`, following re-exports.
    fn defining_module(&self, path: &[String]) -> ItemPath {
        for length in 1..=path.len() {
            let prefix = &path[..length];
            if self.imports.contains_key(prefix) {
                continue;
            }
            return match self.aliases.get(prefix) {
                Some(origin) if origin != prefix => self.defining_module(origin),
                _ => path[..length - 1].to_vec(),
            };
        }
        path.to_vec()
    }

    fn is_folder(&self, module: &[String]) -> bool {
        let mut modules = self.imports.keys();
        modules.any(|other| other.len() > module.len() && other.starts_with(module))
    }
}

/// Searches for a way from the end of `route` back to its start, and leaves it in `route`.
fn extend_to_cycle<'a>(
    edges: &'a BTreeMap<ItemPath, BTreeSet<ItemPath>>,
    route: &mut Vec<&'a ItemPath>,
    visited: &mut BTreeSet<&'a ItemPath>,
) -> bool {
    let last = *route.last().unwrap();
    for next in edges.get(last).into_iter().flatten() {
        route.push(next);
        if next == route[0] {
            return true;
        }
        if visited.insert(next) && extend_to_cycle(edges, route, visited) {
            return true;
        }
        route.pop();
    }
    false
}

impl ImportFinder<'_> {
    /// A path that starts with another crate's name ends up inside this module, and so is harmless.
    fn absolute(&self, segments: &[String]) -> ItemPath {
        let mut path = self.module.clone();
        for segment in segments {
            match segment.as_str() {
                "crate" => path.clear(),
                "super" => path.truncate(path.len() - 1),
                "self" => {}
                _ => path.push(segment.clone()),
            }
        }
        path
    }

    fn add_import(&mut self, segments: &[String]) {
        let path = self.absolute(segments);
        let imports = self.found.imports.get_mut(&self.module).unwrap();
        imports.push(path);
    }

    fn add_use(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.add_use(&with(&path.ident), &path.tree),
            syn::UseTree::Name(name) => self.add_alias(&with(&name.ident), &name.ident),
            syn::UseTree::Rename(name) => self.add_alias(&with(&name.ident), &name.rename),
            syn::UseTree::Glob(_) => self.add_import(prefix),
            syn::UseTree::Group(group) => {
                for item in &group.items {
                    self.add_use(prefix, item);
                }
            }
        }
    }

    fn add_alias(&mut self, segments: &[String], name: &syn::Ident) {
        self.add_import(segments);
        let alias = self.absolute(&[name.to_string()]);
        let origin = self.absolute(segments);
        if !origin.starts_with(&alias) {
            self.found.aliases.insert(alias, origin);
        }
    }
}

impl Visit<'_> for ImportFinder<'_> {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter();
        let segments: Vec<String> = segments.map(|segment| segment.ident.to_string()).collect();
        self.add_import(&segments);
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident == "tests" || item.content.is_none() {
            return;
        }
        let file_module = self.module.clone();
        self.module.push(item.ident.to_string());
        self.found.imports.entry(self.module.clone()).or_default();
        visit::visit_item_mod(self, item);
        self.module = file_module;
    }
}

/// A crate from pairs of a module's path and its source.
fn crate_of(modules: &[(&str, &str)]) -> Crate {
    let mut found = Crate::default();
    for (module, source) in modules {
        let module: ItemPath = module.split("::").map(str::to_owned).collect();
        found.add_module(&module, source);
    }
    found
}

#[test]
fn no_folder_is_in_an_import_cycle() {
    let source_folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");

    let cycles = Crate::read(&source_folder).cycles();

    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}

#[test]
fn a_cycle_is_found_through_a_re_export_and_a_path_in_code() {
    let found = crate_of(&[
        ("kernel", "pub use turn::Runner;"),
        ("kernel::turn", "pub use runner::Runner;"),
        (
            "kernel::turn::runner",
            "fn run() { super::super::meter::charge() }",
        ),
        ("kernel::meter", "use crate::kernel::Runner;"),
    ]);

    let expected = ["kernel::turn -> kernel::meter -> kernel::turn"];
    assert_eq!(found.cycles(), expected);
}

#[test]
fn imports_that_go_one_way_are_no_cycle() {
    let found = crate_of(&[
        ("turn", ""),
        ("turn::runner", "use crate::{budget::Meter, model};"),
        ("model", "use crate::budget::Meter;"),
        ("budget", "mod tests { use crate::turn; }"),
    ]);

    assert!(found.cycles().is_empty());
}
