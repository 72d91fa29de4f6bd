"""Input past a limit, in many shapes. Each is a function, so that only its own trial builds it."""

import gzip
import itertools
import json
import random
import zipfile
from functools import reduce
from pathlib import Path

from wellkept.limits import MIB


def past(limit, build=lambda size: size, far=100):
    """What `build` makes of a size just past the limit, and of one `far` times the limit."""
    sizes = {"just past": limit + 1} | ({f"{far} times": far * limit} if far else {})
    return {shape: lambda size=size: build(size) for shape, size in sizes.items()}


def text(size):
    return "x" * size


def noise(size):
    """Bytes that don't compress."""
    return b"".join(random.Random(n).randbytes(min(MIB, size - n)) for n in range(0, size, MIB))


def nested(depth, width=1):
    """With a width of 2, it is `depth` small lists in memory, and 2 ** depth as JSON."""
    return reduce(lambda inner, _: [inner] * width, range(depth), 0)


def cycle():
    loop = []
    loop += [loop, loop]
    return loop


def json_past(limit):
    shapes = past(limit, text, far=10) | {
        "tiny things": lambda: [0] * (2 * limit),
        "one text many times": lambda: [text(limit // 2)] * 10_000,
        "shared lists": lambda: nested(50, width=2),
        "a cycle": cycle,
    }
    return {shape: lambda build=build: {"v": build()} for shape, build in shapes.items()}


def lists_past(limit, member):
    endless = {"endless": lambda: (member for _ in itertools.count())}
    return past(limit, lambda count: [member] * count) | endless


def file(name, start, filling, size, end):
    """`size` bytes of the filling, between a start and an end."""
    block = filling * (MIB // len(filling))
    with Path(name).open("w") as out:
        out.write(start)
        for done in range(0, size, len(block)):
            out.write(block[: -(-(size - done) // len(filling)) * len(filling)])
        out.write(end)
    return name


def records_past(limit, before="", far=None):
    def long_text(size):
        return file("in.jsonl", before + '{"role":"user","content":"', "x", size, '"}\n')

    start = before + '{"role":"user","content":['
    tiny = {"tiny things": lambda: file("in.jsonl", start, "{},", limit, "{}]}\n")}
    return past(limit, long_text, far) | tiny


def gzip_of_blanks(size):
    whole, rest = divmod(size, MIB)
    Path("in.json.gz").write_bytes(gzip.compress(b" " * MIB) * whole + gzip.compress(b" " * rest))
    return "in.json.gz"


def zip_declaring(size, packed):
    """An archive is judged by the sizes that it declares, and is never read past them."""
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr("in.json", bytes(packed))
        archive.getinfo("in.json").file_size = size
    return "in.zip"


def nested_zips(depth):
    path = Path("in.zip")
    path.touch()
    for _ in range(depth):
        inner = path.read_bytes()
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("in.zip", inner)
    return path


def answer(facts=1, subject="Ada", summary="Hello"):
    fact = {"subject": subject, "predicate": "says", "object": "hello", "messages": [1]}
    return json.dumps({"facts": [fact] * facts, "summary": summary})
