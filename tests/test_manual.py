import re
import runpy

from processes import TESTS

DOCS = TESTS.parent / "docs"


def test_the_reference_is_that_of_the_docstrings():
    built = runpy.run_path(DOCS / "build_reference.py")["build"]()
    assert (DOCS / "reference.md").read_text("utf-8") == built, "run docs/build_reference.py"


def test_every_link_leads_somewhere():
    for page in TESTS.parent / "README.md", *DOCS.glob("*.md"):
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                    page
                )
