"""Checks request bodies against the vendors' own SDK types. Its argument is a JSON object of bodies by dialect.

The SDKs' own validation drops unknown keys and reads lists lazily, so their types are walked here, strictly.
Each body is also checked with an unknown key deep inside it, which must fail.
"""

import collections.abc
import copy
import json
import sys
import types
import typing

import botocore.session
import botocore.validate
import pydantic
import typing_extensions
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import types as gemini
from google.genai._gaos.types.interactions.createmodelinteraction import CreateModelInteraction
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

WRAPPERS = (typing.Annotated, typing_extensions.Required, typing_extensions.NotRequired)


def fits(value, kind):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if hasattr(kind, "__value__"):
        return fits(value, kind.__value__)
    if origin in WRAPPERS:
        return fits(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, option) for option in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin in (dict, collections.abc.Mapping):
        return isinstance(value, dict)
    if origin is not None:
        return isinstance(value, list) and all(fits(item, arguments[0]) for item in value)
    if typing_extensions.is_typeddict(kind):
        hints = typing_extensions.get_type_hints(kind, include_extras=True)
        required = {name for name, hint in hints.items() if typing.get_origin(hint) is typing_extensions.Required}
        return has_members(value, hints, required)
    if isinstance(kind, type) and issubclass(kind, pydantic.BaseModel):
        fields = {field.alias or name: field for name, field in kind.model_fields.items()}
        required = {name for name, field in fields.items() if field.is_required()}
        return "Unknown" not in kind.__name__ and has_members(
            value, {n: f.annotation for n, f in fields.items()}, required
        )
    return kind is typing.Any or isinstance(value, (int, float) if kind is float else kind)


def has_members(value, hints, required):
    if not isinstance(value, dict) or not required <= value.keys() <= hints.keys():
        return False
    return all(fits(member, hints[name]) for name, member in value.items())


def fits_gemini(body):
    pieces = [(gemini.Content, content) for content in [*body["contents"], body["systemInstruction"]]]
    pieces += [(gemini.Tool, tool) for tool in body["tools"]]
    pieces += [(gemini.ToolConfig, body["toolConfig"]), (gemini.GenerationConfig, body["generationConfig"])]
    try:
        for kind, piece in pieces:
            # The scripted signatures are not base64.
            kind.model_validate_json(json.dumps(piece).replace("signed-by-gemini.", "AAEC"))
    except pydantic.ValidationError:
        return False
    return True


def fits_bedrock(body):
    operation = botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("ConverseStream")
    return not botocore.validate.ParamValidator().validate({**body, "modelId": "m"}, operation.input_shape).has_errors()


CHECKS = {
    "openai-chat": lambda body: fits(body, CompletionCreateParamsStreaming),
    "openai-responses": lambda body: fits(body, ResponseCreateParamsStreaming),
    "anthropic": lambda body: fits(body, MessageCreateParamsStreaming),
    "gemini": fits_gemini,
    "gemini-interactions": lambda body: fits({**body, "model": "gemini-2.5-flash"}, CreateModelInteraction),
    "bedrock": fits_bedrock,
}

bodies = json.loads(sys.argv[1])
# OpenRouter's addition, which goes back only to a provider that sent it.
for message in bodies["openai-chat"]["messages"]:
    message.pop("reasoning_details", None)
for dialect, check in CHECKS.items():
    body = bodies[dialect]
    assert check(body), f"{dialect}: {json.dumps(body)}"
    control = copy.deepcopy(body)
    (control.get("messages") or control.get("contents") or control["input"])[-1]["unheard_of"] = 1
    assert not check(control), f"{dialect}: the control passed"
