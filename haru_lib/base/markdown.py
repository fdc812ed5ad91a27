"""Markdown as HTML that is safe to put in a page: no raw HTML, no images, and only web and mail links."""

import re

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis

_HANGUL = re.compile("[가-힣]")
_STARS = re.compile(r"\*+")
_DATE = re.compile(r"\d{4}\. ")
_REDRAW_GROWTH = 1.02


def render(text: str) -> str:
    html: str = _MARKDOWN.render(text)
    return html.strip()


class Draft:
    """An answer that is still arriving."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._text = ""
        self._drawn_chars = 0

    def add(self, piece: str) -> str | None:
        """The HTML of all of it so far. None if it has barely grown, or a long answer would cost its length squared."""
        self._text += piece
        if len(self._text) < self._drawn_chars * _REDRAW_GROWTH:
            return None
        self._drawn_chars = len(self._text)
        text = self._text.rstrip("* \n")  # the last stars may be half of a mark
        as_it_is, bold_closed = render(text), render(text + "**")
        return bold_closed if bold_closed.count("**") < as_it_is.count("**") else as_it_is


def _korean_emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark expects a space after `**"배송중"**`, but Korean joins a particle to it."""
    stars = _STARS.match(state.src, state.pos, state.posMax)
    if silent or not stars:
        return emphasis.tokenize(state, silent)
    count = len(stars[0])
    before = state.src[stars.start() - 1] if stars.start() else " "
    after = state.src[stars.end() : stars.end() + 1] or " "
    emphasis.tokenize(state, silent)
    for mark in state.delimiters[-count:]:
        if _HANGUL.match(after) and not before.isspace():
            mark.close = True
        if _HANGUL.match(before) and not after.isspace():
            mark.open = True
        if count > 3 or (count == 1 and before.isalnum()):  # 010-****-****, 김*수 and 2*3 keep their stars
            mark.open = False
    return True


def _list_unless_date(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A line that starts with `2026. 7. 22.` is a date, not three lists inside one another."""
    if _DATE.match(state.src, state.bMarks[start] + state.tShift[start]):
        return False
    return rules_block.list_block(state, start, end, silent)


def _fit_the_page(state: StateCore) -> None:
    for block in state.tokens:
        if style := block.attrs.pop("style", None):  # a column's alignment; the page's policy allows no inline style
            block.attrSet("class", str(style).removeprefix("text-align:"))
        for token in block.children or []:
            if token.type == "link_open":  # leaving the page would end the conversation
                token.attrs.update(target="_blank", rel="noopener noreferrer")


class _SafeMarkdown(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False, "breaks": True})
        self.enable("table")  # but not strikethrough: in Korean, ~ marks a range
        self.disable(["image", "reference"])  # a line like `[참고]: 무료` would vanish as a link's definition
        self.inline.ruler.at("emphasis", _korean_emphasis)
        self.block.ruler.at("list", _list_unless_date, {"alt": ["paragraph", "reference", "blockquote"]})
        self.core.ruler.push("fit_the_page", _fit_the_page)

    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


_MARKDOWN = _SafeMarkdown()
render("*준비*")  # the parser builds its tables of rules on first use, which is not safe from two threads at once
