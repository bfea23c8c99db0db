use std::time::Duration;

use offerwheel_service::limits::{
    MAX_BODY_BYTES, MAX_BUFFERED_BYTES, MAX_HEAD_BYTES, MAX_TOKEN_BYTES, SPARE_CONNECTIONS,
};
use offerwheel_service::{Error, Service, Token};

use crate::eventually;
use crate::server::*;

const PROTECTED: [(&str, &str); 14] = [
    ("GET", "/v1/state/tasks"),
    ("HEAD", "/v1/backup"),
    ("GET", "/status/gauges"),
    ("GET", "/status/view?show=agents"),
    ("POST", "/v1/calls"),
    ("GET", "/v1/events?framework=web"),
    ("GET", "/metrics"),
    ("GET", "/metrics/snapshot"),
    ("GET", "/memory-profiler/statistics"),
    ("GET", "/memory-profiler/state"),
    ("POST", "/memory-profiler/start"),
    ("POST", "/memory-profiler/stop"),
    ("GET", "/memory-profiler/download/raw"),
    ("GET", "/memory-profiler/download/pprof"),
];

/// The status of a request with exactly these headers.
fn status(server: &Server, (method, path): (&str, &str), headers: &[&str]) -> u16 {
    let headers: String = headers
        .iter()
        .map(|header| format!("{header}\r\n"))
        .collect();
    let request = format!("{method} {path} HTTP/1.1\r\nconnection: close\r\n{headers}\r\n");
    read_to_end(server.connect(&request))[9..12]
        .parse()
        .unwrap()
}

fn with_token() -> Service {
    Service::new().token(Token::new("s3cret\n").unwrap())
}

#[test]
fn with_a_token_everything_but_health_needs_it() {
    let server = Server::start(with_token());
    for route in PROTECTED {
        assert_eq!(
            status(&server, route, &["host: localhost"]),
            401,
            "{route:?}"
        );
        for wrong in [
            "Bearer",
            "Bearer s3cre",
            "Bearer s3crets",
            "Basic s3cret",
            "s3cret",
        ] {
            assert_eq!(
                status(&server, route, &[&format!("authorization: {wrong}")]),
                401
            );
        }
        let right = ["host: allocator.example", "authorization: bearer s3cret"];
        assert!(
            ![401, 403].contains(&status(&server, route, &right)),
            "{route:?}"
        );
    }
    assert_eq!(
        status(&server, ("GET", "/health"), &["host: allocator.example"]),
        200
    );
}

#[test]
fn an_address_beyond_loopback_needs_a_token_and_a_word_on_tls() {
    for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"].map(|text| text.parse().unwrap()) {
        assert!(matches!(
            Service::new().check_address(address),
            Err(Error::TokenRequired(_))
        ));
        assert!(matches!(
            with_token().check_address(address),
            Err(Error::TlsRequired(_))
        ));
        with_token().plaintext().check_address(address).unwrap();
    }
    for address in ["127.0.0.1:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
        Service::new()
            .check_address(address.parse().unwrap())
            .unwrap();
    }
}

#[test]
fn a_token_that_no_header_could_carry_is_refused_and_none_is_printed() {
    for secret in [
        "",
        " \n",
        "two words",
        "two\nlines",
        "é",
        &"x".repeat(MAX_TOKEN_BYTES + 1),
    ] {
        assert!(matches!(Token::new(secret), Err(Error::InvalidToken)));
    }
    assert!(!format!("{:?}", with_token()).contains("s3cret"));
}

#[test]
fn without_a_token_a_web_page_reaches_no_route() {
    let server = Server::start(Service::new());
    for route in PROTECTED.into_iter().chain([("GET", "/health")]) {
        for headers in [
            &[][..],
            &["host: page.example"],
            &["host: localhost.page.example"],
            &["host: 127.0.0.1.page.example:80"],
            &["host: localhost", "origin: null"],
            &["host: localhost", "sec-fetch-site: same-site"],
        ] {
            assert_eq!(
                status(&server, route, headers),
                403,
                "{route:?} {headers:?}"
            );
        }
    }
    for host in ["host: LOCALHOST", "host: 127.0.0.1:9", "host: [::1]:9"] {
        assert_eq!(
            status(
                &server,
                ("GET", "/metrics"),
                &[host, "sec-fetch-site: none"]
            ),
            200
        );
    }
}

#[test]
fn without_a_token_the_status_page_may_read_and_nothing_else() {
    let server = Server::start(Service::new());
    let own = ["host: localhost", "sec-fetch-site: same-origin"];
    for (route, expected) in [
        (("GET", "/status/gauges"), 200),
        (("GET", "/v1/state/agents"), 200),
        (("GET", "/v1/events?framework=web"), 403),
        (("POST", "/v1/calls"), 403),
        (("POST", "/memory-profiler/stop"), 403),
    ] {
        assert_eq!(status(&server, route, &own), expected, "{route:?}");
    }
}

#[test]
fn another_site_may_link_to_the_page_but_not_frame_or_read_it() {
    let server = Server::start(Service::new());
    for (path, purpose, expected) in [
        ("/", "document", 200),
        ("/", "iframe", 403),
        ("/status/gauges", "document", 403),
        ("/status/page/main.js", "script", 403),
    ] {
        let purpose = format!("sec-fetch-dest: {purpose}");
        let headers = ["host: localhost", "sec-fetch-site: cross-site", &purpose];
        assert_eq!(status(&server, ("GET", path), &headers), expected, "{path}");
    }
}

#[test]
fn every_refusal_has_the_usual_headers() {
    let server = Server::start(Service::new());
    for (method, path, status, allowed) in [
        ("GET", "/v2/calls", 404, None),
        ("POST", "/health", 405, Some("GET,HEAD")),
        ("POST", "/", 405, Some("GET,HEAD")),
        ("GET", "/v1/calls", 405, Some("POST")),
        ("HEAD", "/v1/events", 405, Some("GET")),
        ("POST", "/v1/events", 405, Some("GET")),
    ] {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(server.url(path));
        let response = client().run(request.body(()).unwrap()).unwrap();
        let header = |name| response.headers().get(name).map(|it| it.to_str().unwrap());
        assert_eq!(response.status(), status, "{method} {path}");
        assert_eq!(header("allow"), allowed, "{method} {path}");
        assert_eq!(
            header("content-type"),
            Some("application/json"),
            "{method} {path}"
        );
        assert!(header("offerwheel-run").is_some(), "{method} {path}");
    }
}

#[test]
fn calls_need_their_content_type() {
    let server = Server::start(Service::new());
    let post = |content_type| {
        let request = client()
            .post(server.url("/v1/calls"))
            .content_type(content_type);
        request.send(add_agent("a1").to_string()).unwrap()
    };
    for form in [
        "text/plain",
        "application/x-www-form-urlencoded",
        "text/plain; application/x-ndjson",
    ] {
        assert_eq!(refusal(post(form)), "415 wrong_content_type");
    }
    assert_eq!(server.metric("agents"), 0.0);
    assert_eq!(post("Application/X-NDJSON; charset=utf-8").status(), 200);
}

#[test]
fn a_wrong_route_or_method_is_told_so() {
    let server = Server::start(Service::new());
    assert_eq!(refusal(server.get("/v2/calls")), "404 unknown_route");
    assert_eq!(
        refusal(server.get("/memory-profiler/start")),
        "405 wrong_method"
    );
}

#[test]
fn a_client_that_stops_sending_is_cut_off() {
    let server = Server::start(Service::new().client_timeout(Duration::from_secs(2)));
    let silent = server.connect("");
    let half_a_head = server.connect("GET /health HTTP/1.1\r\n");
    let idle = server.connect("GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n");
    let half_a_body = server.start_post("{", 100);
    assert_eq!(read_to_end(silent) + &read_to_end(half_a_head), "");
    assert!(read_to_end(idle).starts_with("HTTP/1.1 200"));
    assert!(read_to_end(half_a_body).starts_with("HTTP/1.1 408"));
}

#[test]
fn a_client_that_stops_reading_is_cut_off() {
    let server = Server::start(Service::new().client_timeout(Duration::from_secs(2)));
    // The replies come to more than the sockets hold, so the last call waits for the cut.
    let body = "?\n".repeat(200_000) + &add_agent("last").to_string();
    let _never_read = server.start_post(&body, body.len());
    eventually(|| server.metric("agents") == 1.0);
}

#[test]
fn bodies_in_progress_are_limited_together() {
    let server = Server::start(Service::new());
    let almost = " ".repeat(MAX_BODY_BYTES - 1);
    let start = || {
        let stream = server.start_post(&almost, MAX_BODY_BYTES);
        stream.set_nonblocking(true).unwrap();
        stream
    };
    let mut unfinished = Vec::from_iter((0..MAX_BUFFERED_BYTES / MAX_BODY_BYTES).map(|_| start()));
    let post = || server.post(add_agent("a1").to_string()).status();
    eventually(|| {
        // A post can take the last bytes just as a large body needs them, which refuses that body.
        for stream in &mut unfinished {
            if stream.peek(&mut [0]).is_ok() {
                *stream = start();
            }
        }
        post() == 503
    });
    drop(unfinished);
    eventually(|| post() == 200);
}

#[test]
fn an_oversized_head_is_refused() {
    let server = Server::start(Service::new());
    let head = format!("GET /health HTTP/1.1\r\nx: {}", "x".repeat(MAX_HEAD_BYTES));
    assert!(read_to_end(server.connect(&head[..MAX_HEAD_BYTES])).starts_with("HTTP/1.1 431"));
    let whole = format!("{}\r\n\r\n", &head[..MAX_HEAD_BYTES - 2]);
    assert!(read_to_end(server.connect(&whole)).starts_with("HTTP/1.1 431"));
}

#[test]
fn clients_are_limited_and_monitoring_still_gets_through() {
    let server = Server::start(Service::new().max_clients(2));
    server.calls(&[add_framework("a"), add_framework("b")]);
    let streams = [server.events("a"), server.events("b")];
    assert_eq!(refusal(server.post("")), "503 busy");
    assert_eq!(server.metric("streams"), 2.0);
    drop(streams);
    eventually(|| server.post("").status() == 200);
}

#[test]
fn connections_are_limited() {
    let server = Server::start(Service::new().max_clients(1));
    let open = Vec::from_iter((0..=SPARE_CONNECTIONS).map(|_| server.connect("")));
    assert!(read_to_end(server.connect("")).starts_with("HTTP/1.1 503"));
    let body = "\n".repeat(1 << 20);
    let answer = read_to_end(server.start_post(&body, body.len())).to_lowercase();
    assert!(answer.starts_with("http/1.1 503") && answer.contains("retry-after"));
    drop(open);
    eventually(|| {
        client()
            .get(server.url("/health"))
            .call()
            .is_ok_and(|r| r.status() == 200)
    });
}
