//! Writes Markdown tables, and the page of figures.

use std::fmt::Display;
use std::path::Path;
use std::{fs, thread};

use crate::BenchResult;

const SECTION_START: &str = "\n## ";

/// Rewrites or adds one section of the page, and leaves the others.
pub fn publish(folder: &Path, heading: &str, text: &str) -> BenchResult {
    let section = format!("{heading}\n\nOn {}. {text}", describe_machine()?);
    let path = folder.join("performance-figures.md");
    let page = fs::read_to_string(&path)?;

    let mut sections: Vec<_> = page.split(SECTION_START).collect();
    let has_heading = |section: &&str| section.lines().next() == Some(heading);
    match sections.iter().position(has_heading) {
        Some(index) => sections[index] = &section,
        None => sections.push(&section),
    }
    fs::write(path, sections.join(SECTION_START))?;
    Ok(())
}

fn describe_machine() -> BenchResult<String> {
    let cpu_info = fs::read_to_string("/proc/cpuinfo")?;
    let processor = cpu_info
        .lines()
        .find_map(|line| line.strip_prefix("model name\t: "))
        .unwrap_or("a processor");
    let cores = thread::available_parallelism()?;
    Ok(format!("{cores} cores of {processor}"))
}

/// The first two lines of a table whose rows have a name and then these columns of figures.
pub fn header<const N: usize>(columns: [&str; N]) -> String {
    row("", columns) + &row("---", ["---:"; N])
}

pub fn row(name: &str, cells: impl IntoIterator<Item: Display>) -> String {
    let mut line = format!("| {name} |");
    for cell in cells {
        line += &format!(" {cell} |");
    }
    line + "\n"
}

/// Only a figure under ten keeps its decimals.
pub fn rounded(figure: f64) -> String {
    if figure < 10.0 {
        format!("{figure:.2}")
    } else {
        format!("{figure:.0}")
    }
}
