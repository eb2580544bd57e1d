"""Opening files: text in, and output that appears whole or not at all."""

from __future__ import annotations

import bz2
import errno
import gzip
import io
import lzma
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from ..errors import DataError, GraphError
from ..runtime import afford

if TYPE_CHECKING:
    from numpy.typing import NDArray

FilePath: TypeAlias = str | os.PathLike[str]
# What reading a file that is cut short or badly compressed raises.
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)

_BLOCK, _START = 1 << 22, 1 << 16
_COMPRESSED: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def suffix(path: FilePath) -> str:
    """The ending that names the format, in lower case: ``.csv`` for ``a.CSV.gz``."""
    stem, ending = os.path.splitext(os.fspath(path).lower().rstrip("."))
    return os.path.splitext(stem)[1] if ending in _COMPRESSED else ending


def _opener(path: FilePath) -> Callable[..., IO[Any]]:
    opener: Callable[..., IO[Any]] = _COMPRESSED.get(os.path.splitext(path)[1].lower(), open)
    return opener


@contextmanager
def naming(path: FilePath, error: type[DataError | GraphError]) -> Iterator[None]:
    """Put the file's name before whatever is found wrong with its content."""
    try:
        yield
    except (DataError, GraphError) as cause:
        raise error(f"{os.fspath(path)}: {cause}") from cause.__cause__


class Pipe(os.PathLike[str]):
    """An input that can be read only once, and is therefore held. ``-`` is standard input."""

    def __init__(self, name: str) -> None:
        self._name = "standard input" if name == "-" else name
        with (
            naming(self, DataError),
            nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as file,
        ):
            self.content = _all_bytes(file, 0)

    def __fspath__(self) -> str:
        return self._name


def rereadable(name: str) -> FilePath:
    """A path that may be opened several times."""
    if name in ("-", "/dev/stdin"):
        return Pipe("-")
    return Pipe(name) if os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name)) else name


def open_binary(path: FilePath) -> IO[bytes]:
    """A local file's bytes, uncompressed."""
    if isinstance(path, Pipe):
        held = io.BytesIO(path.content)
        return held if _opener(path) is open else _opener(path)(held, "rb")
    return _opener(path)(os.path.expanduser(path), "rb")


def _all_bytes(binary: IO[bytes], least: int) -> bytes:
    """A compressed file or a pipe shows its size only as it is read, so memory is checked on the way."""
    step, blocks = max(least + 1, _BLOCK), list[bytes]()
    while not blocks or len(blocks[-1]) == step:
        if (size := step * (len(blocks) + 1)) > _BLOCK:
            afford(2 * size, "its text", "read a part of it, or save it as Parquet or .npy")
        blocks.append(binary.read(step))
    return b"".join(blocks)


def read_bytes(path: FilePath) -> bytes:
    """All of a file, uncompressed."""
    with open_binary(path) as binary:
        try:
            size = len(path.content) if isinstance(path, Pipe) else os.fstat(binary.fileno()).st_size
            return _all_bytes(binary, size)
        except READ_ERRORS as cause:
            raise DataError(f"it cannot be read: {cause}") from cause


def open_seekable(path: FilePath) -> IO[bytes]:
    """For a library that jumps about in its file, which in a compressed one means reading it again."""
    return open_binary(path) if _opener(path) is open else io.BytesIO(read_bytes(path))


def last_bytes(file: IO[bytes], count: int) -> bytes:
    """The end of a file that can be sought in."""
    file.seek(max(file.seek(0, os.SEEK_END) - count, 0))
    return file.read()


def read_text(path: FilePath, encoding: str | None = None) -> str:
    """A file's text, with plain line ends and no byte-order mark."""
    content, encoding = read_bytes(path), encoding or "utf-8"
    try:
        text = content.decode(encoding)
    except LookupError as cause:
        raise DataError(f"it cannot be read: {cause}") from cause
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        if b"\0\0" in content:  # UTF-16 has its zero bytes singly
            raise DataError(
                f"this is a binary file, and its ending, {suffix(path)!r}, names no binary format that is "
                "read here; export it as CSV, or correct the ending"
            )
        raise DataError(
            f"this is not {encoding} text; save it as UTF-8, or name its encoding (such as cp1252 or "
            "utf-16) with encoding="
        )
    del content
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_start(path: FilePath, encoding: str) -> str:
    """The first lines of a file, to tell its format. Whatever is wrong with it is left to its reader."""
    try:
        with open_binary(path) as binary:
            text = binary.read(_START).decode(encoding, errors="replace")
    except (*READ_ERRORS, LookupError):
        return ""
    return "" if "\0" in text else "\n".join(text.removeprefix("\ufeff").splitlines())


def load_array(path: FilePath) -> NDArray[Any]:
    """The matrix in a ``.npy`` file."""
    import numpy as np

    with open_binary(path) as file:
        try:
            values = np.lib.format.read_array(file, allow_pickle=False)
        except (*READ_ERRORS, ValueError, MemoryError) as cause:
            raise DataError(f"it cannot be read as a NumPy array: {cause}") from cause
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise DataError(f"it holds {values.dtype} values of shape {values.shape}, not a matrix of numbers")
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _is_stream(path: Path) -> bool:
    """Pipes and devices cannot be replaced. Standard output counts as one even if a file is behind it."""
    return path.as_posix().startswith(("/dev/std", "/dev/fd/")) or (path.exists() and not path.is_file())


def check_writable(path: FilePath) -> Path:
    """The file that writing to `path` would make, or an error if there can be none."""
    given = Path(path).expanduser()
    if given.is_dir():
        raise IsADirectoryError(errno.EISDIR, "This is a folder; name a file in it", os.fspath(path))
    if _is_stream(given):
        return given
    target = given.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", os.fspath(given.parent))
    if not all(os.access(place, os.W_OK) for place in (target.parent, target) if place.exists()):
        raise PermissionError(errno.EACCES, "Permission denied", os.fspath(path))
    return target


def _compressing(raw: IO[bytes], path: FilePath) -> Any:
    """A file that passes what it is given on to `raw`, compressed as the ending of `path` asks."""
    if (opener := _opener(path)) is gzip.open:
        # Its header has the name of the content, which is not that of `raw`, and by default the time.
        return gzip.GzipFile(os.path.basename(path), "wb", fileobj=raw, mtime=0)
    return raw if opener is open else opener(raw, "wb")


@contextmanager
def writing(path: FilePath) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` once it is complete. Pipes are written directly."""
    target = check_writable(path)
    if _is_stream(target):
        with _opener(path)(target, "ab") as file:
            yield file
        return
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with open(draft, "xb") as raw, _compressing(raw, path) as file:
            yield file
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: FilePath, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with writing(path) as file:
        file.write(text.encode())
