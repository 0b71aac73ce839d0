//! The adapter for `ProfileService`.

use tonic::Request;

use super::adapter::{Reply, call};
use crate::proto as pb;
use crate::proto::profile_service_server::ProfileService;

pub struct ProfileAdapter;

#[tonic::async_trait]
impl ProfileService for ProfileAdapter {
    async fn list_profiles(
        &self,
        request: Request<pb::ListProfilesRequest>,
    ) -> Reply<pb::ListProfilesResponse> {
        call(request).await
    }

    async fn get_profile(
        &self,
        request: Request<pb::GetProfileRequest>,
    ) -> Reply<pb::GetProfileResponse> {
        call(request).await
    }

    async fn list_tools(
        &self,
        request: Request<pb::ListToolsRequest>,
    ) -> Reply<pb::ListToolsResponse> {
        call(request).await
    }

    async fn put_profiles(
        &self,
        request: Request<pb::PutProfilesRequest>,
    ) -> Reply<pb::PutProfilesResponse> {
        call(request).await
    }

    async fn delete_profile(
        &self,
        request: Request<pb::DeleteProfileRequest>,
    ) -> Reply<pb::DeleteProfileResponse> {
        call(request).await
    }

    async fn get_schema(
        &self,
        request: Request<pb::GetSchemaRequest>,
    ) -> Reply<pb::GetSchemaResponse> {
        call(request).await
    }

    async fn list_schemas(
        &self,
        request: Request<pb::ListSchemasRequest>,
    ) -> Reply<pb::ListSchemasResponse> {
        call(request).await
    }

    async fn delete_schema(
        &self,
        request: Request<pb::DeleteSchemaRequest>,
    ) -> Reply<pb::DeleteSchemaResponse> {
        call(request).await
    }
}
