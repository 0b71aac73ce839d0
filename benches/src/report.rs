//! The page of figures.

use std::fs;
use std::path::Path;

use crate::Outcome;

/// Rewrites one section of the page, and leaves the others.
pub fn publish(folder: &Path, heading: &str, text: &str) -> Outcome {
    let machine = fs::read_to_string("/proc/cpuinfo")?;
    let processor = machine
        .lines()
        .find_map(|line| line.strip_prefix("model name\t: "))
        .unwrap_or("a processor");
    let section = format!(
        "{heading}\n\nOn {} cores of {processor}. {text}",
        std::thread::available_parallelism()?
    );
    let path = folder.join("performance-figures.md");
    let page = fs::read_to_string(&path)?;
    let mut sections: Vec<_> = page.split("\n## ").collect();
    match sections
        .iter_mut()
        .find(|old| old.lines().next() == Some(heading))
    {
        Some(old) => *old = &section,
        None => sections.push(&section),
    }
    Ok(fs::write(path, sections.join("\n## "))?)
}

pub fn head<const N: usize>(columns: [&str; N]) -> String {
    row("", columns) + &row("---", ["---:"; N])
}

pub fn row(name: &str, cells: impl IntoIterator<Item: std::fmt::Display>) -> String {
    cells
        .into_iter()
        .fold(format!("| {name} |"), |row, cell| format!("{row} {cell} |"))
        + "\n"
}

pub fn rounded(figure: f64) -> String {
    if figure < 10.0 {
        format!("{figure:.2}")
    } else {
        format!("{figure:.0}")
    }
}
