//! Everything that one version of the config decides. A request keeps the one that it began under.

use std::time::Duration;

use tokio_rustls::TlsAcceptor;
use tonic::service::Routes;
use tonic_health::pb::health_server::HealthServer;
use tonic_health::server::HealthService;

use super::api::Api;
use super::auth::Keys;
use super::{Lasting, listen_address, reload, tls};
use crate::config::Settings;
use crate::failure::{Failure, Faults};
use crate::kernel::Kernel;
use crate::proto::catalog_service_server::CatalogServiceServer;
use crate::proto::profile_service_server::ProfileServiceServer;
use crate::proto::turn_service_server::TurnServiceServer;

const DEFAULT_HEARTBEAT: Duration = Duration::from_secs(15);

pub struct Live {
    pub settings: Settings,
    pub kernel: Kernel,
    pub keys: Keys,
    pub tls: Option<TlsAcceptor>,
    pub routes: Routes,
    /// Of the files that it was made from.
    pub fingerprint: Vec<u8>,
}

impl Live {
    pub(super) async fn new(
        settings: Settings,
        previous: Option<&Kernel>,
        lasting: &Lasting,
    ) -> Result<Self, Failure> {
        let (config, mut faults, fingerprint) = (
            &settings.config,
            Faults::default(),
            reload::fingerprint(&settings),
        );
        faults.check("listen", listen_address(&config.listen));
        let keys = Keys::new(config.auth.as_ref(), &mut faults);
        let tls = config
            .tls
            .as_ref()
            .and_then(|tls| tls::acceptor(tls, &settings.environment, &mut faults));
        let heartbeat = config
            .heartbeat
            .map_or(Some(DEFAULT_HEARTBEAT), |given| given.try_into().ok())
            .filter(|it| !it.is_zero());
        let heartbeat = faults
            .check("heartbeat", heartbeat.ok_or("must be longer than zero"))
            .unwrap_or(DEFAULT_HEARTBEAT);
        let kernel = match previous {
            Some(kernel) => kernel.reloaded(&settings, faults).await?,
            None => Kernel::with_faults(&settings, faults).await?,
        };
        let routes = routes(
            Api {
                kernel: kernel.clone(),
                heartbeat,
                writers: lasting.writers.clone(),
            },
            lasting,
        );
        Ok(Self {
            settings,
            kernel,
            keys,
            tls,
            routes,
            fingerprint,
        })
    }
}

fn routes(api: Api, lasting: &Lasting) -> Routes {
    let most = api.kernel.limits().request_bytes;
    Routes::new(TurnServiceServer::new(api.clone()).max_decoding_message_size(most))
        .add_service(ProfileServiceServer::new(api.clone()).max_decoding_message_size(most))
        .add_service(CatalogServiceServer::new(api))
        .add_service(HealthServer::new(HealthService::from_health_reporter(
            lasting.health.clone(),
        )))
        .prepare()
}
