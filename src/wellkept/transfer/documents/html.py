"""A web page as Markdown, without its menus and scripts."""

import re

# BeautifulSoup looks for lxml only when it parses, too late to say which extra has it.
import lxml  # type: ignore[import-untyped]  # noqa: F401
from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

from wellkept.transfer.documents.converting import Converted
from wellkept.transfer.parsing.sources import Source

_NOT_CONTENT = (
    "head, title, script, style, template, noscript, svg, nav, body > footer, "
    "[role=navigation], [role=search], [role=banner], [role=contentinfo], "
    ".navheader, .navfooter, .toc, .headerlink"  # Of DocBook and Sphinx.
)
# The text after a callout belongs to the section around it, and not under "Note".
_CALLOUT_LABELS = ":is(aside, .note, .tip, .important, .caution, .warning) > :is(h2, h3, h4, h5)"
_XML_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")  # BeautifulSoup warns of it.
_ABSOLUTE = re.compile(r"https?://|mailto:")
_MARKDOWN = MarkdownConverter(
    heading_style=ATX,
    bullets="-",
    escape_asterisks=False,
    escape_underscores=False,
    table_infer_header=True,
    wrap=True,
    wrap_width=None,
)


def convert(source: Source) -> Converted:
    page = BeautifulSoup(_XML_DECLARATION.sub("", source.whole_text()), "lxml")
    title, link = page.select_one("title:not(svg *)"), page.select_one("link[rel=canonical][href]")
    url = str(link["href"]) if link else None
    named = " ".join(title.get_text().split()) if title else None
    for part in page.select(_NOT_CONTENT):
        part.extract()
    for label in page.select(_CALLOUT_LABELS):
        label.name = "p"
    return Converted(as_markdown(page.select_one("main, [role=main]") or page), named, url)


def as_markdown(content: Tag) -> str:
    """Keep only the links that lead somewhere from outside the page, and an image's words."""
    for link in content.find_all("a"):
        if not _ABSOLUTE.match(str(link.get("href"))) or link.find_parent(re.compile(r"^h\d$")):
            link.name = "span"
    for image in content.find_all("img"):
        image.name, image.string = "span", str(image.get("alt", ""))
    return _MARKDOWN.convert_soup(content).replace("\f", " ").replace("\xa0", " ").strip()
