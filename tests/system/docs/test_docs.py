"""The manual's listings are current, and what it points to exists."""

import re
import unittest

import walkthrough
from walkthrough import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose_of(page))}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


class Manual(unittest.TestCase):
    maxDiff = None

    def test_the_shader_walkthrough_shows_what_the_compiler_prints(self):
        page = walkthrough.PAGE.read_text()
        self.assertGreaterEqual(len(walkthrough.LISTING.findall(page)), 8)
        self.assertEqual(page, walkthrough.current_page(),
                         "tests/system/docs/walkthrough.py rewrites the listings")

    def test_each_link_leads_to_a_file_and_a_heading(self):
        self.assertEqual([f"{page.name}: {link}" for page in PAGES
                          for link in re.findall(r"]\((?!https?:)(.*?)\)", prose_of(page))
                          if not leads_somewhere(page, link)], [])

    def test_each_path_in_the_source_tree_exists(self):
        folders = "|".join(path.parent.name for path in ROOT.glob("*/CMakeLists.txt"))
        pattern = re.compile(rf"`((?:{folders}|scripts|docs|cts_integration)/[\w./]*)`")
        self.assertEqual([f"{page.name}: {path}" for page in PAGES
                          for path in pattern.findall(prose_of(page))
                          if not (ROOT / path).exists() and not any(ROOT.glob(path + ".*"))], [])
