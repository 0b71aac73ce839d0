use serde_json::json;

use super::*;

fn test(source: &str, args: Value) -> Result<bool, String> {
    Rule::compile(source, &["args"])
        .unwrap()
        .test(&[("args", &args)])
}

#[test]
fn numbers_compare_whatever_their_json_form() {
    assert_eq!(
        test("args.amount > 100", json!({"amount": 100.5})),
        Ok(true)
    );
    assert_eq!(
        test("args.amount + 1 > 100.0", json!({"amount": 99})),
        Ok(false)
    );
    assert_eq!(
        test("args.all(item, item.matches('^a'))", json!(["ab", "ac"])),
        Ok(true)
    );
}

#[test]
fn loops_that_only_test_may_be_chained() {
    assert_eq!(
        test(
            "args.filter(n, n > 1).exists_one(n, n < 3)",
            json!([1, 2, 3])
        ),
        Ok(true)
    );
}

#[test]
fn what_cannot_be_decided_is_an_error() {
    assert!(test("args.amount > 100", json!({})).is_err());
    assert!(test("args.amount", json!({"amount": 1})).is_err());
}

#[test]
fn what_could_run_long_or_never_work_is_refused() {
    let deep = format!("{}1{}", "(".repeat(2000), ")".repeat(2000));
    let long = format!("args{}", "+1".repeat(2000));
    for (source, cause) in [
        ("arg.amount > 1", "did you mean \"args\""),
        (
            "args.all(a, args.all(b, a == b))",
            "one loop inside another",
        ),
        ("['x'].map(a, a + a).map(a, a + a) == []", "maps values"),
        ("args.map(a, true, args) == []", "maps values"),
        ("args.optMap(a, a + a).hasValue()", ""),
        ("args.a.matches(args.b)", "literal pattern"),
        ("args.a.matches('(')", "invalid"),
        ("args >", "not valid CEL"),
        (&deep, "not valid CEL"),
        (&long, ""),
    ] {
        let error = Rule::compile(source, &["args"]).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
