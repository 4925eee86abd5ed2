"""A lesson's Markdown as HTML, with its formulas drawn, and links between the pages."""

import re
from functools import cache
from html import escape
from typing import Any

import ziamath
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

SIZE, TEXT = 19, 17  # in pixels: a formula, and the prose that it matches
PAGES = {"README.md": "index.html", "playground.ipynb": "index.html#the-notebooks"}


def page_of(name: str) -> str:
    return PAGES.get(name) or re.sub(r"^(\w+)\.ipynb", r"\1.html", name)


@cache
def _formula(tex: str, *, inline: bool) -> str:
    """As outlines. MathML would be at the mercy of the reader's fonts, and MathJax is large."""
    ziamath.config.svg2, ziamath.config.precision = False, 2  # no ids, which would clash on a page
    drawn = ziamath.Latex(tex, size=SIZE, inline=inline, color="currentColor")
    width, below = (drawn.getsize()[0] + 2) / TEXT, (drawn.getyofst() - 1) / TEXT
    style = f"width:{width:.2f}em;vertical-align:{below:.2f}em"
    named = f'<svg class="tex" role="img" aria-label="{escape(tex)}" style="{style}"'
    return str(drawn.svg()).replace("<svg", named, 1)


class _Renderer(IPythonRenderer):
    def inline_math(self, body: str) -> str:
        return _formula(body, inline=True)

    def block_math(self, body: str) -> str:
        return f'<span class="formula">{_formula(body, inline=False)}</span>'

    def link(self, text: str, url: str, title: Any = None) -> str:
        return super().link(text, page_of(url), title)


def as_html(markdown: str) -> str:
    html = MarkdownWithMath(_Renderer(escape=False, exclude_anchor_links=True)).render(markdown)
    return html.replace("<table>", '<div class="wide"><table>').replace(
        "</table>", "</table></div>"
    )
