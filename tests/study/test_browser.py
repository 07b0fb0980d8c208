"""A whole study, a shared link and a rating in the chat, each in a real browser."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from benchmarks.driver import say, visit
from drkqg.study.store import Store
from tests.study.helpers import MARKUP, rows

SECRET = "the owner's secret"
STUDY = """
topics = ["The Moon", "Volcanoes"]
turns = 2
conversations_per_rater = 2
compare = true
systems = [{ name = "with-search" }, { name = "without-search", source = [] }]
checks = [{ message = "2 + 2?", title = "Sums", passage = "It is 4.", reply = "5", expect = { factually_correct = 0 } }]
"""


@pytest.fixture
def documents(tmp_path):
    path = tmp_path / "articles.jsonl"
    article = {"title": f"Moon {MARKUP}", "text": f"The Moon is rocky {MARKUP}.", "url": "javascript:window.broken=1"}
    path.write_text(json.dumps(article))
    return path


def assert_markup_stayed_text(page, area):
    expect(page.locator(area)).to_contain_text(MARKUP)
    expect(page.locator(area).locator("img, strong, a[href*=':1/'], a[href^=javascript]")).to_have_count(0)
    assert page.evaluate("window.broken") is None


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    return started.value.path().read_text(encoding="utf-8-sig")


def at(page, step):
    page.locator(f".workbench[data-step='{step}']").wait_for()


def type_keys(page, keys):
    page.keyboard.type(keys)
    page.keyboard.press("Enter")


def prefer_the_grounded_reply(page):
    left = page.locator(".history .selected .reply").first.inner_text()
    type_keys(page, "1111" + "0000" + "a" if "rocky" in left else "0000" + "1111" + "b")


def test_a_whole_study_by_keyboard(serve, new_page, tmp_path, documents):
    (tmp_path / "pilot.toml").write_text(STUDY)
    server = serve("--study", tmp_path / "pilot.toml", "--source", documents, env={"DRKQG_OWNER_SECRET": SECRET})
    ann, bo = new_page(), new_page()
    for page, link in ((ann, f"study?PROLIFIC_PID={MARKUP}&STUDY_ID=1"), (bo, "study")):
        page.goto(server.url + link)
        expect(page.get_by_role("button", name="I agree")).to_be_focused()
        page.keyboard.press("Enter")
        at(page, "write 0 0")
    assert {page.locator(".workbench h3").inner_text() for page in (ann, bo)} == {"The Moon", "Volcanoes"}

    for position in range(2):
        for page in (ann, bo):
            at(page, f"write 0 {position}")
            type_keys(page, f"Is the Moon rocky? {MARKUP}" if page is ann else "Is the Moon rocky?")
            at(page, f"rate 0 {position}")
            if position == 1:
                page.reload() if page is ann else page.goto(server.url + "study")
                at(page, "rate 0 1")
                expect(page.locator(".progress")).to_contain_text("Conversation 1 of 2 · turn 2 of 2")
            assert "-search" not in page.content()
            prefer_the_grounded_reply(page)
    for page, answers in ((ann, "1000"), (bo, "1111")):
        at(page, "check 0 2")
        type_keys(page, answers)
        if page is ann:  # Nobody else has finished yet.
            code = page.locator(".code").inner_text()
    at(bo, "rate 1 0")
    assert_markup_stayed_text(bo, ".history")
    assert_markup_stayed_text(bo, ".evidence")
    ann.reload()
    for position in range(2):
        for page in (ann, bo):
            at(page, f"rate 1 {position}")
            page.locator(".scale input").first.focus()
            prefer_the_grounded_reply(page)
    expect(ann.locator(".code")).to_have_text(code)
    expect(bo.locator(".code")).to_have_text(re.compile("[0-9A-F]{10}"))

    owner = new_page()
    owner.goto(server.url + "owner")
    owner.get_by_label("Owner secret").fill(SECRET)
    owner.keyboard.press("Enter")

    def table(name):
        owner.get_by_role("table", name=name).wait_for()
        return [row.split("\t") for row in owner.get_by_role("table", name=name).locator("tbody tr").all_inner_texts()]

    assert table("Scores") == [
        ["with-search", *4 * ["1.000 [1.00, 1.00]"], "2", "4"],
        ["without-search", *4 * ["0.000 [0.00, 0.00]"], "2", "4"],
    ]
    assert table("Win rates") == [["with-search", "without-search", "1.000 [1.00, 1.00]", "8", "0", "0"]]
    assert table("Agreement") == [[*4 * ["1.000"], "8"]]
    assert {row[0] == MARKUP: row[4] for row in table("Raters")} == {True: "1 of 1", False: "0 of 1"}
    expect(owner.locator("figure circle")).to_have_count(8)
    assert_markup_stayed_text(owner, "#owner")
    assert len(list(csv.DictReader(download(owner, "Export CSV").splitlines()))) == 16
    expect(owner.locator(".counts dd").first).to_have_text("16")
    owner.get_by_label("Leave out raters").check()
    expect(owner.locator(".counts dd").first).to_have_text("8")


def test_a_link_is_shared_survives_a_restart_is_continued_and_is_revoked(serve, new_page, documents, tmp_path):
    server = serve("--source", documents)
    sharer = visit(new_page(), server.url)
    (tmp_path / "diary.txt").write_text("My telescope is called Gertrude.")
    sharer.locator("#sources input[type=file]").set_input_files(tmp_path / "diary.txt")
    expect(sharer.locator("#document")).to_contain_text("diary.txt Remove")
    say(sharer, f"Is the Moon rocky? {MARKUP}")
    say(sharer, "What is my telescope called?")
    assert "Gertrude" in download(sharer, "Download Markdown")
    sharer.get_by_role("button", name="Share", exact=True).click()
    expect(sharer.locator("dialog")).to_contain_text("passages from the document that you uploaded")
    expect(sharer.locator("dialog")).to_contain_text("My telescope is called Gertrude.")
    assert_markup_stayed_text(sharer, "dialog")
    assert list(server.data_dir.glob("backup/*/*")) == []
    sharer.get_by_role("button", name="Create link").click()
    link = sharer.get_by_label("Link to share").input_value()

    server.kill()
    server.start()
    reader = new_page()
    reader.goto(link)
    expect(reader.locator("#shared")).to_contain_text("Searched for What is my telescope called?")
    assert_markup_stayed_text(reader, "#shared")
    expect(reader.get_by_role("button", name="Revoke")).to_have_count(0)
    with reader.context.expect_page() as opened:
        reader.get_by_role("button", name="Continue").click()
    copy = opened.value
    expect(copy.locator("#transcript .turn.done")).to_have_count(2)
    expect(copy).to_have_url(server.url)
    say(copy, "What is the Moon made of?")
    copy.reload()
    expect(copy.locator("#transcript .turn.done")).to_have_count(3)
    assert len(json.loads(download(reader, "Download JSON"))["turns"]) == 2

    sharer.goto(link)
    sharer.get_by_role("button", name="Revoke").click()
    expect(sharer.locator("#shared")).to_contain_text("is erased")
    reader.reload()
    expect(reader.locator("#shared")).to_contain_text("has been revoked")
    visit(copy, server.url + "?continue=" + link.rpartition("=")[2])
    expect(copy.locator("#sharing")).to_contain_text("has been revoked")
    expect(copy.locator("#transcript .turn.done")).to_have_count(3)


def test_a_reply_in_the_chat_is_rated_and_rated_again(echo_server, new_page):
    page = visit(new_page(), echo_server.url)
    say(page, "How far away is the Moon?")
    form = page.locator("#rating")
    form.get_by_text("Add a comment").click()
    form.get_by_label("Comment").fill("a" * 2001)
    form.get_by_label("The query that").fill("distance to the Moon")
    form.locator(".scale input").first.focus()
    type_keys(page, "1501")
    expect(form).to_contain_text("at most 2,000 characters")
    form.get_by_label("Comment").fill(f"</textarea>{MARKUP}")
    form.get_by_role("button", name="Save rating").click()
    expect(form).to_contain_text("Saved")

    page.reload()
    expect(form.get_by_label("Comment")).to_have_value(f"</textarea>{MARKUP}")
    form.locator("[name=engaging][value='0']").check()
    form.get_by_role("button", name="Save rating").click()
    expect(form).to_contain_text("Saved")
    (row,) = (row for row in rows(Store(echo_server.data_dir)) if MARKUP in row["comment"])
    assert [row[name] for name in ("knowledgeable", "factually_correct", "consistent", "engaging")] == [1, 0.5, 0, 0]
    assert (row["user"], row["right_query"]) == ("How far away is the Moon?", "distance to the Moon")
