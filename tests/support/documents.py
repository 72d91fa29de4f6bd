"""Small PDF and Word files, written by hand."""

import io
import zipfile

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def pdf(*pages, password=None):
    """Each page is a list of lines, and each line its text or a pair of a size and its text."""
    writer, file = PdfWriter(), io.BytesIO()
    font = _named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    for lines in pages:
        sized = ((10, line) if isinstance(line, str) else line for line in lines)
        drawn = (
            f"BT /F {size} Tf 50 {750 - 30 * number} Td ({text}) Tj ET\n"
            for number, (size, text) in enumerate(sized)
        )
        page, content = writer.add_blank_page(600, 800), StreamObject()
        content.set_data("".join(drawn).encode())
        page.replace_contents(content)
        page.update(_named(Resources=_named(Font=_named(F=font))))
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file)
    return file.getvalue()


def docx(*blocks):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("[Content_Types].xml", "<Types/>")
        body = f'<w:document xmlns:w="{_WORD}"><w:body>{"".join(blocks)}</w:body></w:document>'
        package.writestr("word/document.xml", body)
    return file.getvalue()


def paragraph(text, style="Normal"):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'


def table(*rows):
    cells = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def _named(**entries):
    return DictionaryObject(
        (NameObject(f"/{name}"), NameObject(value) if isinstance(value, str) else value)
        for name, value in entries.items()
    )
