"""Tables that Iceberg's Java library makes."""

import itertools
import re


def numbered(declared, ids):
    """A struct is a dict, a list has one item and a map two. A "!" makes a type required."""
    if isinstance(declared, str):
        return declared.rstrip("!")
    if isinstance(declared, dict):
        own = [next(ids) for _ in declared]
        fields = [
            {
                "id": id,
                "name": name,
                "type": numbered(it, ids),
                "required": it[-1:] == "!" if isinstance(it, str) else False,
            }
            for id, (name, it) in zip(own, declared.items(), strict=True)
        ]
        return {"type": "struct", "fields": fields}
    parts = ["element"] if len(declared) == 1 else ["key", "value"]
    made = {"type": "list" if len(declared) == 1 else "map", f"{parts[-1]}-required": False}
    for part, it in zip(parts, declared, strict=True):
        made |= {f"{part}-id": next(ids), part: numbered(it, ids)}
    return made


def create(lake, columns, version, partitioning=(), is_keyed=False, **properties):
    """A partition field is such as "region" or "bucket[4](id)". A key is the first column."""
    schema = numbered(columns, itertools.count(1)) | {"identifier-field-ids": [1] * is_keyed}
    fields = []
    for number, text in enumerate(partitioning):
        transform, column = re.fullmatch(r"(?:(.*)\()?(\w+)\)?", text).groups()
        fields.append(
            {
                "source-id": list(columns).index(column) + 1,
                "field-id": 1000 + number,
                "name": f"part{number}" if transform else column,
                "transform": transform or "identity",
            }
        )
    lake.run("")
    lake.java(
        "create",
        schema=schema,
        spec={"spec-id": 0, "fields": fields},
        properties={"format-version": str(version)} | properties,
    )


def as_text(rows):
    """Rows of integers and strings, as `Lake.query` gives them."""
    cells = ([None if value is None else str(value) for value in row.values()] for row in rows)
    return sorted(cells, key=str)
