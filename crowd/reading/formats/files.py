"""A file's bytes and text, whatever its compression."""

import zipfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from ...errors import InputError

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
SAVED_AS = (
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman", "cp874", "cp932", "cp949", "gb18030", "big5"),
    *(f"cp{page}" for page in range(1250, 1257)),
)
LEAST_CONFIDENCE, LEAD = 0.02, 1.5
"""Of 72 small files in 13 encodings, 29 were guessed wrongly. These limits let none of those through."""


def open_bytes(path: Path) -> pa.NativeFile:
    """The file's content, decompressed."""
    suffix = path.suffix.lower()
    if suffix == ".xz":
        import lzma

        return pa.PythonFile(lzma.open(path), "r")  # noqa: SIM115
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if not name.startswith("__MACOSX/") and name[-1] != "/"]
            if len(members) != 1:
                raise InputError(f"{path} holds {len(members)} files: unpack it and name the ones to read")
            return pa.PythonFile(archive.open(members[0]), "r")
    return pa.input_stream(str(path), compression=CODECS.get(suffix))


def read_text(path: Path, encoding: str | None) -> tuple[str, list[str]]:
    """The file's text, and a remark where its encoding is a guess."""
    with open_bytes(path) as stream:
        raw = stream.read()
    # UTF-16 without a byte-order mark can pass for UTF-8, but has a NUL in its first letters.
    if b"\0" not in raw[:4]:
        with suppress(UnicodeError):
            return raw.decode("utf-8-sig"), []
    used = encoding or _guessed(path, raw)
    try:
        text = raw.decode(used).removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(f"{path} is not {used} text ({error}): save it as UTF-8 or give --encoding") from None
    if encoding or text.isascii() or used.lower().startswith("utf"):
        return text, []
    at = next(at for at, character in enumerate(text) if not character.isascii())
    sample = text[max(at - 12, 0) : at + 12]
    return text, [f"{path} is not UTF-8 and was read as {used}. If {sample!r} looks wrong, give --encoding."]


def _guessed(path: Path, raw: bytes) -> str:
    """The library's best guess, if it is well ahead of any that gives another text."""
    import chardet

    best, *rest = chardet.detect_all(raw, max_bytes=len(raw), include_encodings=SAVED_AS, ignore_threshold=True)
    text = raw.decode(used := best["encoding"] or "utf-8", "replace")
    rival = next((own for own in rest if raw.decode(own["encoding"] or used, "replace") != text), {"confidence": 0.0})
    if best["confidence"] < max(LEAST_CONFIDENCE, LEAD * rival["confidence"]):
        raise InputError(
            f"{path} is not UTF-8, and too little of it shows which encoding it has: save it as UTF-8, or give "
            "--encoding, such as cp1252 for Western Windows, mac_roman, gb18030 or cp932"
        )
    return used
