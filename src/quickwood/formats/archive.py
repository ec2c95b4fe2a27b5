"""The container of a model file: a ZIP of one JSON header and raw little-endian arrays."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .. import threads
from ..kernels.language.memory import Array
from .atomic import replacing

FORMAT, VERSION, HEADER = "quickwood-forest", 1, "model.json"
DTYPES = {"u1", "u2", "u4", "u8", "f4", "f8"}
CHECKSUM_SIZE = 8
# A file may unpack to this many times its size, or to this many bytes.
MAX_EXPANSION, ALWAYS_ALLOWED = 50, 2**25
WORTH_THREADS = 2**20
ZIP_FAULTS = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError


class ModelFileError(ValueError):
    """A file is not a quickwood model, is damaged, or comes from a newer release.

    >>> import quickwood
    >>> try:
    ...     quickwood.load(quickwood.__file__)
    ... except ModelFileError as error:
    ...     print(str(error).split(": ")[-1])
    it is not a quickwood model file
    """


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ModelFileError(f"it is damaged ({fault})")


def write_archive(path: Path, header: dict[str, Any], arrays: dict[str, Array]) -> None:
    dtypes = {name: array.dtype.str[1:] for name, array in arrays.items()}
    text = json.dumps(
        {"format": FORMAT, "version": VERSION, **header, "arrays": dtypes}, allow_nan=False
    )
    members = {HEADER: text.encode()} | {
        name: a.astype("<" + dtypes[name]).tobytes() for name, a in arrays.items()
    }
    content = _zipped(members, zipfile.ZIP_DEFLATED)
    if not _is_plausible(sum(map(len, members.values())), len(content)):
        content = _zipped(members, zipfile.ZIP_STORED)
    with replacing(path) as draft:
        draft.write_bytes(content + _checksum(content))


def _zipped(members: dict[str, bytes], method: int) -> bytes:
    """All of the file but its comment, which is to hold the checksum."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = bytes(CHECKSUM_SIZE)
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=1)
    return buffer.getvalue()[:-CHECKSUM_SIZE]


def _checksum(content: bytes | memoryview) -> bytes:
    """ZIP's own checksums leave its bookkeeping uncovered."""
    return b"%08x" % zlib.crc32(content)


def _is_plausible(unpacked_size: int, file_size: int) -> bool:
    return unpacked_size <= max(MAX_EXPANSION * file_size, ALWAYS_ALLOWED)


def read_archive(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    with path.open("rb") as file:
        try:
            return _unzipped(_content_of(file))
        except ZIP_FAULTS as error:
            raise ModelFileError(f"it is damaged or cut short ({error})") from None


def _content_of(file: BinaryIO) -> bytes:
    """A foreign file is refused unread."""
    # Our header comes first, and a ZIP member's name starts at its 30th byte.
    start = file.read(30 + len(HEADER))
    if not (
        start.startswith(b"PK") and (HEADER.encode().startswith(start[30:]) or _has_header(file))
    ):
        raise ModelFileError("it is not a quickwood model file")
    file.seek(0)
    return file.read()


def _has_header(file: BinaryIO) -> bool:
    return zipfile.is_zipfile(file) and HEADER in zipfile.ZipFile(file).namelist()


def _unzipped(content: bytes) -> tuple[dict[str, Any], dict[str, Array]]:
    archive = zipfile.ZipFile(io.BytesIO(content))
    size = sum(member.file_size for member in archive.infolist())
    require(_is_plausible(size, len(content)), f"it claims to unpack to {size:,} bytes")

    def read(name: str) -> bytes:
        member = archive.getinfo(name)
        require(
            member.compress_type in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED},
            "unknown compression",
        )
        with archive.open(member) as file:
            return file.read(member.file_size + 1)  # with a limit, since the size may be a lie

    header = json.loads(read(HEADER))
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ModelFileError("it is not a quickwood model file")
    require(type(header["version"]) is int and header["version"] >= 1, "its version is no version")
    if header["version"] > VERSION:
        raise ModelFileError(
            f"it has format version {header['version']}, which is newer than this quickwood's "
            f"{VERSION}. Upgrade quickwood"
        )
    expected = _checksum(memoryview(content)[:-CHECKSUM_SIZE])
    is_repacked = not archive.comment and content.endswith(b"\0\0")
    require(is_repacked or archive.comment == expected, "its checksum is wrong")
    dtypes = header["arrays"]
    require(set(dtypes.values()) <= DTYPES, "an array has an unknown type")
    names = sorted(dtypes, key=lambda name: -archive.getinfo(name).file_size)
    contents = threads.run(read, names, threads.count_threads(None) if size > WORTH_THREADS else 1)
    return header, {
        name: np.frombuffer(raw, "<" + dtypes[name])
        for name, raw in zip(names, contents, strict=True)
    }
