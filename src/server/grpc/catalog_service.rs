//! The adapter for `CatalogService`.

use tonic::Request;

use super::adapter::{Reply, call};
use crate::proto as pb;
use crate::proto::catalog_service_server::CatalogService;

pub struct CatalogAdapter;

#[tonic::async_trait]
impl CatalogService for CatalogAdapter {
    async fn get_catalog_info(
        &self,
        request: Request<pb::GetCatalogInfoRequest>,
    ) -> Reply<pb::GetCatalogInfoResponse> {
        call(request).await
    }

    async fn list_providers(
        &self,
        request: Request<pb::ListProvidersRequest>,
    ) -> Reply<pb::ListProvidersResponse> {
        call(request).await
    }

    async fn get_provider(
        &self,
        request: Request<pb::GetProviderRequest>,
    ) -> Reply<pb::GetProviderResponse> {
        call(request).await
    }

    async fn list_models(
        &self,
        request: Request<pb::ListModelsRequest>,
    ) -> Reply<pb::ListModelsResponse> {
        call(request).await
    }

    async fn get_model(
        &self,
        request: Request<pb::GetModelRequest>,
    ) -> Reply<pb::GetModelResponse> {
        call(request).await
    }

    async fn resolve_model(
        &self,
        request: Request<pb::ResolveModelRequest>,
    ) -> Reply<pb::ResolveModelResponse> {
        call(request).await
    }

    async fn estimate_cost(
        &self,
        request: Request<pb::EstimateCostRequest>,
    ) -> Reply<pb::EstimateCostResponse> {
        call(request).await
    }

    async fn list_rejections(
        &self,
        request: Request<pb::ListRejectionsRequest>,
    ) -> Reply<pb::ListRejectionsResponse> {
        call(request).await
    }

    async fn discover_models(
        &self,
        request: Request<pb::DiscoverModelsRequest>,
    ) -> Reply<pb::DiscoverModelsResponse> {
        call(request).await
    }
}
