//! What a profile's answers are: their schemas and field rules, their release, and their continuation.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::fields::{FieldCheck, field_checks};
use super::{DEFAULT_RETRIES, NamedSchema, bounded};
use crate::failure::Faults;
use crate::failure::suggest::not_among;
use crate::limits::SPARE_CALLS;
use crate::proto::{self as pb, SpeechFormat, StopKind};
use crate::provider::Format;

const DEFAULT_ALLOW_CONTINUE: [StopKind; 3] = [
    StopKind::Length,
    StopKind::StreamIncomplete,
    StopKind::ProviderError,
];
const DEFAULT_AUTO_CONTINUE: [StopKind; 2] = [StopKind::Length, StopKind::StreamIncomplete];

#[derive(Debug)]
pub struct Outputs {
    pub structured: Option<pb::StructuredOutput>,
    pub image: Option<pb::ImageOutput>,
    pub speech: Option<pb::SpeechOutput>,
    pub streaming: pb::Streaming,
    /// By id: every schema that `structured` names.
    pub schemas: BTreeMap<String, Arc<NamedSchema>>,
    pub fields: Vec<FieldCheck>,
    pub max_repairs: u32,
    pub repair_guidance: String,
    pub allow_continue: Vec<StopKind>,
    /// A subset of `allow_continue`.
    pub auto_continue: Vec<StopKind>,
}

impl Outputs {
    /// What a model is asked for when there is no schema.
    pub fn media_format<'a>(&'a self, slots: &'a BTreeMap<String, String>) -> Format<'a> {
        match (&self.image, &self.speech) {
            (Some(image), _) => Format::Image {
                aspect_ratio: slots
                    .get(&image.aspect_ratio_by)
                    .unwrap_or(&image.aspect_ratio),
                size: slots.get(&image.size_by).unwrap_or(&image.size),
                mime_type: &image.mime_type,
            },
            (_, Some(speech)) => Format::Speech {
                voice: &speech.voice,
                mp3: speech.format() == SpeechFormat::Mp3,
            },
            _ => Format::Text,
        }
    }

    pub(super) fn compile(
        source: &pb::Profile,
        at: &str,
        inputs: &pb::Inputs,
        schemas: &BTreeMap<String, Arc<NamedSchema>>,
        faults: &mut Faults,
    ) -> Self {
        let pb::Outputs {
            structured,
            image,
            speech,
            streaming,
            validation,
            continuation,
        } = source.outputs.clone().unwrap_or_default();
        let at = format!("{at}.outputs");
        if [structured.is_some(), image.is_some(), speech.is_some()]
            .into_iter()
            .filter(|set| *set)
            .count()
            > 1
        {
            faults.add(&at, "`structured`, `image` and `speech` exclude each other");
        }
        if let Some(image) = &image {
            check_slot(
                &image.aspect_ratio_by,
                inputs,
                format!("{at}.image.aspect_ratio_by"),
                faults,
            );
            check_slot(
                &image.size_by,
                inputs,
                format!("{at}.image.size_by"),
                faults,
            );
            if image.max_input_images.is_some_and(i32::is_negative) {
                faults.add(
                    format!("{at}.image.max_input_images"),
                    "must not be negative",
                );
            }
        }
        let used = structured
            .as_ref()
            .map(|it| used_schemas(it, &format!("{at}.structured"), inputs, schemas, faults));

        let validation = validation.unwrap_or_default();
        if !validation.fields.is_empty() && structured.is_none() {
            faults.add(
                format!("{at}.validation.fields"),
                "field rules need `outputs.structured`",
            );
        }
        if validation.max_retries.is_some() && structured.is_none() {
            faults.add(
                format!("{at}.validation.max_retries"),
                "has no effect without `outputs.structured`",
            );
        }
        let max_repairs = validation.max_retries.map_or(DEFAULT_RETRIES, |retries| {
            bounded(
                retries,
                0..=SPARE_CALLS,
                format!("{at}.validation.max_retries"),
                faults,
            )
        });
        let (allow_continue, auto_continue) =
            continuations(&continuation.unwrap_or_default(), &at, faults);
        Self {
            structured,
            image,
            speech,
            streaming: streaming.unwrap_or_default(),
            schemas: used.unwrap_or_default(),
            fields: field_checks(&validation, &format!("{at}.validation.fields"), faults),
            max_repairs,
            repair_guidance: validation.repair_guidance,
            allow_continue,
            auto_continue,
        }
    }
}

fn check_slot(slot: &str, inputs: &pb::Inputs, path: String, faults: &mut Faults) {
    if !slot.is_empty() && !inputs.slots.contains_key(slot) {
        faults.add(
            path,
            not_among(slot, "in `inputs.slots`", inputs.slots.keys()),
        );
    }
}

fn used_schemas(
    structured: &pb::StructuredOutput,
    at: &str,
    inputs: &pb::Inputs,
    known: &BTreeMap<String, Arc<NamedSchema>>,
    faults: &mut Faults,
) -> BTreeMap<String, Arc<NamedSchema>> {
    let pb::StructuredOutput {
        schema,
        by,
        map,
        fallback,
        allow_request_schema,
        ..
    } = structured;
    check_slot(by, inputs, format!("{at}.by"), faults);
    match (schema.is_empty(), by.is_empty()) {
        (false, false) => faults.add(format!("{at}.by"), "cannot be set beside `schema`"),
        (true, true) if !allow_request_schema => {
            faults.add(at, "set `schema`, `by` or `allow_request_schema`")
        }
        (_, true) if !map.is_empty() || !fallback.is_empty() => {
            faults.add(at, "`map` and `fallback` need `by`")
        }
        _ => {}
    }
    if let Some(slot) = inputs.slots.get(by) {
        for value in map.keys().filter(|value| !slot.values.contains(value)) {
            faults.add(
                format!("{at}.map.{value}"),
                not_among(value, "a value of the slot", &slot.values),
            );
        }
    }
    let fixed = [
        ("schema".to_owned(), schema),
        ("fallback".to_owned(), fallback),
    ];
    let mapped = map.iter().map(|(value, id)| (format!("map.{value}"), id));
    let named = fixed
        .into_iter()
        .filter(|(_, id)| !id.is_empty())
        .chain(mapped);
    named
        .filter_map(|(field, id)| {
            let found = known
                .get(id)
                .ok_or_else(|| not_among(id, "a valid, registered schema", known.keys()));
            Some((
                id.clone(),
                Arc::clone(faults.check(format_args!("{at}.{field}"), found)?),
            ))
        })
        .collect()
}

fn continuations(
    policy: &pb::ContinuationPolicy,
    at: &str,
    faults: &mut Faults,
) -> (Vec<StopKind>, Vec<StopKind>) {
    let allow: Vec<_> = policy
        .allow_continue
        .as_ref()
        .map_or(DEFAULT_ALLOW_CONTINUE.to_vec(), |it| it.kinds().collect());
    if allow
        .iter()
        .any(|kind| *kind != StopKind::Cancelled && !DEFAULT_ALLOW_CONTINUE.contains(kind))
    {
        let message =
            "only length, stream_incomplete, provider_error and cancelled cut an answer off";
        faults.add(format!("{at}.continuation.allow_continue"), message);
    }
    let may_be_automatic = |kind: &StopKind| *kind != StopKind::Cancelled && allow.contains(kind);
    let auto: Vec<_> = match &policy.auto_continue {
        Some(given) => given.kinds().collect(),
        None => DEFAULT_AUTO_CONTINUE
            .into_iter()
            .filter(may_be_automatic)
            .collect(),
    };
    if !auto.iter().all(may_be_automatic) {
        faults.add(
            format!("{at}.continuation.auto_continue"),
            "each must be in `allow_continue`, and cancelled never is",
        );
    }
    (allow, auto)
}
