//! The rows that are built in, as `build.rs` packs them: each with its length before it, sorted by its first field.

use std::marker::PhantomData;

use prost::Message;

use crate::proto as pb;

macro_rules! table {
    ($name:literal) => {
        Table {
            packed: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".bin")),
            starts: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".index"))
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

pub struct Table<Row> {
    packed: &'static [u8],
    /// Of each row. With these, a search brings only a few pages into memory.
    starts: &'static [[u8; 4]],
    row: PhantomData<Row>,
}

/// A row's key, and its bytes.
type Entry = (&'static [u8], &'static [u8]);

impl<Row: Message + Default> Table<Row> {
    pub fn get(&self, key: &str) -> Option<Row> {
        let (_, row) = self
            .from(key)
            .next()
            .filter(|(found, _)| *found == key.as_bytes())?;
        Row::decode(row).ok()
    }

    pub fn starting_with(&self, prefix: &str) -> impl Iterator<Item = Row> {
        let entries = self
            .from(prefix)
            .take_while(|(key, _)| key.starts_with(prefix.as_bytes()));
        entries.filter_map(|(_, row)| Row::decode(row).ok())
    }

    fn from(&self, first: &str) -> impl Iterator<Item = Entry> {
        let is_before = |start: &[u8; 4]| {
            self.entry(*start)
                .is_some_and(|(key, _)| key < first.as_bytes())
        };
        self.starts[self.starts.partition_point(is_before)..]
            .iter()
            .filter_map(|start| self.entry(*start))
    }

    fn entry(&self, start: [u8; 4]) -> Option<Entry> {
        let row = delimited(self.packed.get(u32::from_le_bytes(start) as usize..)?)?;
        // The key follows the one byte of its tag.
        Some((delimited(row.get(1..)?)?, row))
    }
}

fn delimited(mut bytes: &[u8]) -> Option<&[u8]> {
    let length = prost::decode_length_delimiter(&mut bytes).ok()?;
    bytes.get(..length)
}
