//! Two real replicas on a real Valkey, behind the shipped nginx config.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;

use crate::support::process::{Process, free_port};
use crate::support::*;

struct Cluster {
    provider: MockProvider,
    folder: tempfile::TempDir,
    ports: [u16; 4],
    valkey: Option<Process>,
    replicas: [Option<Process>; 2],
    _nginx: Process,
    /// The first replica, the second, and the proxy.
    clients: [Client; 3],
}

impl Cluster {
    async fn start() -> Self {
        let (provider, folder, ports) = (
            MockProvider::start().await,
            tempfile::tempdir().unwrap(),
            [(); 4].map(|()| free_port()),
        );
        let capped = |id: &str, quota: Value| {
            crate::money::priced(json!({"id": id, "guardrails": {"quota": quota}}))
        };
        let with_tools = json!({"model": {"max_steps": 2}, "tools": {"allow": ["*"]}});
        let config = json!({
            "store": {"url_env": "STORE", "timeout": "2s"},
            "limits": {"lease": "3s"},
            "auth": {"keys": [api_key("web", json!({"scopes": ["run", "admin"]})), api_key("other", json!({}))]},
            "tools": [{"name": "refund", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}}],
            "profiles": [merged(capped("five", json!({"per_day": 5})), with_tools.clone()), capped("single", json!({"in_flight": 1})), capped("cents", json!({"usd_per_day": "0.05"})), capped("open", json!({"per_day": 9, "fail_open": true}))],
        });
        let address = |index: usize| format!("127.0.0.1:{}", ports[index]);
        let proxy = include_str!("../../deploy/nginx.conf")
            .replace("turnpike-1:50051", &address(0))
            .replace("turnpike-2:50051", &address(1));
        std::fs::write(
            folder.path().join("nginx.conf"),
            proxy
                .replace("listen 50051", &format!("listen {}", address(2)))
                .replace("/tmp/", ""),
        )
        .unwrap();
        std::fs::write(
            folder.path().join("turnpike.yaml"),
            config_text(&provider, with_tools, config),
        )
        .unwrap();
        let options = [
            "-e",
            "stderr",
            "-c",
            "nginx.conf",
            "-g",
            "daemon off; master_process off; user root;",
            "-p",
        ];
        let nginx = Process::start(
            Command::new("nginx").args(options).arg(folder.path()),
            ports[2],
        )
        .await;
        let clients = [0, 1, 2].map(|index| Client::new(&address(index)).with_key("web"));
        let mut cluster = Self {
            provider,
            folder,
            ports,
            valkey: None,
            replicas: [None, None],
            _nginx: nginx,
            clients,
        };
        cluster.start_valkey().await;
        cluster.start_replica(0).await;
        cluster.start_replica(1).await;
        cluster
    }

    async fn start_valkey(&mut self) {
        self.valkey = Some(Process::valkey(self.folder.path(), self.ports[3]).await);
    }

    async fn start_replica(&mut self, index: usize) {
        let store = format!("redis://127.0.0.1:{}", self.ports[3]);
        self.replicas[index] =
            Some(Process::serve(self.folder.path(), self.ports[index], &[("STORE", &store)]).await);
    }
}

/// A stream that never ends fails its test, and does not hang it.
async fn in_time<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(std::time::Duration::from_secs(60), work)
        .await
        .unwrap()
}

fn on(profile: &str) -> Value {
    merged(ask("Hi"), json!({"profile": profile}))
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn replicas_share_approvals_quotas_and_profiles() {
    let cluster = Cluster::start().await;
    let (provider, [first, second, proxy], mut history) =
        (&cluster.provider, &cluster.clients, Vec::new());
    provider.script([call("refund", "{}")]);
    let resume = first
        .chat(ask("Go."), &mut history)
        .await
        .resume_request(&history, "APPROVE");
    provider.respond_with(|_| say("Done."));
    assert_eq!(
        second.with_key("other").refusal(&resume).await.reason,
        "BAD_TOKEN"
    );
    second.turn(&resume).await;
    join_all((0..10).map(|_| proxy.turn(&resume))).await;
    assert!(
        provider.tool_requests().len() == 1
            && provider.last_body().to_string().contains("signed-by")
    );

    for request in [on("five"), on("cents")] {
        let admitted = join_all((0..50).map(|_| proxy.start_turn(&request)))
            .await
            .into_iter()
            .flatten();
        assert_eq!(
            join_all(admitted.map(|stream| TurnEvents::default().read_to_end(stream)))
                .await
                .len(),
            5,
            "{request}"
        );
    }
    rpc!(first, Profiles.put_profiles, {"profiles": [{"id": "new", "model": {"allow": ["lab/m"]}}]}).unwrap();
    eventually(async || second.start_turn(&on("new")).await.is_ok()).await;
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn a_resume_is_free_once_among_all_replicas() {
    let cluster = Cluster::start().await;
    let mut history = Vec::new();
    cluster.provider.script([call("refund", "{}")]);
    let pause = cluster.clients[0].chat(on("five"), &mut history).await;
    let resume = merged(
        pause.resume_request(&history, "APPROVE"),
        json!({"profile": "five"}),
    );
    cluster.provider.respond_with(|_| say("Done."));
    let replicas = cluster.clients[..2].iter().cycle().take(20);
    let admitted = join_all(replicas.map(|replica| replica.start_turn(&resume)))
        .await
        .into_iter()
        .flatten();
    let answers = join_all(admitted.map(|stream| TurnEvents::default().read_to_end(stream))).await;
    // One is free, and four are what the paused turn left of the day's five.
    assert_eq!(
        (answers.len(), cluster.provider.tool_requests().len()),
        (1 + 4, 1)
    );
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn a_turn_can_be_attached_to_and_cancelled_from_the_other_replica_by_its_owner_alone() {
    let mut cluster = Cluster::start().await;
    let [first, second, _] = cluster.clients.clone();
    cluster
        .provider
        .respond_with(|_| Reply::Stream(vec![Piece::Text("Hello.".into())], Ending::Hang));
    for stop in ["CANCELLED", "STREAM_INCOMPLETE"] {
        let (mut stream, mut answer) = (
            in_time(first.start_turn(&merged(ask("Hi"), json!({"detachable": true}))))
                .await
                .unwrap(),
            TurnEvents::default(),
        );
        let turn =
            json!({"turn_id": in_time(answer.read_until("started", &mut stream)).await["turnId"]});
        drop(stream);
        let mut stream = second
            .attach(&merged(turn.clone(), json!({"after_seq": 1})))
            .await
            .unwrap();
        in_time(answer.read_until("text", &mut stream)).await;
        let stranger = second.with_key("other");
        assert_eq!(
            stranger.attach(&turn).await.unwrap_err().reason,
            "NOT_FOUND"
        );
        assert_eq!(
            rpc!(stranger, Turns.cancel_turn, turn).unwrap_err().reason,
            "NOT_FOUND"
        );
        if stop == "CANCELLED" {
            rpc!(second, Turns.cancel_turn, turn).unwrap();
        } else {
            cluster.replicas[0] = None;
        }
        assert_eq!(in_time(answer.read_to_end(stream)).await.stop_kind(), stop);
    }
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn a_rolling_restart_under_load_fails_no_turn() {
    let mut cluster = Cluster::start().await;
    cluster.provider.respond_with(|_| say("Hello."));
    let (proxy, provider, is_over) = (
        cluster.clients[2].clone(),
        cluster.provider.clone(),
        AtomicBool::new(false),
    );
    let load = join_all((0..4).map(async |_| {
        while !is_over.load(Relaxed) {
            assert_eq!(proxy.turn(&ask("Hi")).await.stop_kind(), "COMPLETED");
        }
    }));
    let restarts = async {
        for index in 0..2 {
            let before = provider.requests().len();
            eventually(async || provider.requests().len() > before + 20).await;
            assert!(cluster.replicas[index].as_mut().unwrap().terminate().await);
            cluster.start_replica(index).await;
        }
        is_over.store(true, Relaxed);
    };
    tokio::join!(load, restarts);
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn with_the_store_down_only_the_turns_that_need_it_are_refused() {
    let mut cluster = Cluster::start().await;
    let proxy = cluster.clients[2].clone();
    let mut history = Vec::new();
    cluster.provider.respond_with(|_| call("refund", "{}"));
    let resume = proxy
        .chat(ask("Go."), &mut history)
        .await
        .resume_request(&history, "APPROVE");
    cluster.valkey = None;
    let unpaused = proxy.turn(&ask("Go.")).await;
    assert_eq!(
        (unpaused.stop_kind(), unpaused.error_reason()),
        ("STREAM_INCOMPLETE", "STORE_UNAVAILABLE")
    );
    cluster.provider.respond_with(|_| say("Hello."));
    let detachable = merged(on("p"), json!({"detachable": true}));
    let named = merged(detachable.clone(), json!({"request_id": "r1"}));
    for request in [&resume, &on("five"), &on("cents"), &detachable, &named] {
        assert_eq!(proxy.refusal(request).await.reason, "STORE_UNAVAILABLE");
    }
    assert!(cluster.provider.requests().is_empty());
    for profile in ["p", "open"] {
        assert_eq!(proxy.turn(&on(profile)).await.stop_kind(), "COMPLETED");
    }
    cluster.start_valkey().await;
    for replica in &cluster.clients[..2] {
        eventually(async || replica.start_turn(&on("five")).await.is_ok()).await;
    }
    assert_eq!(
        proxy.turn(&named).await.stop_kind(),
        "COMPLETED",
        "a refused request's id is free"
    );
    assert_eq!(
        (
            proxy.refusal(&resume).await.reason.as_str(),
            cluster.provider.tool_requests().len()
        ),
        ("EXPIRED_TOKEN", 0)
    );
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn a_dead_replicas_slot_is_freed() {
    let mut cluster = Cluster::start().await;
    let [first, second, _] = cluster.clients.clone();
    cluster
        .provider
        .respond_with(|_| Reply::Stream(vec![], Ending::Hang));
    let _running = first.start_turn(&on("single")).await.unwrap();
    assert_eq!(second.refusal(&on("single")).await.reason, "QUOTA");
    cluster.replicas[0] = None;
    eventually(async || second.start_turn(&on("single")).await.is_ok()).await;
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn one_keys_cancels_cannot_keep_out_anothers() {
    let cluster = Cluster::start().await;
    let [first, second, _] = &cluster.clients;
    cluster
        .provider
        .respond_with(|_| Reply::Stream(vec![], Ending::Hang));
    let mut stream = first.start_turn(&ask("Hi")).await.unwrap();
    let turn = json!({"turn_id": TurnEvents::default().read_until("started", &mut stream).await["turnId"]});
    let stranger = second.with_key("other");
    let mut flood: FuturesUnordered<_> = (0..400)
        .map(async |_| rpc!(stranger, Turns.cancel_turn, turn).unwrap_err().reason)
        .collect();
    assert_eq!(flood.next().await.unwrap(), "OVERLOADED");
    rpc!(second, Turns.cancel_turn, turn).unwrap();
    assert!(
        flood
            .all(async |reason| ["OVERLOADED", "NOT_FOUND"].contains(&reason.as_str()))
            .await
    );
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn deployments_with_their_own_prefixes_share_no_quota() {
    let (provider, folder) = (MockProvider::start().await, tempfile::tempdir().unwrap());
    let valkey = Process::valkey(folder.path(), free_port()).await;
    for (prefix, is_admitted) in [("a:", true), ("b:", true), ("a:", false)] {
        let store = json!({"store": {"url_env": "STORE", "prefix": prefix, "timeout": "5s"}});
        let config = config_text(
            &provider,
            json!({"guardrails": {"quota": {"per_day": 1}}}),
            store,
        );
        std::fs::write(folder.path().join("turnpike.yaml"), config).unwrap();
        let server = Process::serve(
            folder.path(),
            free_port(),
            &[("STORE", &format!("redis://{}", valkey.address))],
        )
        .await;
        assert_eq!(
            Client::new(&server.address)
                .start_turn(&ask("Hi"))
                .await
                .is_ok(),
            is_admitted
        );
    }
}

#[tokio::test]
#[ignore = "needs valkey-server and curl"]
async fn an_operation_may_take_the_stores_timeout_and_one_that_takes_longer_is_counted() {
    let (provider, folder) = (MockProvider::start().await, tempfile::tempdir().unwrap());
    let valkey = Process::valkey(folder.path(), free_port()).await;
    let url = format!("redis://{}", valkey.address);
    let mut control = redis::Client::open(&*url)
        .unwrap()
        .get_connection()
        .unwrap();
    for (timeout, pause, is_admitted) in [("60s", 1_500, true), ("100ms", 60_000, false)] {
        let metrics = format!("127.0.0.1:{}", free_port());
        let config = json!({"store": {"url_env": "STORE", "timeout": timeout}, "metrics": {"listen": metrics}});
        let config = config_text(
            &provider,
            json!({"guardrails": {"quota": {"per_day": 9}}}),
            config,
        );
        std::fs::write(folder.path().join("turnpike.yaml"), config).unwrap();
        let server = Process::serve(folder.path(), free_port(), &[("STORE", &url)]).await;
        redis::cmd("CLIENT")
            .arg("PAUSE")
            .arg(pause)
            .exec(&mut control)
            .unwrap();
        assert_eq!(
            Client::new(&server.address)
                .start_turn(&ask("Hi"))
                .await
                .is_ok(),
            is_admitted
        );
        let counts = crate::programs::get(&format!("http://{metrics}/metrics")).await;
        assert_eq!(
            counts.contains("turnpike_store_failures_total 0"),
            is_admitted
        );
    }
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn the_store_can_be_reached_over_tls() {
    let (provider, folder, port) = (
        MockProvider::start().await,
        tempfile::tempdir().unwrap(),
        free_port(),
    );
    let config = config_text(
        &provider,
        json!({"guardrails": {"quota": {"per_day": 1}}}),
        json!({"store": {"url_env": "STORE", "ca": "ca", "timeout": "5s"}}),
    );
    Certificates::generate().write_to(folder.path());
    std::fs::write(folder.path().join("turnpike.yaml"), config).unwrap();
    let options = format!(
        "--bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file cert --tls-key-file key --tls-auth-clients no"
    );
    let _valkey = Process::start(
        Command::new("valkey-server")
            .args(options.split(' '))
            .current_dir(&folder),
        port,
    )
    .await;
    let server = Process::serve(
        folder.path(),
        free_port(),
        &[("STORE", &format!("rediss://127.0.0.1:{port}"))],
    )
    .await;
    let client = Client::new(&server.address);
    provider.script([say("Hello.")]);
    assert_eq!(client.turn(&ask("Hi")).await.stop_kind(), "COMPLETED");
    assert_eq!(client.refusal(&ask("Hi")).await.reason, "QUOTA");
}
