"""JSON Schema from annotated attrs classes.

In `Annotated[T, ...]` a string describes the field, and `AtLeast` bounds a number.
"""

import inspect
import types
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import attrs

Schema = dict[str, Any]
JSON_TYPES: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}


@attrs.frozen
class AtLeast:
    minimum: int


Count = Annotated[int, AtLeast(1)]


def alternatives(annotation: Any) -> tuple[Any, ...]:
    """The members of a union other than None; nothing if it is no union."""
    if get_origin(annotation) not in (Union, types.UnionType):
        return ()
    return tuple(member for member in get_args(annotation) if member is not types.NoneType)


def inline(cls: type) -> Schema:
    """A schema without references, which every provider accepts for a tool."""
    return _object(cls, None)


def describe(annotation: Any, definitions: dict[str, Schema] | None) -> Schema:
    """The schema of a type. Classes are added to `definitions` and referred to, if it is given."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        described = describe(arguments[0], definitions)
        for note in arguments[1:]:
            described |= {"minimum": note.minimum} if isinstance(note, AtLeast) else {"description": note}
        return described
    if members := alternatives(annotation):
        options = [describe(member, definitions) for member in members]
        return options[0] if len(options) == 1 else {"anyOf": options}
    if origin is Literal:
        return {"type": JSON_TYPES[type(arguments[0])], "enum": list(arguments)}
    if origin in (tuple, list):
        return {"type": "array", "items": describe(arguments[0], definitions)}
    if origin is dict:
        return {"type": "object"}
    if annotation is Any:
        return {}
    if annotation in JSON_TYPES:
        return {"type": JSON_TYPES[annotation]}
    if definitions is None:
        return _object(annotation, None)
    if annotation.__name__ not in definitions:
        note = {"description": " ".join(inspect.cleandoc(doc).split())} if (doc := annotation.__doc__) else {}
        definitions[annotation.__name__] = note | _object(annotation, definitions)
    return {"$ref": f"#/$defs/{annotation.__name__}"}


def _object(cls: type, definitions: dict[str, Schema] | None) -> Schema:
    fields = attrs.fields(cls)
    return {
        "type": "object",
        "properties": {field.name: describe(field.type, definitions) for field in fields},
        "required": [field.name for field in fields if field.default is attrs.NOTHING],
    }
