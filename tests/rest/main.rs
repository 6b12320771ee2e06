//! The REST client against a scripted server. `tests/rest/run` tests it against real ones.

#![cfg(feature = "rest")]

mod server;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use iceberg_manifest::ErrorKind::*;
use iceberg_manifest::rest::{RestCatalog, RestOptions};
use iceberg_manifest::*;
use serde_json::{Value as Json, json};
use server::{Reply, Request, Server, ok, reply};

fn serve(config: Json, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Server {
    Server::start(move |request| {
        if request.line.contains("/v1/config") { ok(config.clone()) } else { answer(request) }
    })
}

fn options(server: &Server) -> RestOptions {
    RestOptions::new(&server.url).retries(2)
}

fn connect(options: RestOptions) -> RestCatalog {
    RestCatalog::connect(options).unwrap()
}

fn id() -> TableId {
    TableId::new(["shop"], "orders")
}

fn table_json(location: &str) -> Json {
    let schema = Schema::new(0, [Field::required(1, "id", Type::Long)]).unwrap();
    let definition =
        TableDefinition::new(FormatVersion::V2, schema).property("commit.retry.num-retries", "0");
    json!({"metadata-location": "m", "metadata": definition.to_metadata(location).unwrap().as_json().parse::<Json>().unwrap()})
}

fn in_turn(
    replies: impl IntoIterator<Item = Reply>,
) -> impl Fn(&Request) -> Reply + Send + Sync + 'static {
    let replies = Mutex::new(VecDeque::from_iter(replies));
    move |_| replies.lock().unwrap().pop_front().unwrap_or_default()
}

#[test]
fn configuration_is_merged_and_names_stay_text() {
    let config = json!({"defaults": {"a": "default", "b": "default", "uri": "http://127.0.0.1:1"}, "overrides": {"c": "override", "prefix": "x%2Fy/z"}});
    let server =
        serve(config, |_| reply(404, "", json!({"error": {"message": "no such\u{1b} table"}})));
    let catalog =
        connect(options(&server).warehouse("s3://a b&c").property("b", "own").property("c", "own"));
    assert_eq!(
        ["a", "b", "c"].map(|key| &catalog.properties()[key]),
        ["default", "own", "override"]
    );

    let error = catalog.load_table(&TableId::new(["a b", "c/d"], "é?#%+")).unwrap_err();
    assert!(
        error.kind() == NotFound && error.to_string().contains(r"no such\u{1b} table"),
        "{error}"
    );
    for (namespace, name) in [("a", ".."), ("..", "a"), ("a\u{1f}b", "c"), ("a", "")] {
        assert_eq!(
            catalog.load_table(&TableId::new([namespace], name)).unwrap_err().kind(),
            InvalidInput
        );
    }
    let lines = Vec::from_iter(server.asked("").into_iter().map(|it| it.line));
    assert_eq!(
        lines,
        [
            "GET /v1/config?warehouse=s3%3A%2F%2Fa%20b%26c",
            "GET /v1/x%2Fy/z/namespaces/a%20b%1Fc%2Fd/tables/%C3%A9%3F%23%25%2B"
        ]
    );
}

#[test]
fn listings_follow_their_pages_and_end() {
    let page = |name: &str, next: Json| {
        ok(json!({"namespaces": [["a", "b", name]], "next-page-token": next}))
    };
    let pages = [
        page("x", "p&1".into()),
        page("y", Json::Null),
        page("x", "p".into()),
        page("x", "p".into()),
    ];
    let server = serve(json!({"overrides": {"namespace-separator": "%2E"}}), in_turn(pages));
    let catalog = connect(options(&server));
    assert_eq!(catalog.list_namespaces(["a", "b"]).unwrap(), [["a", "b", "x"], ["a", "b", "y"]]);
    assert_eq!(server.asked("namespaces")[1].line, "GET /v1/namespaces?parent=a.b&pageToken=p%261");
    assert_eq!(catalog.list_namespaces([]).unwrap_err().kind(), Corrupt);
}

#[test]
fn reads_are_tried_again_and_honour_retry_after() {
    let replies = [
        Vec::new(),
        reply(429, "retry-after: 1\r\n", ""),
        ok(json!({})),
        reply(503, "retry-after: Fri, 01 Jan 2100 00:00:00 GMT\r\n", ""),
    ];
    let server = serve(json!({}), in_turn(replies));
    let (catalog, start) = (connect(options(&server)), Instant::now());
    assert_eq!(catalog.list_tables(["shop"]).unwrap(), []);
    assert!(start.elapsed() >= Duration::from_secs(1));
    assert!(catalog.list_tables(["shop"]).unwrap_err().to_string().contains("503"));
    assert_eq!(server.asked("tables").len(), 4);
}

#[test]
fn slow_and_large_replies_are_refused() {
    let server = serve(json!({}), |request| {
        if request.line.contains("slow") {
            std::thread::sleep(Duration::from_secs(60));
        }
        reply(200, "", " ".repeat(5000))
    });
    let catalog = connect(options(&server).timeout(Duration::from_secs(1)).max_reply_bytes(4000));
    assert!(catalog.list_tables(["slow"]).unwrap_err().to_string().contains("no reply in time"));
    assert_eq!(catalog.list_tables(["large"]).unwrap_err().kind(), Limit);
}

#[test]
fn a_token_is_renewed_when_it_is_due_or_rejected() {
    let issued = AtomicUsize::new(0);
    let server = Server::start(move |request| {
        if request.line.ends_with("/tokens") {
            let number = issued.fetch_add(1, SeqCst);
            return ok(
                json!({"access_token": format!("token-{number}"), "expires_in": if number == 0 { 0 } else { 3600 }}),
            );
        }
        if request.headers["authorization"] == "Bearer token-1" {
            reply(419, "", "")
        } else {
            ok(json!({}))
        }
    });
    let catalog = connect(options(&server).credential("me:a:b&c"));
    (0..2).for_each(|_| _ = catalog.list_tables(["shop"]).unwrap());
    assert_eq!(
        server.asked("tokens")[0].body,
        "grant_type=client_credentials&client_id=me&client_secret=a%3Ab%26c&scope=catalog"
    );
    let sent = Vec::from_iter(
        server
            .asked("GET")
            .into_iter()
            .map(|it| it.headers["authorization"].replace("Bearer token-", "")),
    );
    assert_eq!(sent, ["0", "1", "2", "2"]);
}

#[test]
fn no_secret_is_shown_or_follows_a_redirect() {
    let elsewhere = Server::start(|_| ok(json!({})));
    let target = format!("location: {}/x\r\n", elsewhere.url);
    let server =
        serve(json!({"defaults": {"s3.secret-access-key": "SECRET-vended"}}), move |request| {
            match &request.line {
                line if line.contains("away") => reply(307, &target, ""),
                line if line.contains("near") => reply(308, "location: /moved\r\n", ""),
                line if line.contains("moved") => ok(json!({})),
                line if line.contains("garbled") => ok(json!({"identifiers": "SECRET-unknown"})),
                line if line.contains("echo") => {
                    reply(403, "", format!("{request:?} SECRET-vended"))
                }
                _ => reply(401, "", &request.body),
            }
        });
    let secret = options(&server).token("SECRET-token").property("header.X-Api-Key", "SECRET-key");
    let catalog = connect(secret.clone());
    catalog.list_tables(["near"]).unwrap();
    let mut texts = Vec::from(
        ["away", "garbled", "echo"]
            .map(|name| catalog.list_tables([name]).unwrap_err().to_string()),
    );
    assert!(texts[0].contains("redirected") && texts[2].contains("Bearer ***"), "{texts:?}");

    let login = RestOptions::new(server.url.replace("//", "//me:SECRET@"));
    let redirected = options(&server)
        .credential("me:SECRET-x")
        .property("oauth2-server-uri", format!("{}/away", server.url));
    for options in [
        options(&server).credential("me:SECRET/a b"),
        options(&server).token("SECRET\0"),
        login,
        redirected,
    ] {
        texts.push(format!("{options:?} {:?}", RestCatalog::connect(options.clone()).unwrap_err()));
    }
    texts.push(format!("{secret:?} {catalog:?}"));
    assert!(!texts.concat().contains("SECRET"), "{texts:#?}");
    assert_eq!(elsewhere.asked("").len(), 0);
}

/// Commits one file to a server that answers so, and never has the snapshot. Returns the outcome,
/// the commit's requests, and whether its files are still there.
fn commit(config: Json, replies: Vec<Reply>) -> (Result<(), ErrorKind>, Vec<Request>, bool) {
    let folder = tempfile::tempdir().unwrap();
    let (table, answer) = (table_json(folder.path().to_str().unwrap()), in_turn(replies));
    let server = serve(config, move |request| {
        if request.line.starts_with("GET") { ok(table.clone()) } else { answer(request) }
    });
    let mut tx = SnapshotTransaction::new();
    tx.add_file(DataFile::new("a", FileFormat::Parquet, 1, 1));
    let outcome = connect(options(&server)).commit_transaction(&id(), tx);
    let has_files = folder.path().join("metadata").read_dir().unwrap().next().is_some();
    (outcome.map(drop).map_err(|error| error.kind()), server.asked("POST"), has_files)
}

#[test]
fn the_outcome_of_a_commit_is_exact() {
    let (status, done) = (|status| reply(status, "", ""), || ok(json!({"metadata": {}})));
    let busy = || reply(503, "retry-after: 0\r\n", "");
    let mut cases = vec![
        (vec![status(409)], Err(LostRace)),
        (vec![status(429), done()], Ok(())),
        (vec![status(429); 3], Err(InvalidInput)),
        (vec![busy(), done()], Ok(())),
        (vec![busy(), status(409)], Err(CommitStateUnknown)),
        (vec![busy(), status(400)], Err(CommitStateUnknown)),
        (vec![Vec::new()], Err(CommitStateUnknown)),
        (vec![reply(200, "", "<html>Sign in</html>")], Err(CommitStateUnknown)),
    ];
    cases.extend([400, 401, 403, 404].map(|code| (vec![status(code)], Err(InvalidInput))));
    cases.extend([500, 502, 503, 504].map(|code| (vec![status(code)], Err(CommitStateUnknown))));
    std::thread::scope(|scope| {
        for (replies, expected) in cases {
            scope.spawn(move || {
                let (count, (outcome, sent, has_files)) =
                    (replies.len(), commit(json!({}), replies));
                assert_eq!(
                    (outcome, sent.len(), has_files),
                    (expected, count, matches!(expected, Ok(()) | Err(CommitStateUnknown)))
                );
            });
        }
    });
}

#[test]
fn a_commit_is_sent_again_under_its_idempotency_key() {
    let (outcome, sent, _) = commit(
        json!({"idempotency-key-lifetime": "PT30M"}),
        vec![Vec::new(), ok(json!({"metadata": {}}))],
    );
    let [first, second] = [0, 1].map(|index| &sent[index].headers["idempotency-key"]);
    assert_eq!((outcome, first, &first[14..15]), (Ok(()), second, "7"));
}

/// Gives the key that it was opened with as the contents of every file.
#[derive(Debug)]
struct Keyed(String);

impl Storage for Keyed {
    fn read(&self, location: &str) -> std::io::Result<Vec<u8>> {
        if location.ends_with("bad") {
            Err(std::io::Error::other(self.0.clone()))
        } else {
            Ok(self.0.clone().into())
        }
    }
}

#[test]
fn vended_credentials_go_by_prefix_and_are_renewed() {
    let route = "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials";
    for (config, renewal) in
        [(json!({"endpoints": [route]}), "orders/credentials"), (json!({}), "orders")]
    {
        let loads = AtomicUsize::new(0);
        let server = serve(config, move |_| {
            let number = loads.fetch_add(1, SeqCst);
            let expiry = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis()
                + if number == 0 { 4000 } else { 3_600_000 };
            let key = |prefix: &str, name| json!({"prefix": prefix, "config": {"s3.access-key-id": format!("{name}-{number}"), "s3.session-token-expires-at-ms": expiry.to_string()}});
            let mut table = table_json("s3://bucket/t");
            table["config"] = json!({"s3.access-key-id": "config", "token": "own-token"});
            table["storage-credentials"] =
                json!([key("s3://bucket/t/data", "data"), key("s3://bucket/t", "table")]);
            ok(table)
        });
        let open = |_: &str, config: &std::collections::BTreeMap<String, String>| {
            Ok(Arc::new(Keyed(config["s3.access-key-id"].clone())) as _)
        };
        let table = connect(options(&server).token("catalog-token").storage(open))
            .load_table(&id())
            .unwrap();
        let key = |location| String::from_utf8(table.storage().read(location).unwrap()).unwrap();
        assert_eq!(
            ["s3://bucket/t/m", "s3a://bucket/t/data/a", "s3://other/a"].map(key),
            ["table-0", "data-0", "config"]
        );
        assert_eq!(table.storage().read("s3://bucket/t/bad").unwrap_err().to_string(), "***");
        assert!(
            table.storage().read("/local").is_err() && !format!("{table:?}").contains("table-0")
        );

        std::thread::sleep(Duration::from_millis(2100));
        assert_eq!(key("s3://bucket/t/m"), "table-1");
        let [load, renew] = &server.asked("orders")[..] else { panic!("one load and one renewal") };
        assert_eq!(load.headers["x-iceberg-access-delegation"], "vended-credentials");
        assert!(
            renew.line.ends_with(renewal) && renew.headers["authorization"] == "Bearer own-token"
        );
    }
}

#[tokio::test]
async fn it_may_be_used_and_dropped_inside_a_runtime() {
    let server = serve(json!({}), |_| ok(json!({})));
    assert_eq!(connect(options(&server)).list_tables(["shop"]).unwrap(), []);
}
