import random
import shutil
from dataclasses import replace
from itertools import combinations

import pytest
from playwright.sync_api import expect, sync_playwright
from spacy.tokens import Span

from spacy_shact import render
from spacy_shact.viz.html_report import picture_page

from .drawn import drawn, judge, marked

MARKUP = '"><img src=x onerror=alert(1)></script>'
SCORES = {
    (0, 4, "PER"): 0.9,
    (0, 2, "PER"): 0.8,
    (1, 2, "LOC"): 0.7,
    (1, 2, MARKUP): 0.6,
    (2, 3, "WWWWWW"): 0.2,
}
BOXES = """() => [...document.querySelectorAll('.picture text')].map(text => {
    const a = text.getBoundingClientRect(), b = text.ownerSVGElement.getBoundingClientRect();
    return [a.left - b.left, a.top - b.top, a.right - b.left, a.bottom - b.top, b.width, b.height];
})"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    page, complaints = browser.new_page(offline=True), []
    for event in ("console", "pageerror", "dialog", "requestfailed"):
        page.on(event, lambda what: complaints.append(str(what)))

    def load(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield load
    page.close()
    assert complaints == []


@pytest.mark.parametrize("has_tree", [True, False])
@pytest.mark.parametrize("n_words", [5, 80])
@pytest.mark.parametrize(
    "words", [["a", "<name>", "WOMAN", "x" * 99], ["京都", "大学", "に"], ["שלום", "עולם"]]
)
def test_no_text_covers_another_or_leaves_the_picture(show, words, n_words, has_tree):
    rng = random.Random(0)
    gaps = [0.1, 0.2, 0.3, *(rng.uniform(0.4, 2) for _ in range(n_words - 4))]
    scores = {
        **SCORES,
        (0, n_words, "ALL"): 0.9,
        **{(i, i + 1, "ORG"): 0.5 for i in range(n_words)},
    }
    doc = drawn([words[i % len(words)] for i in range(n_words)], gaps, scores, has_tree)
    found = [span for span, score in scores.items() if score >= 0.5]
    links = [(found[0], found[1], MARKUP), (found[2], found[0], "in"), (found[1], found[-1], "to")]
    doc = marked(doc, found, {found[1]: MARKUP}, {found[2]: {MARKUP: True}}, links, score=0.5)
    page = show(picture_page(render(doc, gold=[Span(doc, 1, 5, "GOLD")]), doc.text, has_tree))
    boxes = page.evaluate(BOXES)
    assert all(a >= 0 and b >= 0 and c <= w and d <= h for a, b, c, d, w, h in boxes)
    for a, b in combinations(boxes, 2):
        assert min(a[2], b[2]) <= max(a[0], b[0]) or min(a[3], b[3]) <= max(a[1], b[1])
    assert page.locator(".accepted").count() >= 5 + n_words
    assert page.locator("name, img").count() == 0
    assert words[1] in page.locator(".words text").all_text_contents()


def test_the_report_filters_and_opens_pictures(show):
    doc = drawn(["<name>", "b</script>", "c", "d", "e"], [0.1, 0.2, 0.3, 1], SCORES)
    gold = [(0, 2, "PER"), (3, 5, MARKUP), (4, 5, "LOC")]
    report = judge((doc, marked(doc, gold, relations=[(gold[0], gold[1], MARKUP)])))
    page = show(replace(report, _title=MARKUP).to_html())
    shown = page.locator(".error:visible")
    expect(shown).to_have_count(6)
    page.select_option("#topic", "spans")
    expect(shown).to_have_count(5)
    page.select_option("#label", value=MARKUP)
    expect(shown).to_have_count(2)
    page.select_option("#cause", "not in the tree")
    expect(shown).to_have_count(1)
    shown.locator("summary").click()
    expect(shown.locator(".words text").first).to_have_text("<name>")
    page.select_option("#label", "")
    page.select_option("#cause", "")
    page.click("#see-confident")
    expect(shown).to_have_count(1)
    assert "spurious" in shown.inner_text()
    page.select_option("#curve-label", "PER")
    expect(page.locator(".curve:visible")).to_have_attribute("data-label", "PER")
    assert page.locator("img").count() == 0 and page.locator("h1").inner_text() == MARKUP

    frame = show(report._repr_html_()).frame_locator("iframe")  # as in a notebook
    frame.locator(".error summary").first.click()
    expect(frame.locator(".words text").first).to_have_text("<name>")
