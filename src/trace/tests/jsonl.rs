//! Tests of the sink that writes trace files.

use std::fs;
use std::path::Path;

use jiff::civil::date;

use super::sample_record;
use crate::config::Environment;
use crate::failure::Faults;
use crate::json;
use crate::proto::config::Traces;
use crate::trace::files;
use crate::trace::jsonl::JsonlSink;

fn sink(dir: &Path, max_file_bytes: Option<u32>) -> JsonlSink {
    let traces = Traces {
        dir: dir.display().to_string(),
        max_file_bytes,
        ..Default::default()
    };
    JsonlSink::new(&traces, &Environment::default(), &mut Faults::default()).unwrap()
}

fn file_names(dir: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for entry in fs::read_dir(dir).unwrap() {
        names.push(entry.unwrap().file_name().into_string().unwrap());
    }
    names.sort();
    names
}

/// Lists the trace files, each as its name and the number of its lines.
fn line_counts(dir: &Path) -> Vec<String> {
    let mut counts = Vec::new();
    for file in files::list(dir).unwrap() {
        let text = fs::read_to_string(dir.join(file.to_string())).unwrap();
        counts.push(format!("{file}: {}", text.lines().count()));
    }
    counts
}

#[test]
fn files_rotate_by_size_and_by_day_and_lose_no_record() {
    let dir = tempfile::tempdir().unwrap();
    let line_bytes = json::to_string(&sample_record()).unwrap().len() as u32 + 1;
    let two_lines = sink(dir.path(), Some(2 * line_bytes));
    let one_byte = sink(dir.path(), Some(1));
    let records = vec![sample_record(); 3];

    two_lines.append(&records, date(2026, 3, 1)).unwrap();
    two_lines.append(&records[..2], date(2026, 3, 1)).unwrap();
    one_byte.append(&records[..1], date(2026, 3, 2)).unwrap();

    let expected = [
        "turns-2026-03-01.jsonl: 2",
        "turns-2026-03-01.2.jsonl: 2",
        "turns-2026-03-01.3.jsonl: 1",
        "turns-2026-03-02.jsonl: 1",
    ];
    assert_eq!(line_counts(dir.path()), expected);
}

#[test]
fn only_its_own_files_of_more_than_fourteen_days_ago_are_pruned() {
    let dir = tempfile::tempdir().unwrap();
    let foreign = [
        "notes.txt",
        "turns-2020-01-01.02.jsonl",
        "turns-2020-01-01.jsonl.gz",
        "turns-20200101.jsonl",
    ];
    let own = [
        "turns-2026-02-28.jsonl",
        "turns-2026-02-28.2.jsonl",
        "turns-2026-03-01.jsonl",
    ];
    for name in foreign.iter().chain(&own) {
        fs::write(dir.path().join(name), "").unwrap();
    }

    let sink = sink(dir.path(), None);
    sink.append(&[sample_record()], date(2026, 3, 15)).unwrap();

    let mut expected = foreign.to_vec();
    expected.extend(["turns-2026-03-01.jsonl", "turns-2026-03-15.jsonl"]);
    assert_eq!(file_names(dir.path()), expected);
}

#[test]
fn a_torn_line_does_not_spoil_the_next_record() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("turns-2026-03-01.jsonl");
    fs::write(&file, r#"{"turnId":"to"#).unwrap();

    let sink = sink(dir.path(), None);
    sink.append(&[sample_record()], date(2026, 3, 1)).unwrap();

    let text = fs::read_to_string(file).unwrap();
    let second_line = text.lines().nth(1).unwrap();
    assert_eq!(json::from_str(second_line), Ok(sample_record()));
}
