//! What a sound server seldom does, played by a script on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Mutex;

use super::*;

/// The first line and the headers of each request so far.
type Requests = Arc<Mutex<Vec<String>>>;

/// Starts a server that gives these statuses in turn, and returns its endpoint. Its answers carry
/// the user metadata of the first request if it `keeps` that.
fn serve(statuses: &'static [u16], keeps: bool) -> (String, Requests) {
    let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Requests::default());
    let (endpoint, log) = (format!("http://{}", listener.local_addr().unwrap()), requests.clone());
    std::thread::spawn(move || {
        for (status, stream) in statuses.iter().zip(listener.incoming()) {
            let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
            while stream.read_line(&mut head).unwrap() > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            stream.read_exact(&mut vec![0; length.map_or(0, |it| it.parse().unwrap())]).unwrap();
            let mut log = log.lock().unwrap();
            log.push(head);
            let is_kept = |line: &&str| keeps && line.starts_with("x-amz-meta-");
            let kept = String::from_iter(log[0].split_inclusive('\n').filter(is_kept));
            let answer = format!(
                "HTTP/1.1 {status} -\r\n{kept}etag: \"1\"\r\ncontent-length: 0\r\n\
                 last-modified: Mon, 01 Jan 2024 00:00:00 GMT\r\nconnection: close\r\n\r\n"
            );
            stream.get_mut().write_all(answer.as_bytes()).unwrap();
        }
    });
    (endpoint, requests)
}

#[test]
fn a_create_that_is_sent_again_does_not_lose_to_itself() {
    let create = |statuses, is_ours| {
        let storage = ObjectStorage::new("s3://warehouse", options(&serve(statuses, is_ours).0));
        storage.unwrap().create("s3://warehouse/a", b"x").map_err(|error| error.kind())
    };
    assert_eq!(create(&[500, 412, 200], true), Ok(()));
    assert_eq!(create(&[500, 412, 200], false), Err(IoKind::AlreadyExists));
    // A put is still on its way, and turns out to be this one or a rival's, or stays so.
    assert_eq!(create(&[500, 409, 404, 412, 200], true), Ok(()));
    assert_eq!(create(&[409, 404, 412, 200], false), Err(IoKind::AlreadyExists));
    assert_eq!(create(const { [[409, 404]; 5].as_flattened() }, false), Err(IoKind::Other));
    // Nobody can tell whose file it is.
    assert_eq!(create(&[500, 412, 403], true), Err(IoKind::PermissionDenied));
}

#[test]
fn options_displace_the_environments_endpoint_and_session() {
    let ((chosen, requests), (ambient, strays)) = (serve(&[404], false), serve(&[404], false));
    let options = options(&chosen).into_iter();
    let output = Command::new(env!("CARGO_BIN_EXE_iceberg-manifest"))
        .args(["cat", "s3://warehouse/a.avro"])
        .args(options.map(|(key, value)| format!("--storage-option={key}={value}")))
        .env_clear()
        .envs([("AWS_ENDPOINT_URL_S3", &*ambient), ("AWS_SESSION_TOKEN", "test-session")])
        .output();
    assert_eq!(output.unwrap().status.code(), Some(1));
    assert_eq!(*strays.lock().unwrap(), [""; 0]);
    assert!(!requests.lock().unwrap()[0].contains("test-session"));
}

#[test]
fn a_key_that_starts_with_a_slash_is_not_taken_for_another() {
    let (endpoint, requests) = serve(&[200], false);
    let storage = ObjectStorage::new("s3://warehouse", options(&endpoint)).unwrap();
    let outcome = storage.create("s3://warehouse//a", b"x");
    assert_eq!(*requests.lock().unwrap(), [""; 0]);
    assert_eq!(outcome.unwrap_err().kind(), IoKind::InvalidInput);
}

#[test]
fn options_that_no_request_can_carry_are_refused_at_once() {
    let (endpoint, requests) = serve(&[404], false);
    let bare = endpoint.trim_start_matches("http://");
    for (key, value) in [("s3.endpoint", bare), ("s3.session-token", "test-token\n")] {
        let options = options(&endpoint).into_iter().chain([(key, value.into())]);
        let error = ObjectStorage::new("s3://warehouse", options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
    assert_eq!(*requests.lock().unwrap(), [""; 0]);
}

#[test]
fn a_virtual_hosted_endpoint_is_not_taken_for_another_bucket() {
    let (endpoint, requests) = serve(&[204], false);
    let hosted = [("aws_virtual_hosted_style_request", "true".into())];
    let storage =
        ObjectStorage::new("s3://warehouse", options(&endpoint).into_iter().chain(hosted)).unwrap();
    assert_eq!(storage.read("s3://other/a").unwrap_err().kind(), IoKind::InvalidInput);
    storage.delete("s3://warehouse/a").unwrap();
    assert!(requests.lock().unwrap()[0].starts_with("DELETE /a "));
}

#[test]
fn a_catalogs_properties_are_enough_to_reach_a_bucket() {
    let (endpoint, requests) = serve(&[200], false);
    let properties = [
        ("s3.endpoint", &*endpoint),
        ("s3.access-key-id", "test-key"),
        ("s3.secret-access-key", "test-secret"),
        ("s3.region", "eu-north-1"),
        ("client.region", "us-west-2"),
        ("client.legacy-md5-plugin-enabled", "true"),
        ("s3.access-grants.enabled", "false"),
        ("s3.analytics-accelerator.enabled", "true"),
        ("s3.directory-bucket.list-prefix-as-directory", "true"),
        ("s3.path-style-access", "true"),
        ("s3.remote-signing-enabled", "false"),
        ("s3.session-token-expires-at-ms", "1"),
        ("s3.connect-timeout", "2.5"),
        ("s3.sse.key", "test-kms"),
        ("s3.sse.type", "kms"),
        ("gcs.project-id", "other"),
    ];
    let storage = ObjectStorage::new("s3a://warehouse", properties).unwrap();
    storage.overwrite("s3n://warehouse/a", b"x").unwrap();
    let request = requests.lock().unwrap().remove(0);
    for part in ["PUT /warehouse/a ", "test-key/", "/eu-north-1/", "aws:kms\r", "key-id: test-kms"]
    {
        assert!(request.contains(part), "{part} in {request}");
    }
    for refused in
        [("s3.endpiont", "x"), ("s3.remote-signing-enabled", "true"), ("s3.sse.type", "x")]
    {
        let error = ObjectStorage::new("s3://warehouse", properties.into_iter().chain([refused]));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn credentials_in_options_displace_those_of_the_environment() {
    let s3 = ["s3.access-key-id=test-key", "s3.secret-access-key=test-secret"];
    let azure = ["adls.account-name=test", "adls.sas-token=sig=test-key", "allow_http=true"];
    let google = [
        "gcs.oauth2.token=test-key",
        "gcs.channel.read.chunk-size-bytes=1",
        "gcs.delete.batch-size=1",
    ];
    for (url, endpoint_key, options, variable) in [
        ("s3://b/a", "s3.endpoint", &s3[..], ("AWS_SKIP_SIGNATURE", "true")),
        ("azure://b/a", "azure_endpoint", &azure, ("AZURE_STORAGE_TOKEN", "ambient")),
        ("gcs://b/a", "gcs.service.host", &google, ("GOOGLE_SERVICE_ACCOUNT_KEY", "ambient")),
    ] {
        let (endpoint, requests) = serve(&[404], false);
        let output = Command::new(env!("CARGO_BIN_EXE_iceberg-manifest"))
            .args(["cat", url, &format!("--storage-option={endpoint_key}={endpoint}")])
            .args(options.iter().map(|option| format!("--storage-option={option}")))
            .env_clear()
            .envs([variable])
            .output();
        let request = requests.lock().unwrap().concat();
        assert!(request.contains("test-key") && !request.contains("ambient"), "{output:?}");
    }
}

#[test]
fn nothing_is_deleted_where_a_property_forbids_it() {
    for (enabled, outcome) in [("true", Ok(())), ("false", Err(IoKind::PermissionDenied))] {
        let (endpoint, requests) = serve(&[204], false);
        let options = options(&endpoint).into_iter().chain([("s3.delete-enabled", enabled.into())]);
        let storage = ObjectStorage::new("s3://warehouse", options).unwrap();
        assert_eq!(storage.delete("s3://warehouse/a").map_err(|error| error.kind()), outcome);
        assert_eq!(requests.lock().unwrap().len(), usize::from(outcome.is_ok()));
    }
}

#[test]
fn a_kms_key_is_not_sent_when_s3_manages_the_keys() {
    let (endpoint, requests) = serve(&[200], false);
    let encryption = [("s3.sse.type", "s3".into()), ("s3.sse.key", "test-kms".into())];
    let storage =
        ObjectStorage::new("s3://warehouse", options(&endpoint).into_iter().chain(encryption));
    storage.unwrap().overwrite("s3://warehouse/a", b"x").unwrap();
    let request = requests.lock().unwrap().remove(0);
    assert!(request.contains("AES256") && !request.contains("test-kms"), "{request}");
}

#[test]
fn each_azure_account_gets_its_own_token_and_endpoint() {
    let ((shared, requests), (own, own_requests)) = (serve(&[404; 4], false), serve(&[404], false));
    let connection = format!("{own}?sig=test-three");
    let properties = [
        ("adls.endpoint", &*shared),
        ("adls.token", "test-shared"),
        ("adls.account-name", "one"),
        ("adls.sas-token.one.dfs.core.windows.net", "sig=test-one"),
        ("adls.sas-token.one", "sig=test-outranked"),
        ("adls.sas-token-expires-at-ms.one.dfs.core.windows.net", "1"),
        ("adls.sas-token.two", "sig=test-two"),
        ("adls.connection-string.three.dfs.core.windows.net", &connection),
        ("adls.sas-token.three.dfs.core.windows.net", "sig=test-outranked"),
        ("adls.read.block-size-bytes", "1"),
    ];
    let storage = ObjectStorage::new("az://b", properties).unwrap();
    for (location, requests, token) in [
        ("abfss://b@one.dfs.core.windows.net/a", &requests, "test-one"),
        ("az://b/a", &requests, "test-one"),
        ("wasbs://b@two.blob.core.windows.net/a", &requests, "test-two"),
        ("abfss://b@three.dfs.core.windows.net/a", &own_requests, "test-three"),
        ("abfss://b@four.dfs.core.windows.net/a", &requests, "test-shared"),
    ] {
        assert_eq!(storage.read(location).unwrap_err().kind(), IoKind::NotFound, "{location}");
        let request = requests.lock().unwrap().last().unwrap().clone();
        assert!(request.contains(token) && request.matches("test-").count() == 1, "{request}");
    }
    let not_a_url = ("adls.connection-string.one", "AccountName=one;AccountKey=test-key");
    let error = ObjectStorage::new("az://b", properties.into_iter().chain([not_a_url]));
    assert_eq!(error.unwrap_err().kind(), ErrorKind::InvalidInput);
}
