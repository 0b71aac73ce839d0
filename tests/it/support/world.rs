//! A server in this process, and a client for it.

use std::ops::Deref;

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::transport::Channel;
use tonic::{Request, Streaming};
use turnpike::proto::turn_service_client::TurnServiceClient;
use turnpike::proto::{HostMessage, TurnEvent};
use turnpike::{MemorySink, Server, Settings};

use super::{Answer, DIALECTS, Provider, Refusal};

pub const KEY: &str = "the-providers-key";
pub const SECRET: &str = "a secret of more than thirty-two bytes";

pub struct World {
    pub provider: Provider,
    pub traces: MemorySink,
    client: Client,
    pub stop: Option<oneshot::Sender<()>>,
}

#[derive(Clone)]
pub struct Client {
    pub channel: Channel,
    key: String,
}

/// A unary RPC, from and to ProtoJSON.
macro_rules! rpc {
    ($client:expr, $service:ident.$method:ident, $request:tt) => {
        async {
            #[allow(unused_imports)]
            use turnpike::proto::{
                catalog_service_client::CatalogServiceClient as Catalog,
                profile_service_client::ProfileServiceClient as Profiles,
                turn_service_client::TurnServiceClient as Turns,
            };
            let reply = $service::new($client.channel.clone())
                .$method($client.request(&serde_json::json!($request)))
                .await;
            let reply = reply.map_err($crate::support::Refusal::from)?;
            Ok::<_, $crate::support::Refusal>(
                serde_json::from_str::<serde_json::Value>(
                    &turnpike::json::to_string(reply.get_ref()).unwrap(),
                )
                .unwrap(),
            )
        }
        .await
    };
}
pub(crate) use rpc;

/// A request for the profile `p`.
pub fn ask(text: &str) -> Value {
    json!({"profile": "p", "input": {"text": text}})
}

pub fn merged(mut base: Value, more: Value) -> Value {
    let (Value::Object(members), Value::Object(others)) = (&mut base, &more) else {
        return more;
    };
    for (name, other) in others {
        let member = members.entry(name).or_insert(Value::Null);
        *member = merged(member.take(), other.clone());
    }
    base
}

impl World {
    /// With the one profile `p`, which is laid over one that has the model `lab/m`.
    pub async fn with(profile: Value) -> Self {
        Self::configured(profile, json!({})).await
    }

    /// `URL` in the config stands for the scripted provider. It is the provider `lab`, and `<dialect>-lab` for each dialect.
    pub async fn configured(profile: Value, config: Value) -> Self {
        let provider = Provider::start().await;
        let path = std::env::var("PATH").unwrap();
        let environment = [
            ("KEY", KEY),
            ("SPARE_KEY", "the-spare-key"),
            ("TURNPIKE_SECRET", SECRET),
            ("PATH", &path),
        ]
        .into_iter()
        .collect();
        let settings =
            Settings::from_yaml(&Self::config(&provider, profile, config), environment).unwrap();
        let (server, traces) = (Server::new(settings).await.unwrap(), MemorySink::new(1000));
        server.kernel().add_trace_sink(traces.clone());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (client, (stop, stopped)) = (
            Client::new(&listener.local_addr().unwrap().to_string()),
            oneshot::channel(),
        );
        tokio::spawn(server.serve(listener, async { stopped.await.unwrap_or_default() }));
        Self {
            provider,
            traces,
            client,
            stop: Some(stop),
        }
    }

    pub fn config(provider: &Provider, profile: Value, config: Value) -> String {
        let entry =
            |dialect: &str| json!({"dialect": dialect, "base_url": "URL", "api_key_env": "KEY"});
        let providers: Value = DIALECTS
            .map(|dialect| (format!("{dialect}-lab"), entry(dialect)))
            .into_iter()
            .chain([("lab".into(), entry("openai-chat"))])
            .collect();
        let profile = merged(
            json!({"id": "p", "model": {"allow": ["lab/m"], "retry": {"initial_backoff": "1ms"}}}),
            profile,
        );
        let mut config = merged(json!({"providers": providers, "profiles": []}), config);
        config["profiles"].as_array_mut().unwrap().push(profile);
        config.to_string().replace("URL", &provider.url)
    }

    /// The record of the last turn, once there are `count`.
    pub async fn trace(&self, count: usize) -> Value {
        super::eventually(async || self.traces.records().len() >= count).await;
        serde_json::from_str(
            &turnpike::json::to_string(self.traces.records().last().unwrap()).unwrap(),
        )
        .unwrap()
    }
}

impl Deref for World {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Client {
    pub fn new(address: &str) -> Self {
        Self::over(
            Channel::from_shared(format!("http://{address}"))
                .unwrap()
                .connect_lazy(),
        )
    }

    pub fn over(channel: Channel) -> Self {
        Self {
            channel,
            key: String::new(),
        }
    }

    pub fn with_key(&self, key: &str) -> Self {
        Self {
            key: key.to_owned(),
            ..self.clone()
        }
    }

    pub fn request<M: prost::Message + prost::Name + Default>(&self, json: &Value) -> Request<M> {
        self.signed(turnpike::json::from_str(&json.to_string()).unwrap())
    }

    pub async fn open(&self, request: &Value) -> Result<Streaming<TurnEvent>, Refusal> {
        Ok(self
            .turns()
            .run_turn(self.request(request))
            .await?
            .into_inner())
    }

    pub async fn attach(&self, request: &Value) -> Result<Streaming<TurnEvent>, Refusal> {
        Ok(self
            .turns()
            .attach_turn(self.request(request))
            .await?
            .into_inner())
    }

    pub async fn turn(&self, request: &Value) -> Answer {
        Answer::default()
            .read(self.open(request).await.unwrap())
            .await
    }

    /// A turn with `history`, which it then extends.
    pub async fn chat(&self, request: Value, history: &mut Vec<Value>) -> Answer {
        let answer = self
            .turn(&merged(request, json!({"input": {"history": history}})))
            .await;
        answer.apply(history);
        answer
    }

    pub async fn refusal(&self, request: &Value) -> Refusal {
        self.open(request).await.unwrap_err()
    }

    /// Answers each question with the members that `host` gives. Null closes the host's side.
    pub async fn hosted(
        &self,
        request: Value,
        hooks: &[&str],
        mut host: impl FnMut(&Value) -> Value,
    ) -> Result<Answer, Refusal> {
        let message =
            |json: Value| turnpike::json::from_str::<HostMessage>(&json.to_string()).unwrap();
        let (sender, receiver) = mpsc::unbounded_channel();
        let hooks: Vec<_> = hooks.iter().map(|hook| format!("HOOK_{hook}")).collect();
        sender
            .send(message(
                json!({"start": {"request": request, "hooks": hooks}}),
            ))
            .unwrap();
        let mut stream = self
            .turns()
            .run_hosted_turn(self.signed(UnboundedReceiverStream::new(receiver)))
            .await?
            .into_inner();
        let (mut answer, mut sender) = (Answer::default(), Some(sender));
        while answer.next(&mut stream).await {
            let Some(question) = answer.events.last().unwrap().get("hostRequest") else {
                continue;
            };
            match host(question) {
                Value::Null => sender = None,
                reply => sender.iter().for_each(|it| {
                    _ = it.send(message(
                        json!({"reply": merged(json!({"request_id": question["id"]}), reply.clone())}),
                    ))
                }),
            }
        }
        Ok(answer.read(stream).await)
    }

    fn turns(&self) -> TurnServiceClient<Channel> {
        TurnServiceClient::new(self.channel.clone())
    }

    fn signed<M>(&self, message: M) -> Request<M> {
        let mut request = Request::new(message);
        if !self.key.is_empty() {
            request.metadata_mut().insert(
                "authorization",
                format!("Bearer {}", self.key).parse().unwrap(),
            );
        }
        request
    }
}
