import re

import pytest
from manual.pages import PAGES, ROOT, parsed


def links(page):
    inline = (child for token in parsed(page) for child in token.children or ())
    targets = (each.attrs.get("href") or each.attrs.get("src") for each in inline)
    return [each for each in targets if each and "://" not in each]


def anchors(page):
    tokens = parsed(page)
    titles = (tokens[n + 1].content for n, each in enumerate(tokens) if each.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert {ROOT / each for each in links(PAGES[0])} >= set(PAGES[1:])
