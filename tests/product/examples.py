"""A report that is made by hand, for the tests of the formats."""

import os

from cudaidxlint.findings.model import Edit, Finding, Fix, Label, Witness
from cudaidxlint.findings.report import Report
from cudaidxlint.source.text import Source, SourceCache

CODE = "void k() {\n\t/* 行 */ long i = a * b;\n  p[i] = 0;\n}\n".encode()


def example(name="k.cu", code=CODE, message="the product wraps"):
    path = os.path.abspath(name)

    def at(words):
        return Source(path, code).locate(code.index(words), code.index(words) + len(words))

    finding = Finding(
        "late-widening",
        "error",
        message,
        at(b"a * b"),
        label="computed as int",
        function="k",
        witness=Witness((("a", 65536), ("b", 32768)), (), "it is negative", -(2**31), 2**31),
        flow=(Label(at(b"a * b"), "wraps"), Label(at(b"p[i]"), "used as an offset")),
        related=(Label(at(b"p[i]"), message),) * 2,
        fix=Fix("long(a) * b", (Edit(at(b"a "), "long(a) "),), safe=True),
    )
    return Report((finding,), files=(path,)), SourceCache(lambda _: code)
