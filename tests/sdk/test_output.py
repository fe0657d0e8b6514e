from __future__ import annotations

import enum
import json
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Literal

import attrs
import pytest

from seek_rpc import SeekError, TurnError


class Level(enum.Enum):
    LOW = "low"
    HIGH = "high"


@attrs.frozen
class Finding:
    level: Level
    line: int | None = attrs.field(validator=attrs.validators.optional(attrs.validators.gt(0)))
    related: tuple[Finding, ...] = ()


@dataclass
class Report:
    title: Annotated[str, "In five words"]
    findings: list[Finding]
    kind: Literal["bug", "style"] = "bug"
    due: date | None = None
    span: tuple[int, int] = (0, 0)
    owner: int | str = 0
    extra: dict[str, Any] = field(default_factory=dict)


def test_a_class_comes_back_as_an_instance_after_a_wrong_try(world, thread):
    nested = {"level": "high", "line": None, "related": [{"level": "low", "line": 3}]}
    right = {"title": "T", "findings": [nested], "due": "2026-01-31", "span": [1, 2], "owner": "me"}
    world.script(json.dumps({"title": "T", "findings": [{"level": "dire", "line": 1}]}), json.dumps(right))

    findings = [Finding(Level.HIGH, None, (Finding(Level.LOW, 3),))]
    expected = Report("T", findings, due=date(2026, 1, 31), span=(1, 2), owner="me")
    assert thread.run("Report", output_schema=Report).output == expected
    assert "In five words" in world.told


def test_a_json_schema_gives_plain_values(world, thread):
    world.script('{"n": 2}')
    assert thread.run("Count", output_schema={"type": "object", "required": ["n"]}).output == {"n": 2}


def test_an_answer_that_the_class_refuses_raises_with_the_turn(world, thread):
    world.script('{"level": "low", "line": 0}')
    with pytest.raises(TurnError, match="'line' must be > 0") as caught:
        thread.run("Find", output_schema=Finding)
    assert caught.value.turn.final_response == '{"level": "low", "line": 0}'


@dataclass
class Opaque:
    data: bytes


@pytest.mark.parametrize(
    ("schema", "saying"),
    [(Opaque, "`Opaque.data`"), ("object", "no JSON form"), ({"type": 5}, "not a valid")],
)
def test_a_bad_schema_is_refused_before_any_request(world, thread, schema, saying):
    with pytest.raises(SeekError, match=saying):
        thread.run("Go", output_schema=schema)
    assert world.endpoint.requests == []
