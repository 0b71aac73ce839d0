"""Prints schemas as Pydantic writes them, each with a value that it takes and one that it refuses."""

import json
import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypedDict
from uuid import UUID

import pydantic
from pydantic import BaseModel, Field, ValidationError, create_model

AN_ID = "123e4567-e89b-42d3-a456-426614174000"


class Color(Enum):
    RED = "red"
    GREEN = "green"


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = 9


class Dog(BaseModel, extra="forbid"):
    kind: Literal["dog"]


class Tree(BaseModel):
    children: list["Tree"]


class Page[Item](BaseModel):
    items: list[Item]


class Point(NamedTuple):
    x: int
    y: int


class Movie(TypedDict):
    title: str


@dataclass
class Size:
    width: float


def matching(pattern: str | re.Pattern[str]) -> object:
    return Annotated[str, Field(pattern=pattern)]


# Each is a type, a valid value and an invalid one. A tool judges its own formats, so none breaks only a format.
TYPES: dict[str, tuple[Any, object, object]] = {
    "string": (Annotated[str, Field(min_length=2, max_length=5000)], "ab", "a"),
    "pattern": (matching(r"^\d{3}-\d{4}$"), "555-0123", "5550123"),
    "named_group": (matching(r"(?i)\A(?P<code>[a-z]{2})\z"), "GB", "GBR"),
    "verbose_pattern": (matching(r"(?x) ^ [a-z]+ \d $"), "a1", "a 1"),
    "lookahead": (matching(re.compile(r"^(?!^[-+.]*$)[+-]?\d*\.?\d*\Z")), "-1.5", "-."),
    "integer": (pydantic.PositiveInt, 1, 0),
    "float": (Annotated[float, Field(ge=0, lt=1)], 0.5, 1),
    "decimal": (Annotated[Decimal, Field(max_digits=5, decimal_places=2)], "19.99", []),
    "boolean": (bool, True, []),
    "bytes": (bytes, "abc", 5),
    "date": (date, "2028-02-29", []),
    "time": (time, "18:45:00", []),
    "datetime": (datetime, "2026-01-05T18:45:00.5+02:00", []),
    "timedelta": (timedelta, "-P1Y35DT1H3.5S", []),
    "uuid": (UUID, AN_ID, 5),
    "uuid4": (pydantic.UUID4, AN_ID, 5),
    "email": (pydantic.EmailStr, "ann@example.com", 5),
    "url": (pydantic.HttpUrl, "https://example.com/a", ""),
    "ipv4": (IPv4Address, "192.0.2.1", []),
    "network": (pydantic.IPvAnyNetwork, "192.0.2.0/24", []),
    "path": (Path, "a/b.txt", 5),
    "secret": (pydantic.SecretStr, "abc", 5),
    "byte_size": (pydantic.ByteSize, "5 MB", "many"),
    "json": (pydantic.Json[list[int]], "[1]", [1]),
    "enum": (Color, "red", "blue"),
    "literal": (Literal["a", 1], 1, "b"),
    "optional": (int | None, None, "a"),
    "list": (Annotated[list[int], Field(min_length=1)], [1], []),
    "set": (set[str], ["a", "b"], [1]),
    "tuple": (tuple[str, int], ["a", 1], ["a"]),
    "named_tuple": (Point, [1, 2], [1]),
    "dict": (dict[str, Any], {"a": [None]}, []),
    "enum_keys": (dict[Color, int], {"red": 1}, {"blue": 1}),
    "patterned_keys": (dict[matching(r"^\p{Lu}+$"), int], {"É": 1}, {"É": "a"}),
    "typed_dict": (Movie, {"title": "Up"}, {}),
    "dataclass": (Size, {"width": 1.5}, {"width": "wide"}),
    "discriminated_union": (Annotated[Cat | Dog, Field(discriminator="kind")], {"kind": "cat"}, {"kind": "cow"}),
    "closed_model": (Dog, {"kind": "dog"}, {"kind": "dog", "lives": 1}),
    "generic": (Page[Cat], {"items": [{"kind": "cat"}]}, {"items": [1]}),
    "recursive": (Tree, {"children": [{"children": []}]}, {"children": [{}]}),
}


def accepts(model: type[BaseModel], value: object) -> bool:
    try:
        model.model_validate_json(json.dumps(value))
    except ValidationError:
        return False
    return True


def sample(name: str, model: type[BaseModel], valid: object, invalid: object) -> dict[str, object]:
    assert accepts(model, valid), f"{name} refuses its valid value"
    assert not accepts(model, invalid), f"{name} takes its invalid value"
    return {"name": f"Pydantic {name}", "schema": model.model_json_schema(), "valid": valid, "invalid": invalid}


def main() -> None:
    samples = [sample("recursive root", *TYPES["recursive"])]
    for name, (annotation, valid, invalid) in TYPES.items():
        model = create_model("Arguments", value=(annotation, ...))
        samples.append(sample(name, model, {"value": valid}, {"value": invalid}))
    print(json.dumps(samples))


if __name__ == "__main__":
    main()
