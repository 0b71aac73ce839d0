//! The handlers for profiles, their tools and their schemas.

use super::handler::{Context, Handler};
use super::operation::Operation;
use super::page::Page;
use crate::failure::Failure;
use crate::profile::Profile;
use crate::proto::config::Scope;
use crate::proto::{self as pb, ErrorReason, ProfileView};

impl Handler for pb::ListProfilesRequest {
    const OPERATION: Operation = Operation::ListProfiles;
    type Response = pb::ListProfilesResponse;

    /// The request names no profile. The list leaves out those that the key does not cover.
    fn profile_ids(&self) -> impl IntoIterator<Item = &str> {
        []
    }

    async fn handle(self, context: &Context) -> Result<Self::Response, Failure> {
        let view = View::allowed(self.view(), context)?;
        let set = context.kernel().profiles().current();
        let covered = set
            .profiles
            .values()
            .filter(|profile| context.principal().covers(profile.id()))
            .collect();
        let page = Page::of(covered, self.page_size, &self.page_token, &["profiles"])?;

        let mut response = pb::ListProfilesResponse {
            next_page_token: page.next_page_token,
            total_size: page.total_size,
            ..Default::default()
        };
        for profile in page.items {
            response.profiles.push(view.show(profile));
            response
                .revisions
                .insert(profile.id().to_owned(), profile.revision.clone());
        }
        Ok(response)
    }
}

impl Handler for pb::GetProfileRequest {
    const OPERATION: Operation = Operation::GetProfile;
    type Response = pb::GetProfileResponse;

    fn profile_ids(&self) -> impl IntoIterator<Item = &str> {
        [self.id.as_str()]
    }

    async fn handle(self, context: &Context) -> Result<Self::Response, Failure> {
        let view = View::allowed(self.view(), context)?;
        let set = context.kernel().profiles().current();
        let profile = set.profile(&self.id)?;
        Ok(pb::GetProfileResponse {
            profile: Some(view.show(profile)),
            revision: profile.revision.clone(),
        })
    }
}

impl Handler for pb::ListToolsRequest {
    const OPERATION: Operation = Operation::ListTools;
    type Response = pb::ListToolsResponse;

    fn profile_ids(&self) -> impl IntoIterator<Item = &str> {
        [self.profile.as_str()]
    }

    async fn handle(self, context: &Context) -> Result<Self::Response, Failure> {
        let kernel = context.kernel();
        let caller = context.caller();
        let listing = kernel.list_tools(&self.profile, self.tool_credentials, &caller);
        let tools = listing.await?;
        let query = ["tools", &self.profile];
        let page = Page::of(tools, self.page_size, &self.page_token, &query)?;
        Ok(pb::ListToolsResponse {
            tools: page.items,
            next_page_token: page.next_page_token,
            total_size: page.total_size,
        })
    }
}

impl Handler for pb::PutProfilesRequest {
    const OPERATION: Operation = Operation::PutProfiles;
    type Response = pb::PutProfilesResponse;

    /// A profile runs its compactors' turns, so the key must cover those too.
    fn profile_ids(&self) -> impl IntoIterator<Item = &str> {
        self.profiles
            .iter()
            .flat_map(|profile| compactor_ids(profile).chain([profile.id.as_str()]))
    }

    async fn handle(self, context: &Context) -> Result<Self::Response, Failure> {
        let covers = |id: &str| context.principal().covers(id);
        let registry = context.kernel().profiles();
        let set = registry.put(&self.profiles, &self.schemas, covers).await?;

        let mut response = pb::PutProfilesResponse::default();
        for source in self.profiles {
            if let Some(profile) = set.profiles.get(&source.id) {
                response
                    .revisions
                    .insert(source.id, profile.revision.clone());
            }
        }
        Ok(response)
    }
}

impl Handler for pb::DeleteProfileRequest {
    const OPERATION: Operation = Operation::DeleteProfile;
    type Response = pb::DeleteProfileResponse;

    fn profile_ids(&self) -> impl IntoIterator<Item = &str> {
        [self.id.as_str()]
    }

    async fn handle(self, context: &Context) -> Result<Self::Response, Failure> {
        context.kernel().profiles().delete_profile(&self.id).await?;
        Ok(pb::DeleteProfileResponse {})
    }
}

impl Handler for pb::GetSchemaRequest {
    const OPERATION: Operation = Operation::GetSchema;
    type Response = pb::GetSchemaResponse;

    fn profile_ids(&self) -> impl IntoIterator<Item = &str> {
        []
    }

    async fn handle(self, context: &Context) -> Result<Self::Response, Failure> {
        let set = context.kernel().profiles().current();
        let Some(schema) = set.schemas.get(&self.id) else {
            return Err(Failure::at(
                ErrorReason::NotFound,
                "id",
                "there is no schema with this id",
            ));
        };
        Ok(pb::GetSchemaResponse {
            schema: Some(schema.source.clone()),
        })
    }
}

impl Handler for pb::ListSchemasRequest {
    const OPERATION: Operation = Operation::ListSchemas;
    type Response = pb::ListSchemasResponse;

    fn profile_ids(&self) -> impl IntoIterator<Item = &str> {
        []
    }

    async fn handle(self, context: &Context) -> Result<Self::Response, Failure> {
        let set = context.kernel().profiles().current();
        let schemas = set
            .schemas
            .values()
            .map(|schema| schema.source.clone())
            .collect();
        let page = Page::of(schemas, self.page_size, &self.page_token, &["schemas"])?;
        Ok(pb::ListSchemasResponse {
            schemas: page.items,
            next_page_token: page.next_page_token,
            total_size: page.total_size,
        })
    }
}

impl Handler for pb::DeleteSchemaRequest {
    const OPERATION: Operation = Operation::DeleteSchema;
    type Response = pb::DeleteSchemaResponse;

    /// Only the registry knows which profiles use the schema, so it asks about each of them.
    fn profile_ids(&self) -> impl IntoIterator<Item = &str> {
        []
    }

    async fn handle(self, context: &Context) -> Result<Self::Response, Failure> {
        let covers = |id: &str| context.principal().covers(id);
        let registry = context.kernel().profiles();
        registry.delete_schema(&self.id, covers).await?;
        Ok(pb::DeleteSchemaResponse {})
    }
}

/// How much of a profile a caller is shown.
#[derive(Clone, Copy)]
enum View {
    Projection,
    Full,
}

impl View {
    /// Returns the view that a request asks for. Only an admin may have the full one.
    fn allowed(requested: ProfileView, context: &Context) -> Result<Self, Failure> {
        if requested != ProfileView::Full {
            return Ok(Self::Projection);
        }
        context.principal().require_any_scope(&[Scope::Admin])?;
        Ok(Self::Full)
    }

    fn show(self, profile: &Profile) -> pb::Profile {
        match self {
            Self::Projection => profile.projection(),
            Self::Full => profile.source.clone(),
        }
    }
}

fn compactor_ids(profile: &pb::Profile) -> impl Iterator<Item = &str> {
    profile
        .model
        .iter()
        .flat_map(|policy| policy.config.values())
        .filter_map(|spec| spec.compaction.as_ref())
        .map(|compaction| compaction.profile.as_str())
        .filter(|id| !id.is_empty())
}
