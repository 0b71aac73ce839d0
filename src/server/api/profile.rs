//! `ProfileService`.

use tonic::Request;

use super::page::page;
use super::{Api, Reply, answer};
use crate::failure::Failure;
use crate::profile::Profile;
use crate::proto::profile_service_server::ProfileService;
use crate::proto::{self as pb, ErrorReason, ProfileView};
use crate::server::auth::Grant;

#[tonic::async_trait]
impl ProfileService for Api {
    async fn list_profiles(
        &self,
        request: Request<pb::ListProfilesRequest>,
    ) -> Reply<pb::ListProfilesResponse> {
        answer(request, async |request, pass| {
            let (show, set) = (
                viewer(request.view(), &pass.grant)?,
                self.kernel.profiles().current(),
            );
            let covered = set
                .profiles
                .values()
                .filter(|profile| pass.grant.covers(profile.id()))
                .collect();
            let (profiles, next_page_token, total_size) = page(
                covered,
                request.page_size,
                &request.page_token,
                &["profiles"],
            )?;
            let revisions = profiles
                .iter()
                .map(|profile| (profile.id().to_owned(), profile.revision.clone()))
                .collect();
            Ok(pb::ListProfilesResponse {
                profiles: profiles.into_iter().map(|profile| show(profile)).collect(),
                next_page_token,
                total_size,
                revisions,
            })
        })
        .await
    }

    async fn get_profile(
        &self,
        request: Request<pb::GetProfileRequest>,
    ) -> Reply<pb::GetProfileResponse> {
        answer(request, async |request, pass| {
            pass.grant.check_profile(&request.id)?;
            let (show, set) = (
                viewer(request.view(), &pass.grant)?,
                self.kernel.profiles().current(),
            );
            let profile = set.profile(&request.id)?;
            Ok(pb::GetProfileResponse {
                profile: Some(show(profile)),
                revision: profile.revision.clone(),
            })
        })
        .await
    }

    async fn list_tools(
        &self,
        request: Request<pb::ListToolsRequest>,
    ) -> Reply<pb::ListToolsResponse> {
        answer(request, async |request, pass| {
            pass.grant.check_profile(&request.profile)?;
            let all = self.kernel.list_tools(&request.profile)?;
            let (tools, next_page_token, total_size) = page(
                all,
                request.page_size,
                &request.page_token,
                &["tools", &request.profile],
            )?;
            Ok(pb::ListToolsResponse {
                tools,
                next_page_token,
                total_size,
            })
        })
        .await
    }

    async fn put_profiles(
        &self,
        request: Request<pb::PutProfilesRequest>,
    ) -> Reply<pb::PutProfilesResponse> {
        answer(request, async |request, pass| {
            request
                .profiles
                .iter()
                .flat_map(named_profiles)
                .try_for_each(|id| pass.grant.check_profile(id))?;
            let covers = |id: &str| pass.grant.covers(id);
            let set = self
                .kernel
                .profiles()
                .put(&request.profiles, &request.schemas, covers)
                .await?;
            let revision = |profile: &pb::Profile| {
                Some((
                    profile.id.clone(),
                    set.profiles.get(&profile.id)?.revision.clone(),
                ))
            };
            Ok(pb::PutProfilesResponse {
                revisions: request.profiles.iter().filter_map(revision).collect(),
            })
        })
        .await
    }

    async fn delete_profile(
        &self,
        request: Request<pb::DeleteProfileRequest>,
    ) -> Reply<pb::DeleteProfileResponse> {
        answer(request, async |request, pass| {
            pass.grant.check_profile(&request.id)?;
            self.kernel
                .profiles()
                .delete_profile(&request.id)
                .await
                .map(|()| pb::DeleteProfileResponse {})
        })
        .await
    }

    async fn get_schema(
        &self,
        request: Request<pb::GetSchemaRequest>,
    ) -> Reply<pb::GetSchemaResponse> {
        answer(request, async |request, _| {
            let schema = self
                .kernel
                .profiles()
                .current()
                .schemas
                .get(&request.id)
                .map(|named| named.source.clone());
            let schema = schema.ok_or_else(|| {
                Failure::at(
                    ErrorReason::NotFound,
                    "id",
                    "there is no schema with this id",
                )
            })?;
            Ok(pb::GetSchemaResponse {
                schema: Some(schema),
            })
        })
        .await
    }

    async fn list_schemas(
        &self,
        request: Request<pb::ListSchemasRequest>,
    ) -> Reply<pb::ListSchemasResponse> {
        answer(request, async |request, _| {
            let all = self
                .kernel
                .profiles()
                .current()
                .schemas
                .values()
                .map(|named| named.source.clone())
                .collect();
            let (schemas, next_page_token, total_size) =
                page(all, request.page_size, &request.page_token, &["schemas"])?;
            Ok(pb::ListSchemasResponse {
                schemas,
                next_page_token,
                total_size,
            })
        })
        .await
    }

    async fn delete_schema(
        &self,
        request: Request<pb::DeleteSchemaRequest>,
    ) -> Reply<pb::DeleteSchemaResponse> {
        answer(request, async |request, pass| {
            self.kernel
                .profiles()
                .delete_schema(&request.id, |id| pass.grant.covers(id))
                .await?;
            Ok(pb::DeleteSchemaResponse {})
        })
        .await
    }
}

/// Itself, and its compactors, whose turns it would run.
fn named_profiles(profile: &pb::Profile) -> impl Iterator<Item = &String> {
    let specs = profile
        .model
        .iter()
        .flat_map(|policy| policy.config.values());
    let compactors = specs.filter_map(|spec| Some(&spec.compaction.as_ref()?.profile));
    compactors.filter(|id| !id.is_empty()).chain([&profile.id])
}

fn viewer(view: ProfileView, grant: &Grant) -> Result<fn(&Profile) -> pb::Profile, Failure> {
    if view != ProfileView::Full {
        return Ok(Profile::projection);
    }
    grant.check_admin()?;
    Ok(|profile| profile.source.clone())
}
