"""The project's Markdown pages, parsed into headings, links, code and tables."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

PROJECT_ROOT = Path(__file__).parents[2]
PAGE_NAMES = sorted(
    path.relative_to(PROJECT_ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "models/*.md")
    for path in PROJECT_ROOT.glob(pattern)
)
# The changelog also names what earlier releases had.
MANUAL_PAGE_NAMES = [name for name in PAGE_NAMES if name != "CHANGELOG.md"]


@cache
def parse_page(name: str) -> SyntaxTreeNode:
    text = (PROJECT_ROOT / name).read_text("utf-8")
    return SyntaxTreeNode(MarkdownIt().enable("table").parse(text))


def find_nodes(root: SyntaxTreeNode, *node_types: str) -> Iterator[SyntaxTreeNode]:
    return (node for node in root.walk() if node.type in node_types)


def get_text(root: SyntaxTreeNode) -> str:
    return "".join(node.content for node in find_nodes(root, "text", "code_inline"))


def list_code_spans(root: SyntaxTreeNode) -> list[str]:
    return [node.content for node in find_nodes(root, "code_inline")]


def list_code_blocks(name: str, *languages: str) -> list[str]:
    fences = find_nodes(parse_page(name), "fence")
    return [fence.content for fence in fences if fence.info in languages]


def build_anchor(heading: SyntaxTreeNode) -> str:
    """Return the anchor that GitHub gives to `heading`."""
    return re.sub(r"[^\w\- ]", "", get_text(heading).lower()).replace(" ", "-")


def read_table(name: str, anchor: str) -> list[list[SyntaxTreeNode]]:
    """Return the cells of each body row of the first table after the heading `anchor`."""
    nodes = iter(parse_page(name).children)
    next(node for node in nodes if node.type == "heading" and build_anchor(node) == anchor)
    _, body = next(node for node in nodes if node.type == "table").children
    return [row.children for row in body.children]
