"""Every link, anchor and source path in the manual exists."""

import posixpath
import re
from functools import cache
from urllib.parse import urlsplit

import pytest

from tests.docs.markdown_pages import (
    MANUAL_PAGE_NAMES,
    PAGE_NAMES,
    PROJECT_ROOT,
    build_anchor,
    find_nodes,
    list_code_spans,
    parse_page,
)

SOURCE_DIRECTORIES = ("benchmarks", "harness", "livecomp", "platforms", "tests")


def list_local_links(name):
    """Return (path from the project root, anchor) for each relative link and image of a page."""
    nodes = find_nodes(parse_page(name), "link", "image")
    urls = (urlsplit(node.attrs.get("href") or node.attrs["src"]) for node in nodes)
    directory, file_name = posixpath.split(name)
    return [
        (posixpath.normpath(posixpath.join(directory, url.path or file_name)), url.fragment)
        for url in urls
        if not url.scheme
    ]


def is_existing_target(path, anchor):
    if not (PROJECT_ROOT / path).exists():
        return False
    return not anchor or anchor in map(build_anchor, find_nodes(parse_page(path), "heading"))


@cache
def list_source_paths():
    return [path for name in SOURCE_DIRECTORIES for path in (PROJECT_ROOT / name).rglob("*.py")]


@pytest.mark.parametrize("name", PAGE_NAMES)
def test_links_and_anchors_exist(name):
    assert [link for link in list_local_links(name) if not is_existing_target(*link)] == []


def test_every_page_is_linked_from_another():
    targets = {path for name in PAGE_NAMES for path, _ in list_local_links(name) if path != name}
    assert set(PAGE_NAMES) - targets == {"README.md"}


@pytest.mark.parametrize("name", MANUAL_PAGE_NAMES)
def test_named_source_files_exist(name):
    spans = list_code_spans(parse_page(name))
    patterns = {span for span in spans if re.fullmatch(r"[\w/]+\.py", span)}
    existing = {each for each in patterns if any(path.match(each) for path in list_source_paths())}
    assert patterns == existing


def test_pages_named_in_source_files_exist():
    sources = (path.read_text("utf-8") for path in list_source_paths())
    names = {name for source in sources for name in re.findall(r"docs/[\w/-]+\.md", source)}
    assert names - set(PAGE_NAMES) == set()
