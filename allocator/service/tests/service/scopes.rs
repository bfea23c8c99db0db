//! Every call and route with every scope, and what keeps teams apart.

use std::collections::BTreeSet;

use offerwheel::json::{Call, Team};
use offerwheel_service::{Scope, Service, Token, Tokens};
use serde_json::{Value, json};
use ureq::http::{Request, Response};

use crate::server::{JSON_LINES, Server, body_of, client, lines, next_offer, refusal};

/// Each token's secret is its name.
const ADMIN: &str = "ops";
const READER: &str = "auditor";
const ENG: &str = "eng";
/// Its name begins as the other team's does, and is no subtree of it.
const RIVAL: &str = "engineering";

fn entry(name: &str) -> (&str, Token, Scope) {
    let scope = match name {
        ADMIN => Scope::Admin,
        READER => Scope::Read,
        team => Scope::Team(Team::new([team.parse().unwrap()])),
    };
    (name, Token::new(name).unwrap(), scope)
}

struct Site {
    server: Server,
    tokens: Tokens,
}

impl Site {
    fn start(service: Service) -> Self {
        let tokens = Tokens::new([ADMIN, READER, ENG, RIVAL].map(entry)).unwrap();
        let server = Server::start(service.tokens(tokens.clone()));
        Self { server, tokens }
    }

    /// With the framework `web` of `ENG`, its task `t` and an offer for its request, whose number this gives.
    fn with_work(service: Service) -> (Self, u64) {
        let site = Self::start(service);
        let replies = site.calls(ADMIN, &[
            json!({"call": "add_agent", "agent": "a1", "resources": "cpus:4"}),
            json!({"call": "add_framework", "framework": "web", "roles": ["eng/web"], "on_request": true}),
            json!({"call": "add_task", "agent": "a1", "task": "t", "framework": "web", "role": "eng/web", "resources": "cpus:1"}),
            json!({"call": "request", "framework": "web", "role": "eng/web", "request": "r", "resources": "cpus:1", "count": 1}),
            json!({"call": "allocate"}),
            json!({"call": "list", "what": "offers"}),
        ]);
        let offer = replies[5]["list"][0]["offer"].as_u64().unwrap();
        (site, offer)
    }

    fn send(
        &self,
        token: &str,
        route: &str,
        key: Option<&str>,
        body: String,
    ) -> Response<ureq::Body> {
        let (method, path) = route.split_once(' ').unwrap();
        let mut request = Request::builder()
            .method(method)
            .uri(self.server.url(path))
            .header("authorization", format!("Bearer {token}"))
            .header("content-type", JSON_LINES);
        if let Some(key) = key {
            request = request.header("idempotency-key", key);
        }
        let sent = match method {
            "POST" | "PUT" => client().run(request.body(body).unwrap()),
            _ => client().run(request.body(()).unwrap()),
        };
        sent.unwrap()
    }

    fn open(&self, token: &str, route: &str) -> Response<ureq::Body> {
        self.send(token, route, None, String::new())
    }

    fn calls(&self, token: &str, calls: &[Value]) -> Vec<Value> {
        lines(self.send(token, "POST /v1/calls", None, body_of(calls))).collect()
    }

    fn call(&self, token: &str, call: Value) -> Value {
        self.calls(token, &[call]).remove(0)
    }

    fn code(&self, token: &str, call: Value) -> String {
        let reply = self.call(token, call);
        reply["error"]["code"].as_str().unwrap_or("ok").to_owned()
    }
}

const EVERYONE: &[&str] = &[ADMIN, READER, ENG, RIVAL];
const READERS: &[&str] = &[ADMIN, READER];
const OWNER_AND_READERS: &[&str] = &[ADMIN, READER, ENG];
const OWNER: &[&str] = &[ADMIN, ENG];
const TEAMS: &[&str] = &[ADMIN, ENG, RIVAL];
const ADMINS: &[&str] = &[ADMIN];

/// A sample of every call, with who may make it.
fn samples(offer: u64) -> Vec<(&'static [&'static str], Value)> {
    #[rustfmt::skip]
    let groups: [(&[&str], &[&str], Value); 30] = [
        (EVERYONE, &["config", "maintenance", "past_use", "pool", "stats"], json!({})),
        (EVERYONE, &["list"], json!({"what": "tasks"})),
        (OWNER_AND_READERS, &["list"], json!({"what": "tasks", "framework": "web"})),
        (OWNER_AND_READERS, &["explain"], json!({"framework": "web", "role": "eng/web"})),
        (READERS, &["reclaim"], json!({})),
        (OWNER, &["accept", "decline"], json!({"offer": offer})),
        (OWNER, &["launch"], json!({"offers": [offer]})),
        (OWNER, &["accept_all"], json!({"accepts": [{"offer": 1}, {"offer": offer}]})),
        (OWNER, &["activate_framework", "deactivate_framework", "remove_framework", "revive", "suppress"], json!({"framework": "web"})),
        (OWNER, &["add_framework", "update_framework"], json!({"framework": "web", "roles": ["eng"]})),
        (OWNER, &["answer_inverse_offer"], json!({"framework": "web", "agent": "a1", "accept": true})),
        (OWNER, &["request"], json!({"framework": "web", "role": "eng/web", "request": "r", "resources": "cpus:1", "count": 2})),
        (OWNER, &["release", "set_duration"], json!({"task": "t"})),
        (OWNER, &["resize"], json!({"task": "t", "resources": "cpus:2"})),
        (OWNER, &["set_ending"], json!({"task": "t", "ending": true})),
        (ADMINS, &["reclaim"], json!({"commit": true})),
        (ADMINS, &["commit"], json!({"framework": "web", "role": "eng/web", "request": "r"})),
        (ADMINS, &["allocate", "configure"], json!({})),
        (ADMINS, &["begin"], json!({"version": 3})),
        (ADMINS, &["recover"], json!({"expected_agents": 1})),
        (ADMINS, &["activate_agent", "clear_maintenance", "deactivate_agent", "remove_agent"], json!({"agent": "a1"})),
        (ADMINS, &["add_agent", "update_agent"], json!({"agent": "a1", "resources": "cpus:8"})),
        (ADMINS, &["add_task"], json!({"agent": "a1", "task": "u", "framework": "web", "role": "eng/web", "resources": "cpus:1"})),
        (ADMINS, &["operate"], json!({"agent": "a1", "operations": []})),
        (ADMINS, &["set_maintenance"], json!({"agent": "a1", "start": 1})),
        (ADMINS, &["set_past_use"], json!({"role": "eng", "past_use": "cpus:1"})),
        (ADMINS, &["set_policy"], json!({"roles": {}})),
        (ADMINS, &["set_pool"], json!({"resources": "licences:1"})),
        (ADMINS, &["set_quota"], json!({"role": "eng"})),
        (ADMINS, &["set_weight"], json!({"role": "eng", "weight": 2})),
    ];

    let each = groups.into_iter().flat_map(|(allowed, names, fields)| {
        names.iter().map(move |name| {
            let mut call = fields.clone();
            call["call"] = (*name).into();
            (allowed, call)
        })
    });
    each.collect()
}

#[test]
fn every_call_is_open_to_its_scopes_and_no_others() {
    let named = samples(0)
        .into_iter()
        .map(|(_, call)| call["call"].to_string());
    let known = Call::names().map(|name| json!(name).to_string());
    assert_eq!(BTreeSet::from_iter(named), BTreeSet::from_iter(known));

    for index in 0..samples(0).len() {
        let (site, offer) = Site::with_work(Service::new());
        let (allowed, call) = samples(offer).swap_remove(index);
        // The refusals come first, while what the call names is sure to be there.
        for token in EVERYONE.iter().filter(|token| !allowed.contains(token)) {
            assert_eq!(
                site.code(token, call.clone()),
                "forbidden",
                "{token}: {call}"
            );
        }
        for token in allowed.iter().rev() {
            let code = site.code(token, call.clone());
            assert_ne!(code, "forbidden", "{token}: {call}");
            assert!(code != "invalid_call" || call["call"] == "begin", "{call}");
        }
    }
}

#[cfg(feature = "raft")]
#[test]
fn every_route_is_open_to_its_scopes_and_no_others() {
    let folder = tempfile::tempdir().unwrap();
    let directory = offerwheel_service::DataDir::open(folder.path()).unwrap();
    let (site, _) = Site::with_work(Service::new().data_dir(directory));
    for route in ["GET /", "GET /status/page/main.js", "GET /health"] {
        assert_eq!(site.open("unknown", route).status(), 200, "{route}");
    }
    let routes = [
        (EVERYONE, "POST /v1/calls"),
        (EVERYONE, "GET /v1/state/agents"),
        (EVERYONE, "GET /v1/openapi.json"),
        (EVERYONE, "GET /metrics"),
        (EVERYONE, "GET /metrics/snapshot"),
        (OWNER_AND_READERS, "GET /v1/state/tasks?framework=web"),
        (OWNER, "GET /v1/events?framework=web"),
        (TEAMS, "GET /v1/events?framework=unknown"),
        (READERS, "GET /status/gauges"),
        (READERS, "GET /status/roles"),
        (READERS, "GET /status/view"),
        (READERS, "GET /status/refresh"),
        (READERS, "GET /status/reason"),
        (READERS, "GET /v1/clock"),
        (READERS, "GET /v1/members"),
        (READERS, "GET /memory-profiler/state"),
        (READERS, "GET /memory-profiler/statistics"),
        (ADMINS, "GET /memory-profiler/download/pprof"),
        (ADMINS, "GET /memory-profiler/download/raw"),
        (ADMINS, "POST /memory-profiler/start?duration=bad"),
        (ADMINS, "POST /memory-profiler/stop"),
        (ADMINS, "GET /v1/backup"),
        (ADMINS, "HEAD /v1/backup"),
        (ADMINS, "DELETE /v1/members/2"),
        (ADMINS, "POST /v1/raft"),
        (ADMINS, "PUT /v1/clock"),
    ];
    for (allowed, route) in routes {
        assert_eq!(site.open("unknown", route).status(), 401, "{route}");
        for token in EVERYONE {
            let status = site.open(token, route).status().as_u16();
            assert!(![401, 405].contains(&status), "{token}: {route}");
            assert_eq!(status != 403, allowed.contains(token), "{token}: {route}");
        }
    }
    site.server.stop().unwrap();
}

#[test]
fn a_team_neither_leaves_its_subtrees_nor_takes_over_a_framework() {
    let (site, _) = Site::with_work(Service::new());
    let framework =
        |call, name, roles: &[&str]| json!({"call": call, "framework": name, "roles": roles});
    for call in ["add_framework", "update_framework"] {
        for roles in [&[][..], &["*"], &[RIVAL], &["eng/a", RIVAL]] {
            assert_eq!(site.code(ENG, framework(call, "web", roles)), "forbidden");
        }
        assert_eq!(
            site.code(RIVAL, framework(call, "web", &[RIVAL])),
            "forbidden"
        );
    }

    // A framework that is known only from its task belongs to the team of that task.
    let task = json!({"call": "add_task", "agent": "a1", "task": "u", "framework": "late", "role": "eng", "resources": "cpus:1"});
    assert_eq!(site.code(ADMIN, task), "ok");
    assert_eq!(
        site.code(RIVAL, framework("add_framework", "late", &[RIVAL])),
        "forbidden"
    );
    assert_eq!(
        site.code(ENG, framework("add_framework", "late", &["eng/b"])),
        "ok"
    );

    // One with roles of both teams, or with none, belongs to neither.
    for roles in [&[ENG, RIVAL][..], &[]] {
        let remove = json!({"call": "remove_framework", "framework": "both"});
        assert_eq!(
            site.code(ADMIN, framework("add_framework", "both", roles)),
            "ok"
        );
        assert_eq!(site.code(ENG, remove.clone()), "forbidden");
        assert_eq!(site.code(ADMIN, remove), "ok");
    }
}

#[test]
fn a_team_reads_only_its_own_work_beside_agents_and_totals() {
    let (site, _) = Site::with_work(Service::new());
    let count = |token, query: &str| {
        let page = lines(site.open(token, &format!("GET /v1/state/{query}"))).next();
        page.unwrap()["list"].as_array().unwrap().len()
    };
    let only_owner_sees =
        |query| assert_eq!([count(ENG, query), count(RIVAL, query)], [1, 0], "{query}");
    for query in [
        "frameworks",
        "frameworks?agent=a1",
        "frameworks?role=eng/web",
        "requests",
        "offers",
        "tasks",
        "tasks?agent=a1",
        "tasks?role=eng/web",
        "agents?role=eng/web",
        "roles?agent=a1",
    ] {
        only_owner_sees(query);
    }
    assert_eq!(count(RIVAL, "agents"), 1);
    assert_eq!(count(RIVAL, "roles"), count(ADMIN, "roles"));

    let offer =
        site.call(ENG, json!({"call": "list", "what": "offers"}))["list"][0]["offer"].take();
    site.calls(ADMIN, &[
        json!({"call": "decline", "offer": offer, "refuse_seconds": 3600}),
        json!({"call": "set_maintenance", "agent": "a1", "start": 4e9}),
        json!({"call": "allocate"}),
        json!({"call": "answer_inverse_offer", "agent": "a1", "framework": "web", "accept": true}),
    ]);
    only_owner_sees("filters");
    let answers = |token| {
        site.call(token, json!({"call": "maintenance"}))["maintenance"][0]["answers"].take()
    };
    assert_eq!(answers(ENG)[0]["framework"], "web");
    assert_eq!(answers(RIVAL), json!([]));
}

#[test]
fn keys_and_seats_are_for_each_token() {
    let (site, _) = Site::with_work(Service::new().max_clients(2));
    for team in [ENG, RIVAL] {
        let add = json!({"call": "add_framework", "framework": team, "roles": [team]});
        let replies = site.send(team, "POST /v1/calls", Some("1"), body_of(&[add]));
        assert_eq!(lines(replies).next().unwrap(), json!({"ok": true}));
    }
    let stats = || body_of(&[json!({"call": "stats"})]);
    assert_eq!(
        refusal(site.send(ENG, "POST /v1/calls", Some("1"), stats())),
        "422 key_reused"
    );

    let _streams =
        ["web", ENG].map(|name| site.open(ENG, &format!("GET /v1/events?framework={name}")));
    crate::eventually(|| site.send(ENG, "POST /v1/calls", None, stats()).status() == 503);
    assert_eq!(
        site.send(RIVAL, "POST /v1/calls", None, stats()).status(),
        200
    );
}

#[test]
fn a_stream_ends_when_its_token_or_its_framework_is_taken_away() {
    let forbidden = Some(json!({"event": "end", "reason": "forbidden"}));
    let (site, _) = Site::with_work(Service::new());
    let open = || lines(site.open(ENG, "GET /v1/events?framework=web"));

    let mut events = open();
    next_offer(&mut events);
    site.tokens.replace([ADMIN, ENG].map(entry)).unwrap();
    assert_eq!(site.open(RIVAL, "GET /metrics").status(), 401);
    let more = json!({"call": "request", "framework": "web", "role": "eng/web", "request": "s", "resources": "cpus:1", "count": 1});
    assert_eq!(site.code(ENG, more), "ok");
    next_offer(&mut events);

    site.tokens.replace([ADMIN].map(entry)).unwrap();
    assert_eq!(events.last(), forbidden);

    site.tokens.replace([ADMIN, ENG].map(entry)).unwrap();
    let events = Vec::from_iter({
        let events = open();
        let moved = json!({"call": "update_framework", "framework": "web", "roles": [RIVAL]});
        assert_eq!(site.code(ADMIN, moved), "ok");
        events
    });
    assert!(events.iter().all(|event| event["role"] != RIVAL));
    assert_eq!(events.last(), forbidden.as_ref());
}

#[test]
fn tokens_that_cannot_be_told_apart_replace_nothing() {
    let site = Site::start(Service::new());
    let renamed = |name, (_, token, scope)| (name, token, scope);
    for (second, message) in [
        (
            renamed("twin", entry(ENG)),
            r#""eng" and "twin" have the same secret"#,
        ),
        (renamed(ENG, entry(RIVAL)), r#"two tokens are named "eng""#),
        (
            renamed("", entry(RIVAL)),
            "a token's name has 1 to 256 bytes",
        ),
    ] {
        let error = site.tokens.replace([entry(ENG), second]).unwrap_err();
        assert_eq!(error.to_string(), message);
    }
    assert_eq!(site.open(ADMIN, "GET /metrics").status(), 200);
}
