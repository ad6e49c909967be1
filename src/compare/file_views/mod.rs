//! The built-in views: SQLite files as rows, JSON with one value a line, and gzip unpacked.

mod json;
mod sqlite;

use std::io::Read;

use bstr::ByteSlice;
use itertools::Itertools;

use crate::model::{Rules, Secrets, limits};

/// One sample of a file.
pub(super) struct FileSample {
    pub bytes: Vec<u8>,
    /// The write-ahead log that lies beside it, if any.
    pub log: Vec<u8>,
}

/// A file as text, with what that text does not show.
struct View {
    /// What the text was packed in, in words.
    container: String,
    /// That of JSON.
    layout: Vec<u8>,
    text: Vec<u8>,
}

/// As [`views`], of the files as the subject wrote them. A stand-in for a password would upset their layout.
pub(super) fn views_as_written(path: &[u8], samples: &[Option<FileSample>], rules: &Rules) -> Option<Vec<Vec<u8>>> {
    let secrets = &rules.secrets;
    let has_stand_in = |sample: &FileSample| Secrets::may_be_in(&sample.bytes) || Secrets::may_be_in(&sample.log);
    let as_written = |sample: &FileSample| FileSample {
        bytes: secrets.reveal_layout(&sample.bytes),
        log: secrets.reveal_layout(&sample.log),
    };
    let path = secrets.reveal(path);
    let texts = if samples.iter().flatten().any(has_stand_in) {
        let samples: Vec<_> = samples.iter().map(|sample| sample.as_ref().map(as_written)).collect();
        views(&path, &samples, rules.compared.json_layout)?
    } else {
        views(&path, samples, rules.compared.json_layout)?
    };
    Some(texts.into_iter().map(|text| secrets.hide_in_view(text)).collect())
}

/// The view of each sample of the file at `path`, provided that all have one. An absent sample's is empty.
fn views(path: &[u8], samples: &[Option<FileSample>], json_layout_counts: bool) -> Option<Vec<Vec<u8>>> {
    let mut views = Vec::new();
    for sample in samples {
        views.push(match sample {
            Some(sample) => Some(view(path, sample)?),
            None => None,
        });
    }
    let present = || views.iter().flatten();
    let first = present().next()?;
    if json_layout_counts && present().any(|view| json::is_respaced(&first.layout, &view.layout)) {
        return None;
    }
    let shows_container = !present().map(|view| &view.container).all_equal();
    let text = |view: View| {
        if shows_container { [view.container.as_bytes(), b":\n", &view.text].concat() } else { view.text }
    };
    Some(views.into_iter().map(|view| view.map(text).unwrap_or_default()).collect())
}

fn view(path: &[u8], sample: &FileSample) -> Option<View> {
    if !sample.bytes.starts_with(b"\x1f\x8b") {
        return unpacked_view(path, &sample.bytes, &sample.log);
    }
    let mut decoder = flate2::read::MultiGzDecoder::new(sample.bytes.as_slice());
    let header = decoder.header()?.clone();
    let mut unpacked = Vec::new();
    decoder.by_ref().take(limits::DATA_FILE as u64 + 1).read_to_end(&mut unpacked).ok()?;
    if unpacked.len() > limits::DATA_FILE {
        return None;
    }
    let inner = unpacked_view(path.strip_suffix(b".gz").unwrap_or(path), &unpacked, b"");
    let mut view = inner.unwrap_or(View { container: "bytes".to_owned(), layout: Vec::new(), text: unpacked });
    view.container.push_str(" in gzip");
    for (field, value) in [("name", header.filename()), ("comment", header.comment()), ("extra", header.extra())] {
        view.container.extend(value.map(|value| format!(", with the {field} {:?}", value.as_bstr())));
    }
    Some(view)
}

fn unpacked_view(path: &[u8], bytes: &[u8], log: &[u8]) -> Option<View> {
    if sqlite::is_database(bytes) {
        return Some(View { container: "SQLite".to_owned(), layout: Vec::new(), text: sqlite::view(bytes, log)? });
    }
    let is_json = path.ends_with(b".json") && json::is_valid(bytes);
    is_json.then(|| View { container: "JSON".to_owned(), layout: json::layout(bytes), text: json::indented(bytes) })
}

/// Whether the view of `sample` covers the log beside it.
pub(super) fn reads_log(sample: &FileSample) -> bool {
    sqlite::is_database(&sample.bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn viewed(path: &str, samples: &[&[u8]], json_layout_counts: bool) -> Option<Vec<String>> {
        let samples: Vec<_> =
            samples.iter().map(|it| Some(FileSample { bytes: it.to_vec(), log: Vec::new() })).collect();
        let texts = views(path.as_bytes(), &samples, json_layout_counts)?;
        Some(texts.into_iter().map(|text| String::from_utf8(text).unwrap()).collect())
    }

    fn packed(builder: flate2::GzBuilder, text: &[u8]) -> Vec<u8> {
        let mut encoder = builder.write(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut encoder, text).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn json_loses_its_layout_and_nothing_else() {
        let json = br#"{"a" : 12345678901234567890123, "a":["x\\", "x, \" {"]}"#;
        let expected = "{\n  \"a\": 12345678901234567890123,\n  \"a\": [\n    \"x\\\\\",\n    \"x, \\\" {\"\n  ]\n}\n";
        assert_eq!(viewed("f.json", &[json], false).unwrap(), [expected]);
        assert_eq!(viewed("f.json", &[json, b"{broken"], false), None);
    }

    #[test]
    fn where_layout_counts_a_change_of_it_is_left_to_the_bytes() {
        assert_eq!(viewed("f.json", &[b"[1, 2]", b"[1,3]"], true), None);
        assert!(viewed("f.json", &[b"[1, 2]", b"[1, 3]"], true).is_some());
        assert!(viewed("f.json", &[b"[1, 2]", b"[1,3]"], false).is_some());
    }

    #[test]
    fn gzip_loses_its_timestamp_and_keeps_its_name() {
        let [one, other] = [1, 2].map(|time| packed(flate2::GzBuilder::new().mtime(time), b"text\n"));
        assert_ne!(one, other);
        assert_eq!(viewed("f.gz", &[&one, &other], false).unwrap(), ["text\n"; 2]);
        let named = packed(flate2::GzBuilder::new().filename("f"), b"text\n");
        let texts = viewed("f.gz", &[&one, &named], false).unwrap();
        assert_eq!(texts, ["bytes in gzip:\ntext\n", "bytes in gzip, with the name \"f\":\ntext\n"]);
    }

    #[test]
    fn a_change_of_container_shows() {
        let texts = viewed("f.json", &[b"1", &packed(flate2::GzBuilder::new(), b"1")], false).unwrap();
        assert_eq!(texts, ["JSON:\n1\n", "JSON in gzip:\n1\n"]);
    }
}
