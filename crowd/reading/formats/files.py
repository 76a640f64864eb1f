"""A file's bytes and text, whatever its compression."""

import io
import lzma
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...errors import InputError

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
SAVED_AS = (
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman", "cp874", "cp932", "cp949", "gb18030", "big5"),
    *(f"cp{page}" for page in range(1250, 1257)),
)
LEAST_CONFIDENCE, LEAD = 0.02, 1.5
"""Of 72 small files in 13 encodings, 29 were guessed wrongly. These limits let none of those through."""

MOST_EXPANSION, FREE_BYTES = 300, 16 << 20
"""A compressed file may hold so many times its own size, and so many bytes more. Real tables stay under 100 times."""


def open_bytes(path: Path) -> pa.NativeFile:
    """The file's content, decompressed."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        check_archive(path)
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if not name.startswith("__MACOSX/") and name[-1] != "/"]
            if len(members) != 1:
                raise InputError(f"{path} holds {len(members)} files: unpack it and name the ones to read")
            return pa.PythonFile(archive.open(members[0]), "r")
    if suffix not in (".xz", *CODECS):
        return pa.OSFile(str(path))
    return pa.PythonFile(io.BufferedReader(_Expanding(path)), "r")


def check_archive(path: Path) -> None:
    """Refuse a ZIP file, such as a workbook, that holds more than it may."""
    with zipfile.ZipFile(path) as archive:
        _check_expansion(path, sum(member.file_size for member in archive.infolist()), path.stat().st_size)


def _check_expansion(path: Path, expanded: int, packed: int) -> None:
    if expanded > FREE_BYTES + MOST_EXPANSION * packed:
        raise InputError(
            f"{path} expands to over {MOST_EXPANSION} times its size: if it is a real table, unpack it first"
        )


class _Expanding(io.RawIOBase):
    """A compressed stream, which states no size, and so is checked as it is read."""

    def __init__(self, path: Path) -> None:
        self.path, self.expanded, self.packed = path, 0, pa.OSFile(str(path))
        codec = CODECS.get(path.suffix.lower())
        self.stream = pa.CompressedInputStream(self.packed, codec) if codec else lzma.open(self.packed)  # noqa: SIM115

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.expanded += (size := self.stream.readinto(memoryview(buffer)[:FREE_BYTES]))
        _check_expansion(self.path, self.expanded, self.packed.tell())
        return size

    def close(self) -> None:
        self.packed.close()
        super().close()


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
