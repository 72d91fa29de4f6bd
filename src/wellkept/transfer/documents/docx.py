"""A Word document as Markdown, by way of HTML."""

import zipfile

import mammoth  # type: ignore[import-untyped]
from bs4 import BeautifulSoup

from wellkept import limits
from wellkept.common.sizes import too_large
from wellkept.errors import InvalidInput
from wellkept.transfer.documents.converting import Converted
from wellkept.transfer.documents.html import as_markdown
from wellkept.transfer.parsing.sources import Source

# Word wraps an encrypted document in the container of its older formats.
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"


def convert(source: Source) -> Converted:
    with source.open_bytes() as stream:
        if stream.read(4) == _OLD_CONTAINER:
            raise InvalidInput("it is encrypted, or in Word's old format. Save it as a plain DOCX")
        with zipfile.ZipFile(stream) as package:
            parts = [part for part in package.infolist() if "/media/" not in part.filename]
        if sum(part.file_size for part in parts) > limits.RECORD_BYTES:
            raise too_large("the unpacked document", limits.RECORD_BYTES)
        html = mammoth.convert_to_html(
            stream,
            style_map="p[style-name='Title'] => h1:fresh",
            include_embedded_style_map=False,
            convert_image=mammoth.images.img_element(lambda image: {}),
        )
    return Converted(as_markdown(BeautifulSoup(html.value, "lxml")))
