//! The rows that are built into the program.
//!
//! `build.rs` packs each table: every row is a protobuf message with its length before it, and the
//! rows are sorted by their first field, which is their key. The tables are searched where they
//! lie, so that a server holds in memory only the few rows that it uses.

use std::marker::PhantomData;

use prost::Message;

use crate::proto as pb;

macro_rules! table {
    ($name:literal) => {
        Table {
            packed: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".bin")),
            offsets: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".index"))
                .as_chunks()
                .0,
            row: PhantomData,
        }
    };
}

pub static INFO: Table<pb::CatalogInfo> = table!("info");
pub static PROVIDERS: Table<pb::CatalogProvider> = table!("providers");
pub static MODELS: Table<pb::CatalogModel> = table!("models");
pub static REJECTIONS: Table<pb::Rejection> = table!("rejections");

/// Where a row starts among the packed bytes, as a little-endian `u32`.
type Offset = [u8; 4];

/// Packed rows, which are found by key and decoded one at a time.
pub struct Table<Row> {
    packed: &'static [u8],
    /// These allow a binary search, which brings only a few pages into memory.
    offsets: &'static [Offset],
    row: PhantomData<Row>,
}

struct PackedRow {
    key: &'static [u8],
    encoded: &'static [u8],
}

impl<Row: Message + Default> Table<Row> {
    pub fn get(&self, key: &str) -> Option<Row> {
        let row = self.seek(key).next()?;
        if row.key != key.as_bytes() {
            return None;
        }
        Row::decode(row.encoded).ok()
    }

    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.starting_with("")
    }

    /// Decodes the rows whose key starts with `prefix`.
    pub fn starting_with(&self, prefix: &str) -> impl Iterator<Item = Row> {
        self.seek(prefix)
            .take_while(|row| row.key.starts_with(prefix.as_bytes()))
            .filter_map(|row| Row::decode(row.encoded).ok())
    }

    /// Returns the rows from the first whose key is not less than `key`.
    fn seek(&self, key: &str) -> impl Iterator<Item = PackedRow> {
        let first = self.offsets.partition_point(|offset| {
            let row = self.row_at(*offset);
            row.is_some_and(|row| row.key < key.as_bytes())
        });
        let offsets = self.offsets[first..].iter();
        offsets.filter_map(|offset| self.row_at(*offset))
    }

    fn row_at(&self, offset: Offset) -> Option<PackedRow> {
        let start = u32::from_le_bytes(offset) as usize;
        let encoded = length_delimited(self.packed.get(start..)?)?;
        // The key follows the one byte of its tag.
        let key = length_delimited(encoded.get(1..)?)?;
        Some(PackedRow { key, encoded })
    }
}

/// Reads a length from the start of `bytes`, and returns that many of the bytes after it.
fn length_delimited(mut bytes: &[u8]) -> Option<&[u8]> {
    let length = prost::decode_length_delimiter(&mut bytes).ok()?;
    bytes.get(..length)
}
