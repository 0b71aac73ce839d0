//! `CatalogService`.

use jiff::Timestamp;
use tonic::Request;

use super::page::page;
use super::{Api, Reply, answer};
use crate::catalog::Search;
use crate::catalog::{Catalog, Pricing, cite};
use crate::failure::Failure;
use crate::proto::catalog_service_server::CatalogService;
use crate::proto::{self as pb, ErrorReason};

#[tonic::async_trait]
impl CatalogService for Api {
    async fn get_catalog_info(
        &self,
        request: Request<pb::GetCatalogInfoRequest>,
    ) -> Reply<pb::GetCatalogInfoResponse> {
        answer(request, async |_, _| {
            Ok(pb::GetCatalogInfoResponse {
                info: Some(self.catalog().info()),
            })
        })
        .await
    }

    async fn list_providers(
        &self,
        request: Request<pb::ListProvidersRequest>,
    ) -> Reply<pb::ListProvidersResponse> {
        answer(request, async |request, _| {
            let (mut providers, next_page_token, total_size) = page(
                self.catalog().providers(),
                request.page_size,
                &request.page_token,
                &["providers"],
            )?;
            let info = self.catalog().info();
            providers
                .iter_mut()
                .for_each(|provider| cite(&mut provider.provenance, &info));
            Ok(pb::ListProvidersResponse {
                providers,
                next_page_token,
                total_size,
            })
        })
        .await
    }

    async fn get_provider(
        &self,
        request: Request<pb::GetProviderRequest>,
    ) -> Reply<pb::GetProviderResponse> {
        answer(request, async |request, _| {
            let mut provider = self.catalog().provider(&request.id)?;
            cite(&mut provider.provenance, &self.catalog().info());
            Ok(pb::GetProviderResponse {
                provider: Some(provider),
            })
        })
        .await
    }

    async fn list_models(
        &self,
        request: Request<pb::ListModelsRequest>,
    ) -> Reply<pb::ListModelsResponse> {
        let api = self.clone();
        answer(request, async |request, _| {
            // A filter runs on thousands of rows, which would hold up the turns on an async thread.
            let searched =
                tokio::task::spawn_blocking(move || search(api.catalog(), &request)).await;
            searched.map_err(|_| {
                Failure::at(ErrorReason::InvalidRequest, "filter", "cannot be evaluated")
            })?
        })
        .await
    }

    async fn get_model(
        &self,
        request: Request<pb::GetModelRequest>,
    ) -> Reply<pb::GetModelResponse> {
        answer(request, async |request, _| {
            let mut model = self.catalog().model(&request.key)?;
            cite(&mut model.provenance, &self.catalog().info());
            Ok(pb::GetModelResponse { model: Some(model) })
        })
        .await
    }

    async fn resolve_model(
        &self,
        request: Request<pb::ResolveModelRequest>,
    ) -> Reply<pb::ResolveModelResponse> {
        answer(request, async |request, _| {
            let spec = pb::ModelSpec {
                provider: request.provider,
                ..Default::default()
            };
            let model =
                self.kernel
                    .providers()
                    .resolve(&request.model, &spec, request.allow_unlisted)?;
            let (provider, wire_id, listed) = (
                model.provider.id().to_owned(),
                model.target.wire_id,
                model.key.is_some(),
            );
            let key = model.key.unwrap_or_else(|| format!("{provider}/{wire_id}"));
            Ok(pb::ResolveModelResponse {
                provider,
                key,
                wire_id,
                dialect: model.dialect.into(),
                base_url: model.root,
                listed,
            })
        })
        .await
    }

    async fn estimate_cost(
        &self,
        request: Request<pb::EstimateCostRequest>,
    ) -> Reply<pb::EstimateCostResponse> {
        answer(request, async |request, _| {
            let at = request.at.map_or(Ok(Timestamp::now()), |at| {
                Timestamp::from_second(at.seconds)
            });
            let at = at.map_err(|error| Failure::at(ErrorReason::InvalidRequest, "at", error))?;
            let class = pb::ServiceClass::try_from(request.service_class)
                .map_err(|_| unknown("service_class"))?;
            let usage = checked(request.usage.unwrap_or_default())?;
            // A model on the operator's own endpoint exists, and has no known price.
            let pricing = self
                .catalog()
                .model(&request.model)
                .map(|model| Pricing::of(&model))
                .or_else(|unlisted| {
                    self.kernel
                        .providers()
                        .resolve(&request.model, &pb::ModelSpec::default(), false)
                        .map(|_| Pricing::default())
                        .map_err(|_| unlisted)
                })?;
            Ok(pb::EstimateCostResponse {
                cost: Some(pricing.cost(&usage, at, class)),
            })
        })
        .await
    }

    async fn list_rejections(
        &self,
        request: Request<pb::ListRejectionsRequest>,
    ) -> Reply<pb::ListRejectionsResponse> {
        answer(request, async |request, _| {
            let all = self
                .catalog()
                .rejections_like(&request.query)
                .filter(|it| request.class.is_empty() || it.class == request.class)
                .collect();
            let (rejections, next_page_token, total_size) = page(
                all,
                request.page_size,
                &request.page_token,
                &[&request.query, &request.class],
            )?;
            Ok(pb::ListRejectionsResponse {
                rejections,
                next_page_token,
                total_size,
            })
        })
        .await
    }

    async fn discover_models(
        &self,
        request: Request<pb::DiscoverModelsRequest>,
    ) -> Reply<pb::DiscoverModelsResponse> {
        answer(request, async |request, _| {
            let all = self.kernel.providers().discover(&request.provider).await?;
            let (models, next_page_token, total_size) = page(
                all,
                request.page_size,
                &request.page_token,
                &["live", &request.provider],
            )?;
            Ok(pb::DiscoverModelsResponse {
                models,
                next_page_token,
                total_size,
            })
        })
        .await
    }
}

impl Api {
    fn catalog(&self) -> &Catalog {
        self.kernel.providers().catalog()
    }
}

fn search(
    catalog: &Catalog,
    request: &pb::ListModelsRequest,
) -> Result<pb::ListModelsResponse, Failure> {
    pb::ModelScope::try_from(request.scope).map_err(|_| unknown("scope"))?;
    let query = [
        &request.provider,
        &request.filter,
        &request.order_by,
        request.scope().as_str_name(),
        &request.priced_only.to_string(),
    ];
    let found = Search::new(request)?.run(catalog, Timestamp::now())?;
    let ((mut models, next_page_token, total_size), info) = (
        page(found, request.page_size, &request.page_token, &query)?,
        catalog.info(),
    );
    models
        .iter_mut()
        .for_each(|model| cite(&mut model.provenance, &info));
    Ok(pb::ListModelsResponse {
        models,
        next_page_token,
        total_size,
    })
}

fn unknown(field: &str) -> Failure {
    Failure::at(
        ErrorReason::InvalidRequest,
        field,
        "is not a value that this server knows",
    )
}

fn checked(usage: pb::Usage) -> Result<pb::Usage, Failure> {
    let pb::Usage {
        input_tokens,
        output_tokens,
        cache_read_tokens: read,
        cache_write_tokens: written,
        cache_write_long_tokens: long,
        ..
    } = usage;
    if output_tokens.min(read).min(long) < 0
        || long > written
        || read.saturating_add(written) > input_tokens
    {
        return Err(Failure::at(
            ErrorReason::InvalidRequest,
            "usage",
            "no count is negative, and `input_tokens` includes both cache counts",
        ));
    }
    Ok(usage)
}
