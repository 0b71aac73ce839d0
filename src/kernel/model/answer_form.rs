//! How one call asks for the answer's form: by a format that the provider enforces, in the system
//! text, or both.

use std::borrow::Cow;

use serde_json::Value;

use super::render::CallForm;
use crate::kernel::prompts;
use crate::kernel::request::TurnSpec;
use crate::kernel::tools::ToolSet;
use crate::proto::{Dialect, Enforcement, SchemaSupport};
use crate::provider::{Format, Model, ToolChoice};

/// What a call keeps, if its model cannot have both tools and an enforced schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    #[default]
    Tools,
    Schema,
}

pub(super) struct AnswerForm<'a> {
    pub format: Format<'a>,
    pub system: Cow<'a, str>,
    /// The call goes with no tools, not even the provider's own.
    pub withholds_tools: bool,
}

impl<'a> AnswerForm<'a> {
    /// `schema` is the answer's, as the model is to be sent it.
    pub fn new(
        spec: &'a TurnSpec,
        tools: &ToolSet,
        model: &Model,
        schema: Option<&'a Value>,
        priority: Priority,
    ) -> Self {
        let mut form = Self {
            format: Format::Text,
            system: Cow::Borrowed(&spec.answer.system),
            withholds_tools: false,
        };
        if !tools.instructions().is_empty() {
            form.system = prompts::paragraphs([&*form.system, tools.instructions()]).into();
        }
        let Some(schema) = schema else {
            form.format = spec.profile.outputs.media_format(&spec.answer.slots);
            return form;
        };

        let must_choose = excludes_tools(spec, tools, model);
        if !must_choose || priority == Priority::Schema {
            form.format = enforced_format(spec, model, schema);
            form.withholds_tools = must_choose && !matches!(form.format, Format::Text);
        }

        // Most servers only mask tokens by a schema, and their models never see it.
        let is_shown_by_provider = matches!(form.format, Format::Schema(_))
            && model.target.quirks.schema_in_prompt == Some(false);
        if must_choose || !is_shown_by_provider {
            let request = prompts::schema(schema);
            form.system = prompts::paragraphs([&*form.system, &request]).into();
        }
        form
    }

    /// Gemini refuses a JSON format beside a required call, which cannot be the answer anyway.
    /// Other providers keep the format, since a change of it would cost them their cache.
    pub fn format_beside(&self, tool_choice: &ToolChoice, model: &Model) -> Format<'a> {
        let is_gemini = matches!(model.dialect, Dialect::Gemini | Dialect::GeminiInteractions);
        let is_json = matches!(self.format, Format::Json | Format::Schema(_));
        if is_gemini && is_json && tool_choice.forces_call() {
            return Format::Text;
        }
        self.format
    }

    /// Bedrock takes earlier calls only beside tools, so there they go with the tools.
    pub fn call_form(&self, model: &Model) -> CallForm {
        let lacks_their_tools = self.withholds_tools && model.dialect == Dialect::Bedrock;
        if lacks_their_tools || !model.takes_calls_in_history() {
            CallForm::Text
        } else {
            CallForm::Native
        }
    }
}

/// Whether the turn has tools that cannot go beside an enforced schema. A server that takes both
/// may still never call a tool, so only the catalog or the operator can say that they do.
fn excludes_tools(spec: &TurnSpec, tools: &ToolSet, model: &Model) -> bool {
    let has_tools = !tools.is_empty() || !spec.answer.provider_tools.is_empty();
    has_tools && model.target.quirks.schema_excludes_tools.unwrap_or(true)
}

/// The most that the provider will enforce of the schema, in a call with no tools.
fn enforced_format<'a>(spec: &TurnSpec, model: &Model, schema: &'a Value) -> Format<'a> {
    if let Some(structured) = &spec.profile.outputs.structured
        && structured.enforcement() == Enforcement::Prompt
    {
        return Format::Text;
    }
    match model.target.quirks.schema_support() {
        SchemaSupport::Native | SchemaSupport::Unspecified => model.format_for_schema(schema),
        SchemaSupport::JsonMode if schema["type"] == "object" => Format::Json,
        SchemaSupport::JsonMode | SchemaSupport::Prompt => Format::Text,
    }
}
