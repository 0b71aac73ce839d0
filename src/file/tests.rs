use super::*;

const JPEG: &[u8] = b"\xff\xd8\xff\xe0\0\x10JFIF\0";
const WEBM: &[u8] = b"\x1a\x45\xdf\xa3\x9f\x42\x86\x81\x01";
const MP4: &[u8] = b"\0\0\0\x18ftypisom\0\0\x02\0isomiso2";
const ZIP: &[u8] = b"PK\x03\x04\x14\0\0\0\x08\0";
const SHEET: &str = "application/vnd.oasis.opendocument.spreadsheet";

#[test]
fn a_binary_file_goes_by_its_signature() {
    let cases = [
        ("image/png", JPEG, "image/jpeg"),
        ("text/plain", JPEG, "image/jpeg"),
        ("application/octet-stream", JPEG, "image/jpeg"),
        ("text/plain", b"%PDF-1.4\n1 0 obj", "application/pdf"),
        ("audio/webm;codecs=opus", WEBM, "audio/webm"),
        ("audio/webm", MP4, "audio/mp4"),
        ("video/quicktime", MP4, "video/quicktime"),
        (SHEET, ZIP, SHEET),
        ("application/pdf", ZIP, "application/zip"),
        ("audio/pcm", b"\xff\xfe\x41\x42", "audio/pcm"),
        ("image/x-new", b"\x01\x02\x03", "image/x-new"),
    ];
    for (label, bytes, mime_type) in cases {
        let identity = identify(label, "", bytes).unwrap();
        assert_eq!(identity.mime_type, mime_type, "{label}");
        assert_eq!(identity.text, None, "{label}");
    }
}

#[test]
fn what_has_no_signature_and_decodes_is_text_whatever_it_is_called() {
    let cases = [
        (
            "application/vnd.ms-excel",
            "stock.csv",
            "a,1\r\n",
            "text/csv",
        ),
        ("application/octet-stream", "a.md", "# A", "text/markdown"),
        ("video/mp2t", "main.ts", "let a = 1;", "text/plain"),
        ("image/svg+xml", "", "<svg/>", "image/svg+xml"),
        ("text/csv", "", "BMW,320d,2019", "text/csv"),
        ("text/plain", "", "MZ is Mozambique", "text/plain"),
        ("text/plain", "", "A PDF starts with %PDF-1.7", "text/plain"),
        ("text/plain", "", "a\u{1}b", "text/plain"),
        ("", "", "Fetching the index -\u{8}done", "text/plain"),
        (
            "application/vnd.ms-excel",
            "",
            "a,1\r\n\u{1a}",
            "text/plain",
        ),
    ];
    for (label, name, text, mime_type) in cases {
        let identity = identify(label, name, text.as_bytes()).unwrap();
        assert_eq!(identity.mime_type, mime_type, "{text}");
        assert_eq!(identity.text.as_deref(), Some(text));
    }
}

#[test]
fn text_is_decoded_by_its_mark_then_its_charset_then_as_utf_8() {
    let cases: [(&str, &[u8]); 6] = [
        ("text/plain", "Köln".as_bytes()),
        ("text/plain; charset=binary", "Köln".as_bytes()),
        ("text/plain; charset=ISO-8859-1", b"K\xf6ln"),
        ("Text/Plain;Charset=\"windows-1252\"", b"K\xf6ln"),
        ("text/plain; charset=latin1", "\u{feff}Köln".as_bytes()),
        ("application/octet-stream", b"\xff\xfeK\0\xf6\0l\0n\0"),
    ];
    for (label, bytes) in cases {
        let identity = identify(label, "", bytes).unwrap();
        assert_eq!(identity.text.as_deref(), Some("Köln"), "{label}");
    }
}

#[test]
fn text_that_does_not_decode_is_refused() {
    let cases: [(&str, &str, &[u8], &str); 5] = [
        ("text/plain", "", b"BMW,K\xf6ln", "UTF-8"),
        ("text/plain", "", b"K\xf6ln", "UTF-8"),
        ("application/vnd.ms-excel", "a.csv", b"K\xf6ln", "UTF-8"),
        ("text/plain; charset=shift_jis", "", b"\x81", "Shift_JIS"),
        ("text/plain", "", b"K\0o\0l\0n\0", "UTF-8"),
    ];
    for (label, name, bytes, encoding) in cases {
        let identity = identify(label, name, bytes).and_then(Identity::without_nul);
        assert_eq!(
            identity.unwrap_err().to_string(),
            format!("is not valid {encoding} text")
        );
    }
}
