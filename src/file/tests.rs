//! Identifying files.

use super::{Identity, identify};

const JPEG: &[u8] = b"\xff\xd8\xff\xe0\0\x10JFIF\0";
const WEBM: &[u8] = b"\x1a\x45\xdf\xa3\x9f\x42\x86\x81\x01";
const MP4: &[u8] = b"\0\0\0\x18ftypisom\0\0\x02\0isomiso2";
const ZIP: &[u8] = b"PK\x03\x04\x14\0\0\0\x08\0";
const SHEET: &str = "application/vnd.oasis.opendocument.spreadsheet";

#[test]
fn a_binary_file_goes_by_its_signature() {
    struct Case {
        label: &'static str,
        bytes: &'static [u8],
        real_type: &'static str,
    }
    let cases = [
        Case {
            label: "image/png",
            bytes: JPEG,
            real_type: "image/jpeg",
        },
        Case {
            label: "text/plain",
            bytes: JPEG,
            real_type: "image/jpeg",
        },
        Case {
            label: "application/octet-stream",
            bytes: JPEG,
            real_type: "image/jpeg",
        },
        Case {
            label: "text/plain",
            bytes: b"%PDF-1.4\n1 0 obj",
            real_type: "application/pdf",
        },
        Case {
            label: "audio/webm;codecs=opus",
            bytes: WEBM,
            real_type: "audio/webm",
        },
        Case {
            label: "audio/webm",
            bytes: MP4,
            real_type: "audio/mp4",
        },
        Case {
            label: "video/quicktime",
            bytes: MP4,
            real_type: "video/quicktime",
        },
        Case {
            label: SHEET,
            bytes: ZIP,
            real_type: SHEET,
        },
        Case {
            label: "application/pdf",
            bytes: ZIP,
            real_type: "application/zip",
        },
        Case {
            label: "audio/pcm",
            bytes: b"\xff\xfe\x41\x42",
            real_type: "audio/pcm",
        },
        Case {
            label: "image/x-new",
            bytes: b"\x01\x02\x03",
            real_type: "image/x-new",
        },
    ];
    for case in cases {
        let identity = identify(case.label, "", case.bytes).unwrap();
        assert_eq!(identity.mime_type, case.real_type, "{}", case.label);
        assert_eq!(identity.text, None, "{}", case.label);
    }
}

#[test]
fn what_has_no_signature_and_decodes_is_text_whatever_it_is_called() {
    struct Case {
        label: &'static str,
        name: &'static str,
        text: &'static str,
        real_type: &'static str,
    }
    let cases = [
        Case {
            label: "application/vnd.ms-excel",
            name: "stock.csv",
            text: "a,1\r\n",
            real_type: "text/csv",
        },
        Case {
            label: "application/octet-stream",
            name: "a.md",
            text: "# A",
            real_type: "text/markdown",
        },
        Case {
            label: "video/mp2t",
            name: "main.ts",
            text: "let a = 1;",
            real_type: "text/plain",
        },
        Case {
            label: "image/svg+xml",
            name: "",
            text: "<svg/>",
            real_type: "image/svg+xml",
        },
        Case {
            label: "text/csv",
            name: "",
            text: "BMW,320d,2019",
            real_type: "text/csv",
        },
        Case {
            label: "text/plain",
            name: "",
            text: "MZ is Mozambique",
            real_type: "text/plain",
        },
        Case {
            label: "text/plain",
            name: "",
            text: "A PDF starts with %PDF-1.7",
            real_type: "text/plain",
        },
        Case {
            label: "text/plain",
            name: "",
            text: "a\u{1}b",
            real_type: "text/plain",
        },
        Case {
            label: "",
            name: "",
            text: "Fetching the index -\u{8}done",
            real_type: "text/plain",
        },
        Case {
            label: "application/vnd.ms-excel",
            name: "",
            text: "a,1\r\n\u{1a}",
            real_type: "text/plain",
        },
    ];
    for case in cases {
        let identity = identify(case.label, case.name, case.text.as_bytes()).unwrap();
        assert_eq!(identity.mime_type, case.real_type, "{}", case.text);
        assert_eq!(identity.text.as_deref(), Some(case.text));
    }
}

#[test]
fn text_is_decoded_by_its_mark_then_its_charset_then_as_utf_8() {
    struct Case {
        label: &'static str,
        bytes: &'static [u8],
    }
    let cases = [
        Case {
            label: "text/plain",
            bytes: "Köln".as_bytes(),
        },
        Case {
            label: "text/plain; charset=binary",
            bytes: "Köln".as_bytes(),
        },
        Case {
            label: "text/plain; charset=ISO-8859-1",
            bytes: b"K\xf6ln",
        },
        Case {
            label: "Text/Plain;Charset=\"windows-1252\"",
            bytes: b"K\xf6ln",
        },
        Case {
            label: "text/plain; charset=latin1; format=flowed",
            bytes: b"K\xf6ln",
        },
        Case {
            label: "text/plain; charset=latin1",
            bytes: "\u{feff}Köln".as_bytes(),
        },
        Case {
            label: "application/octet-stream",
            bytes: b"\xff\xfeK\0\xf6\0l\0n\0",
        },
    ];
    for Case { label, bytes } in cases {
        let identity = identify(label, "", bytes).unwrap();
        assert_eq!(identity.text.as_deref(), Some("Köln"), "{label}");
    }
}

#[test]
fn text_that_does_not_decode_is_refused() {
    struct Case {
        label: &'static str,
        name: &'static str,
        bytes: &'static [u8],
        encoding: &'static str,
    }
    let cases = [
        Case {
            label: "text/plain",
            name: "",
            bytes: b"BMW,K\xf6ln",
            encoding: "UTF-8",
        },
        Case {
            label: "text/plain",
            name: "",
            bytes: b"K\xf6ln",
            encoding: "UTF-8",
        },
        Case {
            label: "application/vnd.ms-excel",
            name: "a.csv",
            bytes: b"K\xf6ln",
            encoding: "UTF-8",
        },
        Case {
            label: "text/plain; charset=shift_jis",
            name: "",
            bytes: b"\x81",
            encoding: "Shift_JIS",
        },
        Case {
            label: "text/plain",
            name: "",
            bytes: b"K\0o\0l\0n\0",
            encoding: "UTF-8",
        },
    ];
    for case in cases {
        let identity = identify(case.label, case.name, case.bytes).and_then(Identity::without_nul);
        let expected = format!("is not valid {} text", case.encoding);
        assert_eq!(identity.unwrap_err().to_string(), expected);
    }
}
