"""The bytes of a file or of standard input, unpacked; their format; and their text."""

import codecs
import gzip
import io
import mmap
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeAlias

import pyarrow as pa

from steadfit._files import BEYOND_ASCII, detect_encoding
from steadfit._io import limits
from steadfit._io.options import Request
from steadfit._notes import note
from steadfit.exceptions import InputError

Content: TypeAlias = bytes | mmap.mmap

_FOREIGN = {
    rb"<stata_dta>|[f-s][\x01\x02]\x01": "a Stata file",
    rb"\$FL[23]@|(?s:.){0,200}SPSS PORT FILE": "an SPSS file",
    rb"\0{12}\xc2\xea\x81|HEADER RECORD\*{7}|\*\*COMPRESSED\*\*": "a SAS file",
    rb"RD[ABX][23]\n|[BX]\n[\0\x02\x03]{4}|A\n[23]\n\d{6}\n\d{6}\n": "an R data file",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"(?i)(%.*\n|\r?\n)*@relation\s": "a Weka ARFF file",
    rb"\x89HDF\r|CDF[\x01\x02\x05]": "an HDF5 or NetCDF file",
    rb'TDSm.\0\0|"TOB[123]",': "a data logger's binary file",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|\x1f\x8b": "a compressed archive",
    rb"SQLite format 3": "a SQLite database",
    rb"\0\x01\0\0Standard (Jet|ACE)": "an Access database",
    rb"ARROW1\0|FEA1\0": "an Arrow file",
    rb"Obj\x01": "an Avro file",
    rb"\x93NUMPY": "a NumPy file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"(?i)\s*<(!doctype|html|\?xml|table)\b": "HTML or XML",
    rb'\s*(\[\s*)?\{\s*"': "JSON",
}


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Begin each error of the block with the file's name."""
    try:
        yield
    except (InputError, OSError) as error:
        title = "Standard input" if source == "-" else repr(source)
        cause = f"{error.strerror or error}." if isinstance(error, OSError) else error
        raise InputError(f"{title}: {cause}") from None


def load(source: str) -> Content:
    """The content of the file `source`, or of standard input for "-"."""
    content = sys.stdin.buffer.read() if source == "-" else mapped(Path(source))
    return _gunzip(content) if content[:2] == b"\x1f\x8b" else content


def format_of(content: Content) -> Literal["parquet", "workbook", "text"]:
    """Told by the first bytes, since names mislead and standard input has none."""
    start = content[:512]
    if start.startswith(b"PAR1") and (content[-4:] == b"PAR1" or b"\0" in start):
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    for signature, description in _FOREIGN.items():
        if re.match(signature, content[:8192]):
            raise InputError(f"This is {description}. Save the table as CSV, Excel or Parquet.")
    return "text"


def encoding_of(content: Content, request: Request) -> str:
    """What the first bytes show, or else the option. Only an ordinary reading goes on to guess."""
    shown = detect_encoding(content, guess=False)
    if shown != "utf-8" or content[:3] == codecs.BOM_UTF8:
        return shown.removesuffix("-sig")
    if stated := request.options.encoding:
        name = codecs.lookup(stated).name
        if request.policy.private and re.search("iso2022|utf-7|hz|escape|idna|puny", name):
            raise InputError(f"In {name}, one row can change the next. Save the file as UTF-8.")
        return name
    if re.match(rb"[^\r\n]{0,31}[\x01-\x08]", content):
        raise InputError("This is not text. Save the table as CSV, Excel or Parquet.")
    return guessed_encoding(content, request)


def guessed_encoding(content: Content | pa.Buffer, request: Request) -> str:
    if request.policy.private or request.options.encoding or _is_utf8(content):
        return "utf-8"
    word = next(BEYOND_ASCII.finditer(content))[0]
    if _is_utf8(word):  # and a damaged byte further down is reported
        return "utf-8"
    encoding = detect_encoding(content, guess=True)
    example = word.decode(encoding, "replace")[:40]
    option = request.options.spelt("encoding")
    note(f"Read the text as {encoding}. If {example!r} looks wrong, pass {option}.")
    return encoding


def to_utf8(content: Content, encoding: str, request: Request, line: int = 1) -> Content:
    """The same text, which begins on `line`, in UTF-8."""
    if encoding == "utf-8" and _is_utf8(content):
        return content
    mends = request.policy.private and request.options.encoding
    try:
        text = str(content, encoding, "replace" if mends else "strict")
    except UnicodeDecodeError as error:
        line += content[: error.start].decode(encoding, "replace").count("\n")
        raise InputError(
            f"Line {line} is not valid {encoding}. Correct it, save the file as UTF-8, "
            f"or name its encoding, as in {request.options.spelt('encoding', 'cp1252')}."
        ) from None
    if mends and "�" in text:
        note("Replaced ", text.count("�"), f" character(s) that are not valid {encoding}.")
    return text.encode("utf-8", "replace")


def as_one_cell(content: Content | pa.Buffer) -> pa.Array:
    """The bytes as an array of length one, with no copy, for Arrow's fast text functions."""
    offsets = pa.array([0, len(content)], pa.int64()).buffers()[1]
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(content)])


def _is_utf8(content: Content | pa.Buffer) -> bool:
    try:
        as_one_cell(content).cast(pa.large_string())
    except pa.ArrowInvalid:
        return False
    return True


def mapped(path: Path) -> Content:
    if path.is_dir():
        raise InputError("This is a folder with no Parquet file in it. Name a file.")
    with path.open("rb") as stream:
        try:
            return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        except (OSError, ValueError):  # a pipe, or an empty file
            return stream.read()


def _gunzip(packed: Content) -> bytes:
    by_ratio = max(limits.GZIP_BYTES_AT_ANY_RATIO, limits.MAX_GZIP_RATIO * len(packed))
    most = min(limits.MAX_GZIP_BYTES, by_ratio)
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(packed)) as stream:
            while block := stream.read(1 << 22):
                unpacked.write(block)
                if unpacked.tell() > most:
                    raise InputError(
                        f"It unpacks to more than {most:,} bytes, the limit for a gzip file "
                        "of its size. Unpack it first."
                    )
    except (OSError, EOFError, zlib.error):
        raise InputError("This gzip file is damaged or cut short. Copy it again.") from None
    return unpacked.getvalue()
