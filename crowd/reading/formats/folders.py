"""Which files of a folder are the parts of its table."""

import re
from pathlib import Path

from ...errors import InputError
from ..headings import listing

_PACKED = r"(\.(gz|bz2|xz|zst|lz4))?$"
PARQUET, _DELIMITED = re.compile(r"(?i)\.(parquet|pq)$"), re.compile(r"(?i)\.(csv|tsv|part)" + _PACKED)
_TABLE = re.compile(r"(?i)\.(csv|tsv|part|jsonl|ndjson|xlsx?|ods|arrow|feather|zip)" + _PACKED)


def parts_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its Parquet or CSV files, and its other files. Those that its writer hid or left empty are neither."""
    files = [
        own
        for own in sorted(folder.rglob("*"))
        if own.is_file()
        and own.stat().st_size
        and not any(name.startswith((".", "_")) for name in own.relative_to(folder).parts)
    ]
    suffix = PARQUET if any(PARQUET.search(own.name) for own in files) else _DELIMITED
    parts, others = ([own for own in files if bool(suffix.search(own.name)) is is_part] for is_part in (True, False))
    if not parts:
        raise InputError(f"{folder} is a folder with no Parquet or CSV files: name the files to read")
    if tables := [own for own in others if _TABLE.search(own.name)]:
        raise InputError(
            f"{folder} holds tables of several formats, such as {named([parts[0], tables[0]], folder)}: "
            "name the files to read, or move out those that are no parts"
        )
    return parts, others


def named(files: list[Path], folder: Path) -> str:
    return listing([str(own.relative_to(folder)) for own in files])
