"""The conversation as a model sees it, in no provider's dialect."""

from typing import Any

from attrs import frozen


@frozen
class Image:
    media_type: str
    base64: str


@frozen
class Call:
    id: str
    name: str
    arguments: str  # As the model wrote them, so perhaps not valid JSON.


@frozen
class User:
    text: str
    images: tuple[Image, ...] = ()


@frozen
class Assistant:
    text: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    reasoning_details: list[Any] | None = None  # Signed reasoning, which must go back unchanged.


@frozen
class ToolResult:
    call_id: str
    text: str


Message = User | Assistant | ToolResult


@frozen
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]
