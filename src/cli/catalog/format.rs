//! How the catalog's rows and values are written.

use prost::{Message, Name};

use crate::cli::CommandResult;
use crate::cli::output::{print_json_lines, print_table, spaced};
use crate::proto::PriceBasis;

/// Stands for a fact that no source gives.
pub const UNKNOWN: &str = "?";

/// Whether the output is for a person or for a program.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Table,
    Json,
}

impl Format {
    /// Prints each row whole as JSON, or its `cells` in a table.
    pub fn print_rows<M: Message + Name, const N: usize>(
        self,
        rows: &[M],
        header: [&str; N],
        cells: impl Fn(&M) -> [String; N],
    ) -> CommandResult {
        match self {
            Self::Table => print_table(header, rows.iter().map(cells)),
            Self::Json => print_json_lines(rows),
        }
    }
}

pub fn token_count(tokens: Option<i32>) -> String {
    match tokens {
        Some(tokens) => tokens.to_string(),
        None => UNKNOWN.to_owned(),
    }
}

pub fn yes_or_no(fact: Option<bool>) -> String {
    let word = match fact {
        Some(true) => "yes",
        Some(false) => "no",
        None => UNKNOWN,
    };
    word.to_owned()
}

pub fn price_basis(basis: PriceBasis) -> String {
    spaced(&basis.word())
}
