//! The profiles that serve: the config file's, and those registered in the store.

use std::sync::Arc;

use arc_swap::ArcSwap;
use tokio::sync::Mutex;

use super::ProfileSet;
use super::set::{Entry, compactors};
use crate::failure::{Failure, Faults};
use crate::proto::config::Config;
use crate::proto::{self as pb, ErrorReason};
use crate::provider::ProviderRegistry;
use crate::store::{RegisteredProfiles as Registered, Store};

/// How often a change is made again after another replica's came first.
const WRITE_ATTEMPTS: usize = 16;

pub struct ProfileRegistry {
    from_file: ProfileSet,
    serving: ArcSwap<ProfileSet>,
    /// What `serving` was compiled from. The lock puts this replica's changes in order.
    loaded: Mutex<Registered>,
    providers: Arc<ProviderRegistry>,
    store: Store,
}

impl ProfileRegistry {
    /// Serves the file's profiles. [`Self::refresh`] adds the store's.
    pub(crate) fn new(
        config: &Config,
        providers: Arc<ProviderRegistry>,
        store: Store,
        faults: &mut Faults,
    ) -> Self {
        let (schemas, profiles) = (
            by_index("schemas", &config.schemas),
            by_index("profiles", &config.profiles),
        );
        let from_file = ProfileSet::default().extended(&schemas, &profiles, &providers, faults);
        Self {
            serving: ArcSwap::from_pointee(from_file.clone()),
            from_file,
            loaded: Mutex::default(),
            providers,
            store,
        }
    }

    /// The set as it stands. It never changes under its holder.
    pub fn current(&self) -> Arc<ProfileSet> {
        self.serving.load_full()
    }

    /// Registers or replaces all of these, or none. Gives the set that results.
    /// `covers` says which profiles the caller may change.
    pub async fn put(
        &self,
        profiles: &[pb::Profile],
        schemas: &[pb::Schema],
        covers: impl Fn(&str) -> bool,
    ) -> Result<Arc<ProfileSet>, Failure> {
        for profile in profiles {
            refuse_if_from_file(
                "profile",
                &profile.id,
                self.from_file.profiles.contains_key(&profile.id),
            )?;
        }
        for schema in schemas {
            refuse_if_from_file(
                "schema",
                &schema.id,
                self.from_file.schemas.contains_key(&schema.id),
            )?;
        }
        self.change(|registered| {
            for changed in schemas
                .iter()
                .filter(|new| !registered.schemas.contains(new))
            {
                registered.check_users(&changed.id, &covers)?;
            }
            registered
                .profiles
                .retain(|old| profiles.iter().all(|new| new.id != old.id));
            registered
                .schemas
                .retain(|old| schemas.iter().all(|new| new.id != old.id));
            // What stays is checked again, as it may use what is replaced.
            let (mut all_schemas, mut all_profiles) = registered.by_id();
            all_schemas.extend(by_index("schemas", schemas));
            all_profiles.extend(by_index("profiles", profiles));
            let mut faults = Faults::default();
            let set =
                self.from_file
                    .extended(&all_schemas, &all_profiles, &self.providers, &mut faults);
            for (at, source) in by_index("profiles", profiles) {
                if let Some(obstacles) = set
                    .profiles
                    .get(&source.id)
                    .and_then(|profile| profile.obstacles())
                {
                    faults.add(
                        format!("{at}.model.allow"),
                        format!("no turn could run: {obstacles}"),
                    );
                }
            }
            faults.finish(ErrorReason::InvalidConfig)?;
            registered.profiles.extend_from_slice(profiles);
            registered.schemas.extend_from_slice(schemas);
            Ok(())
        })
        .await
    }

    pub async fn delete_profile(&self, id: &str) -> Result<(), Failure> {
        refuse_if_from_file("profile", id, self.from_file.profiles.contains_key(id))?;
        let delete = |registered: &mut Registered| {
            let user = registered
                .profiles
                .iter()
                .find(|profile| compactors(profile).any(|(_, used)| used == id));
            refuse_if_used(id, user)?;
            remove(&mut registered.profiles, "profile", |profile| {
                profile.id == id
            })
        };
        self.change(delete).await.map(drop)
    }

    pub async fn delete_schema(
        &self,
        id: &str,
        covers: impl Fn(&str) -> bool,
    ) -> Result<(), Failure> {
        refuse_if_from_file("schema", id, self.from_file.schemas.contains_key(id))?;
        let delete = |registered: &mut Registered| {
            registered.check_users(id, &covers)?;
            refuse_if_used(
                id,
                registered
                    .profiles
                    .iter()
                    .find(|profile| uses_schema(profile, id)),
            )?;
            remove(&mut registered.schemas, "schema", |schema| schema.id == id)
        };
        self.change(delete).await.map(drop)
    }

    /// Takes up what other replicas have registered.
    pub async fn refresh(&self) -> Result<(), Failure> {
        let mut loaded = self.loaded.lock().await;
        let (_, registered) = self.store.profiles().read().await?;
        if registered != *loaded {
            self.serve(&registered);
            *loaded = registered;
        }
        Ok(())
    }

    async fn change(
        &self,
        edit: impl Fn(&mut Registered) -> Result<(), Failure>,
    ) -> Result<Arc<ProfileSet>, Failure> {
        let mut loaded = self.loaded.lock().await;
        for _ in 0..WRITE_ATTEMPTS {
            let (stored, mut registered) = self.store.profiles().read().await?;
            edit(&mut registered)?;
            if self.store.profiles().replace(&stored, &registered).await? {
                self.serve(&registered);
                *loaded = registered;
                return Ok(self.current());
            }
        }
        Err(Failure::new(
            ErrorReason::Overloaded,
            "Other replicas keep changing the profiles. Try again.",
        ))
    }

    fn serve(&self, registered: &Registered) {
        let (schemas, profiles) = registered.by_id();
        let mut faults = Faults::default();
        self.serving.store(Arc::new(self.from_file.extended(
            &schemas,
            &profiles,
            &self.providers,
            &mut faults,
        )));
        if let Err(failure) = faults.finish(ErrorReason::InvalidConfig) {
            tracing::warn!(faults = ?failure.message, "some registered profiles do not fit this config and are not served");
        }
    }
}

impl Registered {
    /// Changing a schema changes each profile that uses it.
    fn check_users(&self, schema: &str, covers: impl Fn(&str) -> bool) -> Result<(), Failure> {
        if self
            .profiles
            .iter()
            .any(|profile| uses_schema(profile, schema) && !covers(&profile.id))
        {
            let message = "A profile that this API key does not cover uses this schema.";
            return Err(Failure::new(ErrorReason::PermissionDenied, message));
        }
        Ok(())
    }

    fn by_id(&self) -> (Vec<Entry<'_, pb::Schema>>, Vec<Entry<'_, pb::Profile>>) {
        let schemas = self
            .schemas
            .iter()
            .map(|schema| (format!("registered.schemas.{}", schema.id), schema));
        let profiles = self
            .profiles
            .iter()
            .map(|profile| (format!("registered.profiles.{}", profile.id), profile));
        (schemas.collect(), profiles.collect())
    }
}

fn by_index<'a, T>(field: &str, items: &'a [T]) -> Vec<Entry<'a, T>> {
    items
        .iter()
        .enumerate()
        .map(|(index, item)| (format!("{field}[{index}]"), item))
        .collect()
}

fn uses_schema(profile: &pb::Profile, id: &str) -> bool {
    let mut structured = profile
        .outputs
        .iter()
        .flat_map(|outputs| &outputs.structured);
    structured.any(|it| {
        [&it.schema, &it.fallback]
            .into_iter()
            .chain(it.map.values())
            .any(|used| used == id)
    })
}

fn refuse_if_from_file(what: &str, id: &str, from_file: bool) -> Result<(), Failure> {
    let message =
        || format!("The {what} {id:?} is in the config file, and can be changed only there.");
    if from_file {
        Err(Failure::new(ErrorReason::InUse, message()))
    } else {
        Ok(())
    }
}

fn refuse_if_used(id: &str, user: Option<&pb::Profile>) -> Result<(), Failure> {
    user.map_or(Ok(()), |user| {
        Err(Failure::new(
            ErrorReason::InUse,
            format!("Profile {:?} uses {id:?}.", user.id),
        ))
    })
}

fn remove<T>(items: &mut Vec<T>, what: &str, is_it: impl Fn(&T) -> bool) -> Result<(), Failure> {
    let missing = || {
        Failure::at(
            ErrorReason::NotFound,
            "id",
            format!("there is no {what} with this id"),
        )
    };
    items.remove(items.iter().position(is_it).ok_or_else(missing)?);
    Ok(())
}
