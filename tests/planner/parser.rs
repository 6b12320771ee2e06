//! The text of filters.

use iceberg_manifest::*;

use crate::support::*;

fn is_null(name: &str) -> Expr {
    Column::new(name).is_null()
}

#[test]
fn every_predicate_parses_to_what_the_builder_makes() {
    let x = || Column::new("x");
    let between = || x().gt_eq("a").and(x().lt_eq("b"));
    for (text, built) in [
        ("x = 'a'", x().eq("a")),
        ("x != 'a'", x().not_eq("a")),
        ("x<>'a'", x().not_eq("a")),
        ("x < 'a'", x().lt("a")),
        ("x<='a'", x().lt_eq("a")),
        ("x > 'a'", x().gt("a")),
        ("x >= 'a'", x().gt_eq("a")),
        ("x in('a','b')", x().is_in(["a", "b"])),
        ("x Not In ('a')", !x().is_in(["a"])),
        ("x BETWEEN 'a' AND 'b'", between()),
        ("x NOT BETWEEN 'a' AND 'b'", !between()),
        ("x IS NULL", x().is_null()),
        ("x is not null", !x().is_null()),
        ("x IS NaN", x().is_nan()),
        ("x IS NOT NAN", !x().is_nan()),
        ("x = TRUE", x().eq(true)),
        ("x = false", x().eq(false)),
        ("x = X'00fF'", x().eq(vec![0, 255])),
        ("x = x''", x().eq(Vec::new())),
        ("x = 'it''s \"so\"'", x().eq("it's \"so\"")),
        ("x = ''''", x().eq("'")),
        ("\u{feff}\tx\r\nIS\u{a0}NULL\r\n", x().is_null()),
        ("true", true.into()),
        ("NOT true", false.into()),
    ] {
        assert_eq!(parse(text), built, "{text}");
    }
    assert_eq!(parse("x not like 'a%'"), !parse("x LIKE 'a%'"));
}

#[test]
fn not_binds_tighter_than_and_which_binds_tighter_than_or() {
    let [a, b, c] = ["a", "b", "c"].map(|name| move || is_null(name));
    for (text, built) in [
        ("A OR B AND C", a().or(b().and(c()))),
        ("A AND B OR C", a().and(b()).or(c())),
        ("(A OR B) AND C", a().or(b()).and(c())),
        ("NOT A AND B", (!a()).and(b())),
        ("NOT (A AND B) OR NOT C", (!a().and(b())).or(!c())),
        ("NOT NOT ((A))", a()),
    ] {
        let spell = |word: &str| match word.trim_matches(['(', ')']) {
            name @ ("A" | "B" | "C") => {
                word.replace(name, &format!("{} IS NULL", name.to_lowercase()))
            }
            _ => word.into(),
        };
        assert_eq!(parse(&Vec::from_iter(text.split(' ').map(spell)).join(" ")), built, "{text}");
    }
}

#[test]
fn any_name_can_be_spelled_and_prints_as_it_is_spelled() {
    for (text, names) in [
        ("a.b.c", &["a", "b", "c"][..]),
        ("größe_2", &["größe_2"]),
        ("in", &["in"]),
        ("\"not\"", &["not"]),
        ("\"a.b\".\"1 \"\"c\"\"\"", &["a.b", "1 \"c\""]),
        ("\"\"", &[""]),
    ] {
        let column = Column::nested(names.iter().copied());
        assert_eq!(column.to_string(), text);
        assert_eq!(parse(&format!("{text} IS NULL")), column.is_null());
    }
}

#[test]
fn a_mistake_is_named_with_its_place() {
    for (text, words) in [
        ("", "expected a column's name at the end"),
        ("x", "expected a comparison, IN, BETWEEN, IS or LIKE at the end"),
        ("é = 1 y = 2", "expected AND or OR at character 7, \"y = 2\""),
        ("x = 1 AND", "expected a column's name at the end"),
        ("(x = 1", "expected AND, OR or `)` at the end"),
        ("x = 1)", "at character 6"),
        ("x = 'a", "this quote is never closed at character 5"),
        ("x = a", "text goes in single quotes"),
        ("x = \"a\"", "text goes in single quotes"),
        ("x = ‘a’", "use straight quotes"),
        ("x = 2024-01-31", "dates and times go in single quotes"),
        ("x = NULL", "IS NULL"),
        ("x IS 1", "expected NULL or NAN"),
        ("x IN ()", "expected a value"),
        ("x IN (1, 2", "expected `)`"),
        ("x BETWEEN 1 OR 2", "expected `AND`"),
        ("x = X'abc'", "pairs of hex digits"),
        ("x LIKE '%a'", "'prefix%'"),
        ("x LIKE 'a%b%'", "'prefix%'"),
        ("x = DATE '2024-02-30'", "does not fit the type"),
        ("x = CAST(1.5 AS INT)", "does not fit the type"),
        ("x = CAST(19000 AS DATE)", "does not fit the type"),
        ("x = 1.25::decimal(9, 1)", "does not fit the type"),
        ("x = 'abc'::varchar(2)", "does not fit the type"),
        ("x = '2024-01-31 00:00:00.5'::timestamp(0)", "does not fit the type"),
        ("x = '2024-01-31 00:30+01:00'::date", "does not fit the type"),
        ("x = 'a'::money", "expected a type"),
        ("x = CAST('a' AS TEXT", "expected `)`"),
        ("x::date = '2024-01-31'", "only a value can be cast"),
        ("CAST(x AS DATE) = '2024-01-31'", "only a value can be cast"),
        ("lower(x) = 'a'", "a partition transform"),
        ("bucket(x, 4) = 1", "expected a whole number"),
        ("year(x) = 2024", "counts years since 1970"),
        ("3 < MONTH(x)", "write `months`"),
        ("hour(x) BETWEEN 9 AND 17", "counts hours since 1970"),
        ("5 IS NULL", "expected a comparison with a column"),
        ("x = 1 && y = 2", "unexpected character at character 7"),
        ("x = 1 \x1b[2J", "\\u{1b}[2J"),
    ] {
        assert_error(text.parse::<Expr>(), ErrorKind::InvalidInput, words);
    }
}

#[test]
fn sql_spellings_parse_to_what_the_builder_makes() {
    use Value::*;
    let (x, day, micros) = (|| Column::new("x"), 19_753, 19_753 * 86_400_000_000);
    for (text, built) in [
        ("x = DATE '2024-01-31'", x().eq(Date(day))),
        ("x = cast('2024-01-31' as date)", x().eq(Date(day))),
        ("x IN ('2024-01-31'::date)", x().eq(Date(day))),
        ("x = '2024-01-31 13:45'::timestamp::date", x().eq(Date(day))),
        ("x = TIMESTAMP '2024-01-31 00:00:00'", x().eq(Timestamp(micros))),
        ("x = '2024-01-31'::timestamp(6) without time zone", x().eq(Timestamp(micros))),
        ("x = TIMESTAMP '2024-01-31 01:00+01:00'", x().eq(Timestamptz(micros))),
        ("TIMESTAMP WITH TIME ZONE '2024-01-31' = x", x().eq(Timestamptz(micros))),
        ("x = TIMESTAMP '1970-01-01 00:00:00.000000001'", x().eq(TimestampNs(1))),
        ("x = TIME '00:00:01'", x().eq(Time(1_000_000))),
        ("x = 5::bigint", x().eq(5)),
        ("x = CAST(CAST('5' AS INT) AS DOUBLE PRECISION)", x().eq(5.0)),
        ("x = DECIMAL '1.50'", x().eq(Decimal { unscaled: 150, scale: 2 })),
        ("x = 'a'::text;", x().eq("a")),
        ("x IN (NaN, 'NaN'::float8)", x().is_in([f64::NAN; 2])),
        ("5 < x", x().gt(5)),
        ("5<=x", x().gt_eq(5)),
        ("'a' > x", x().lt("a")),
        ("DATE '2024-01-31' >= x", x().lt_eq(Date(day))),
        ("true <> x", x().not_eq(true)),
        ("1 = 1 AND x IS NULL", x().is_null()),
        ("1 = 0", false.into()),
        ("`a``b`.`c d` IS NULL", Column::nested(["a`b", "c d"]).is_null()),
        ("date < DATE '2024-01-31'", Column::new("date").lt(Date(day))),
        ("3 = cast", Column::new("cast").eq(3)),
        ("year IN (2024)", Column::new("year").eq(2024)),
        ("year(x) = 54", x().with_transform(Transform::Year).eq(54)),
        ("3 = BUCKET(16, x)", x().with_transform(Transform::Bucket(16)).eq(3)),
    ] {
        assert_eq!(parse(text), built, "{text}");
    }
}

#[test]
fn a_filter_prints_as_text_that_parses_back() {
    for text in [
        "(a < 1.50 OR NOT b >= -2e3) AND NOT (c IS NOT NULL AND false)",
        "a != 'it''s' AND b NOT IN (X'00', true) AND c NOT IN (EMPTY) AND d IS NOT NAN",
        "a NOT LIKE 'b%' OR a LIKE 'b_%' OR NOT starts_with(a, '100%')",
        "a IN (DOUBLE 'NaN', FLOAT '-inf', DATE '-0001-01-01', DATE '+5881580-07-11')",
        "hours(field_id(-3)) = 5 OR truncate(4, \"not\".x) > 'a' OR transform('void', a) IS NULL",
        "NOT opaque('f(''x'')')",
    ] {
        assert_eq!(parse(text).to_string(), text);
    }
    let deepest = parse(&alternating(256));
    assert_eq!(parse(&deepest.to_string()), deepest);
    assert!((!deepest).to_string().parse::<Expr>().is_err());
}

/// `depth` pairs of parentheses, within which AND and OR take turns.
fn alternating(depth: usize) -> String {
    let open = |level: usize| ["x = 1 OR (", "x < 9 AND ("][level % 2];
    format!("{}x = 2{}", String::from_iter((0..depth).map(open)), ")".repeat(depth))
}

fn files_from_0_to_9() -> Table {
    let files = (0..10).map(|n| bounded(n, n, n).with_partition([Some(Value::Int(n - n % 2))]));
    TableBuilder::new(V2, "x int").partition_by("truncate[2] x").add(files).commit().table()
}

#[test]
fn nesting_up_to_the_limits_plans() {
    let table = files_from_0_to_9();
    let parentheses = format!("{}x = 2{}", "(".repeat(10_000), ")".repeat(10_000));
    assert_eq!(paths(scan(&table, &parentheses)), ["2"]);
    assert_eq!(paths(scan(&table, &format!("{}x = 2", "NOT ".repeat(10_000)))), ["2"]);
    assert_eq!(paths(scan(&table, &alternating(256)).explain(true)), ["1", "2"]);
}

#[test]
fn deeper_text_is_an_error() {
    for depth in [10_001, 100_000] {
        for open in ["(", "NOT ", "NOT ("] {
            let text = format!(
                "{}x = 2{}",
                open.repeat(depth),
                ")".repeat(open.matches('(').count() * depth)
            );
            assert_error(text.parse::<Expr>(), ErrorKind::Limit, "nested too deeply");
        }
    }
    for depth in [257, 9000, 100_000] {
        assert_error(alternating(depth).parse::<Expr>(), ErrorKind::Limit, "nested too deeply");
    }
}

#[test]
fn a_filter_built_too_deep_fails_when_used() {
    let deepen = |expr: Expr, _| !expr.and(is_null("x")).or(is_null("x"));
    let filter = (0..100_000).fold(is_null("x"), deepen);
    assert_error(files_from_0_to_9().scan().filter(filter).plan(), ErrorKind::Limit, "too deeply");
}

#[test]
fn lists_and_chains_of_100_000_values_plan() {
    let table = files_from_0_to_9();
    let values = || (0..100_000).map(|n| n * 4);
    let joined =
        |form: &str, between| Vec::from_iter(values().map(|n| format!("{form}{n}"))).join(between);
    for text in [format!("x IN ({})", joined("", ", ")), joined("x = ", " OR ")] {
        assert_eq!(paths(scan(&table, &text)), ["0", "4", "8"]);
    }
    let from_the_right =
        values().fold(Expr::default(), |all, n| Column::new("x").not_eq(n).and(all));
    assert_eq!(paths(table.scan().filter(from_the_right)), ["1", "2", "3", "5", "6", "7", "9"]);
}
