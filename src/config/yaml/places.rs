//! Where things are in a file, and how a fault is shown there.

use std::collections::BTreeMap;
use std::path::Path;

use crate::failure::Failure;

/// The place of every field that a file sets, by its path.
#[derive(Clone, Debug, Default)]
pub(crate) struct Places {
    /// The file's name and a colon, such as `turnpike.yaml:`. It is empty for text from no file.
    prefix: String,
    by_path: BTreeMap<String, Place>,
}

/// A line and a column, which both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub line: usize,
    pub column: usize,
}

/// A fault in the text itself.
#[derive(Debug)]
pub(super) struct Problem {
    pub place: Place,
    pub message: String,
}

impl Problem {
    pub fn new(place: Place, message: impl Into<String>) -> Self {
        Self {
            place,
            message: message.into(),
        }
    }
}

impl Places {
    pub(super) fn in_file(file: Option<&Path>) -> Self {
        let prefix = match file {
            Some(file) => format!("{}:", file.display()),
            None => String::new(),
        };
        Self {
            prefix,
            by_path: BTreeMap::new(),
        }
    }

    pub(super) fn record(&mut self, path: &str, place: Place) {
        self.by_path.insert(path.to_owned(), place);
    }

    /// A line for each fault, led by its place or that of the nearest field around it.
    pub fn locate(&self, failure: &Failure) -> String {
        if failure.faults().is_empty() {
            return failure.to_string();
        }

        let mut lines = Vec::new();
        for fault in failure.faults() {
            let place = self.nearest(&fault.path);
            lines.push(self.line(place, &fault.to_string()));
        }
        lines.join("\n")
    }

    /// A line for each problem, in the file's order.
    pub(super) fn describe(&self, mut problems: Vec<Problem>) -> String {
        problems.sort_by_key(|problem| problem.place);
        let lines: Vec<String> = problems
            .iter()
            .map(|problem| self.line(Some(problem.place), &problem.message))
            .collect();
        lines.join("\n")
    }

    /// The place of the field at `path`, or else of the nearest field around it that was written.
    fn nearest(&self, mut path: &str) -> Option<Place> {
        loop {
            if let Some(&place) = self.by_path.get(path) {
                return Some(place);
            }
            let parent_end = path.rfind(['.', '['])?;
            path = &path[..parent_end];
        }
    }

    fn line(&self, place: Option<Place>, message: &str) -> String {
        match place {
            Some(Place { line, column }) => format!("{}{line}:{column}: {message}", self.prefix),
            None if self.prefix.is_empty() => message.to_owned(),
            None => format!("{} {message}", self.prefix),
        }
    }
}
