//! Two replicas on one Valkey, behind the shipped nginx config.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;
use tonic::Streaming;
use turnpike::proto::TurnEvent;

use crate::money::priced_profile;
use crate::support::process::{Process, free_port};
use crate::support::*;

/// A running deployment. Its clients send the key `web`, and `other` is a second valid key.
pub struct Cluster {
    pub provider: MockProvider,
    /// A client of replica 0.
    pub first: Client,
    /// A client of replica 1.
    pub second: Client,
    /// A client of nginx, which spreads its requests over both replicas.
    pub balanced: Client,
    replicas: [Option<Process>; 2],
    replica_ports: [u16; 2],
    valkey: Option<Process>,
    valkey_port: u16,
    _nginx: Process,
    folder: TempDir,
}

impl Cluster {
    pub async fn start() -> Self {
        let (provider, folder) = config_folder(with_tools(), config()).await;
        let replica_ports = [free_port(), free_port()];
        let nginx = start_nginx(folder.path(), replica_ports).await;

        let client = |address: &str| Client::new(address).with_key("web");
        let mut cluster = Self {
            provider,
            first: client(&address(replica_ports[0])),
            second: client(&address(replica_ports[1])),
            balanced: client(&nginx.address),
            replicas: [None, None],
            replica_ports,
            valkey: None,
            valkey_port: free_port(),
            _nginx: nginx,
            folder,
        };
        cluster.start_valkey().await;
        cluster.start_replica(0).await;
        cluster.start_replica(1).await;
        cluster
    }

    /// Starts an empty Valkey, always on the same port.
    pub async fn start_valkey(&mut self) {
        self.valkey = Some(Process::valkey(self.folder.path(), self.valkey_port).await);
    }

    pub fn kill_valkey(&mut self) {
        self.valkey = None;
    }

    pub fn kill_replica(&mut self, index: usize) {
        self.replicas[index] = None;
    }

    /// Shuts a replica down gracefully, asserts that it exited cleanly, and starts it again.
    pub async fn restart_replica(&mut self, index: usize) {
        let replica = self.replicas[index].as_mut().unwrap();
        assert!(replica.terminate().await);
        self.start_replica(index).await;
    }

    /// Pauses a turn of `profile` on a refund, and builds the resume that approves it.
    pub async fn approval_of_a_refund(&self, client: &Client, profile: &str) -> Value {
        self.provider.script([call("refund", "{}")]);
        let mut history = Vec::new();
        let pause = client.chat(ask_profile(profile), &mut history).await;
        let approval = pause.resume_request(&history, "APPROVE");
        merged(approval, json!({"profile": profile}))
    }

    /// Starts a detachable turn on the first replica, drops its stream, and attaches to it on the
    /// second. The turn has said some text, and then hangs.
    pub async fn attach_across_replicas(&self) -> AttachedTurn {
        let reply = Reply::text("Hello.", Ending::Hang);
        self.provider.respond_with(move |_| reply.clone());
        let request = merged(ask("Hi"), json!({"detachable": true}));
        let mut events = TurnEvents::default();

        let mut stream = with_timeout(self.first.start_turn(&request)).await.unwrap();
        let started = with_timeout(events.read_until("started", &mut stream)).await;
        drop(stream);

        let id = started["turnId"].clone();
        let request = json!({"turn_id": id, "after_seq": 1});
        let mut stream = self.second.attach(&request).await.unwrap();
        with_timeout(events.read_until("text", &mut stream)).await;
        AttachedTurn { id, events, stream }
    }

    async fn start_replica(&mut self, index: usize) {
        let store_url = format!("redis://{}", address(self.valkey_port));
        let port = self.replica_ports[index];
        let replica = Process::serve(self.folder.path(), port, &[("STORE", &store_url)]).await;
        self.replicas[index] = Some(replica);
    }
}

pub fn ask_profile(profile: &str) -> Value {
    merged(ask("Hi"), json!({"profile": profile}))
}

/// A turn that runs on one replica, and is read from another.
pub struct AttachedTurn {
    pub id: Value,
    events: TurnEvents,
    stream: Streaming<TurnEvent>,
}

impl AttachedTurn {
    pub async fn read_to_end(self) -> TurnEvents {
        with_timeout(self.events.read_to_end(self.stream)).await
    }
}

/// Makes a stream that never ends fail its test, and not hang it.
async fn with_timeout<T>(work: impl Future<Output = T>) -> T {
    let timeout = Duration::from_secs(60);
    tokio::time::timeout(timeout, work).await.unwrap()
}

fn address(port: u16) -> String {
    format!("127.0.0.1:{port}")
}

fn with_tools() -> Value {
    json!({"model": {"max_steps": 2}, "tools": {"allow": ["*"]}})
}

fn config() -> Value {
    let with_quota =
        |id: &str, quota: Value| priced_profile(json!({"id": id, "guardrails": {"quota": quota}}));
    json!({
        "store": {"url_env": "STORE", "timeout": "2s"},
        "limits": {"lease": "3s"},
        "auth": {
            "keys": [
                api_key("web", json!({"scopes": ["run", "admin"]})),
                api_key("other", json!({})),
            ],
        },
        "tools": [{
            "name": "refund",
            "permission_tier": "always_confirm",
            "http": {"url": "URL/tools/echo"},
        }],
        "profiles": [
            merged(with_quota("five-turns", json!({"per_day": 5})), with_tools()),
            with_quota("one-in-flight", json!({"in_flight": 1})),
            with_quota("five-cents", json!({"usd_per_day": "0.05"})),
            with_quota("fails-open", json!({"per_day": 9, "fail_open": true})),
        ],
    })
}

async fn start_nginx(folder: &Path, replica_ports: [u16; 2]) -> Process {
    let port = free_port();
    let config = include_str!("../../../deploy/nginx.conf")
        .replace("turnpike-1:50051", &address(replica_ports[0]))
        .replace("turnpike-2:50051", &address(replica_ports[1]))
        .replace("listen 50051", &format!("listen {}", address(port)))
        .replace("/tmp/", "");
    fs::write(folder.join("nginx.conf"), config).unwrap();

    let mut command = Command::new("nginx");
    command
        .args(["-e", "stderr"])
        .args(["-c", "nginx.conf"])
        .args(["-g", "daemon off; master_process off; user root;"])
        .arg("-p")
        .arg(folder);
    Process::start(&mut command, port).await
}
