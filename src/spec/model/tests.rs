use super::*;
use crate::workspace::read_leniently;

fn model(text: &str) -> Model {
    Model::parse(Path::new("m.pict"), text).unwrap()
}

/// Each option with its values, as `a=1|2`.
fn options(model: &Model) -> Vec<String> {
    let names = |factor: &Factor| factor.values.iter().map(Value::name).collect::<Vec<_>>().join("|");
    model.factors.iter().map(|factor| format!("{}={}", factor.name, names(factor))).collect()
}

fn read(bytes: &[u8]) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("file"), bytes).unwrap();
    read_leniently(folder.path(), Path::new("file")).unwrap()
}

/// The rows of a table in words, or what is wrong with it.
fn rows(model: &Model, table: &[u8]) -> String {
    match model.read_rows(Path::new("t"), &read(table)) {
        Ok(rows) => rows.iter().map(|cells| model.describe(cells)).collect::<Vec<_>>().join("; "),
        Err(trouble) => trouble.to_string(),
    }
}

#[test]
fn the_older_form_has_a_comma_after_the_name() {
    let older =
        model("Disk size,small,large,,\nZip, on | yes, off (3)\nMode: a, b\nIF [Zip] = \"on\" THEN [Mode] = \"a\";");
    assert_eq!(options(&older), ["Disk size=small|large", "Zip=on|off", "Mode=a|b"]);
    assert_eq!([older.allows(&[0, 0, 0]), older.allows(&[0, 0, 1])], [true, false]);
}

#[test]
fn angle_brackets_name_an_option_only_if_there_is_one() {
    assert_eq!(options(&model("a: 1, 2\nb: <A>, <none>")), ["a=1|2", "b=1|2|<none>"]);
}

#[test]
fn a_result_is_left_out_with_the_constraints_on_it() {
    let model = model("a: 1, 2\n$RESULT: ok, bad\nb: 1, 2\nIF [a] = 1 THEN [$RESULT] = \"ok\";\n[a] <= [b];");
    assert_eq!(options(&model), ["a=1|2", "b=1|2"]);
    assert_eq!([model.allows(&[0, 1]), model.allows(&[1, 0])], [true, false]);
}

#[test]
fn a_constraint_can_ask_whether_a_value_is_negative() {
    for condition in ["IsNegative(Disk size)", "isnegative()", "NOT IsPositive( disk size )"] {
        let model = model(&format!("Disk size: 1, ~-1\nzip: on, off\nIF {condition} THEN [zip] = \"off\";"));
        assert_eq!([[0, 0], [1, 0], [1, 1]].map(|row| model.allows(&row)), [true, false, true], "{condition}");
    }
}

#[test]
fn only_a_comment_may_be_in_another_encoding() {
    assert_eq!(options(&model(&read(b"# \x95 sizes\na: 1, 2"))), ["a=1|2"]);
    let refused = Model::parse(Path::new("m"), &read(b"a: 1\nb: caf\xe9")).unwrap_err();
    assert_eq!(refused.to_string(), "m:2: this file is not UTF-8 (save it as UTF-8)");
}

#[test]
fn a_table_is_read_as_a_spreadsheet_saves_it() {
    let model = model("size: 0.5, 1, 10000, ~-1\nzip: true, false\ncafé: \"q\", a;b");
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let tables = [
        "size\tzip\tcafé\n0.5\ttrue\t\"q\"\n10000\tfalse\ta;b\n".into(),
        "\u{feff}size,zip,café\r\n0.50,TRUE,\"\"\"q\"\"\"\r\n\"10,000\",FALSE,a;b\r\n,,\r\n".into(),
        "sep=;\nSize;ZIP;cafe\u{301};\n0,5;True;q;\n1E+04;false;\"a;b\";".into(),
        "Sizes to try,,,\r,,,\r,size,zip,café\r,50%, true ,q\r,10 000,false,A;B".into(),
        "Why,size,zip,café\n\"small, so\",0.5,true,q\n,10000,false,a;b".into(),
        utf16("\u{feff}\"size\"\t\"zip\"\t\"café\"\r\n\".5\"\t\"true\"\t\"q\"\r\n10000.0\tfalse\ta;b\r\n"),
    ];
    for table in tables {
        let expected = "size=0.5 and zip=true and café=\"q\"; size=10000 and zip=false and café=a;b";
        assert_eq!(rows(&model, &table), expected, "{}", String::from_utf8_lossy(&table));
    }
}

#[test]
fn a_field_that_is_in_doubt_is_refused() {
    let model = model("v: 3.1, 3.10, 1, 1000\nflag: a, A, x, xx");
    assert_eq!(rows(&model, b"v,flag\n3.10,A\n3.1,X"), "v=3.10 and flag=A; v=3.1 and flag=x");
    for (table, cause) in [
        (&b"v\n3.100"[..], "t:2: `3.100` could be `3.1` or `3.10`"),
        (b"v;flag\n1,000;a", "t:2: `1,000` could be `1` or `1000`"),
        (b"v\n2", "t:2: unknown value of `v`: `2`"),
        (b"v,flg\n1,a", "t:1: unknown option `flg`"),
        (b"v\n1\ta", "t:2: `a` is in column 2, which has no heading"),
        (b"flag\n\xe9", "t:2: this file is not UTF-8"),
    ] {
        let said = rows(&model, table);
        assert!(said.starts_with(cause), "{said}");
    }
}
