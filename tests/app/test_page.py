"""The chat page in a real browser."""

import pytest
from playwright.sync_api import expect

from benchmarks.driver import press, say, send, upload, visit
from drkqg.dialogue import MAX_MESSAGE_CHARACTERS
from drkqg.ui.chat_page import EXAMPLES


@pytest.fixture
def page(new_page, echo_server):
    return visit(new_page(), echo_server.url)


def test_the_bundled_model_holds_a_conversation(serve, new_page):
    page = visit(new_page(), serve(echo=False).url)
    reply, query = page.locator(".reply").last, page.locator("#query .query")

    say(page, "Tell me about Albert Einstein")
    expect(reply).to_contain_text("physicist")
    say(page, "where was he born?")
    expect(query).to_contain_text("Einstein")
    expect(page.locator(".attention li")).to_have_count(2)
    expect(reply).to_contain_text("Ulm")
    cited = reply.locator(".cite").first.get_attribute("data-passage")
    expect(page.locator(f'.passage[data-passage="{cited}"] mark', has_text="Ulm")).to_be_visible()
    say(page, "thanks")
    expect(query).to_have_text("No search needed")

    for example, answer in zip(EXAMPLES, ["satellite", "Warsaw", "Villeneuve", "8,849"], strict=True):
        press(page, "Clear")
        press(page, example)
        expect(page.locator(".turn.done .reply")).to_contain_text(answer)


def test_a_conversation_survives_a_reload_and_is_the_visitors_own(page, new_page, echo_server):
    expect(page.locator("#message textarea")).to_be_focused()
    press(page, EXAMPLES[0])
    expect(page.locator(".turn.done")).to_have_count(1)
    say(page, "Mount Everest")
    page.reload()
    expect(page.locator(".said")).to_have_text([EXAMPLES[0], "Mount Everest"])
    expect(page.locator("#query .query")).to_have_text("Mount Everest")
    expect(visit(new_page(), echo_server.url).locator(".turn")).to_have_count(0)
    say(page, "the Nile")
    expect(page.locator(".turn")).to_have_count(3)


def test_an_earlier_reply_is_selected_by_mouse_or_keyboard(page):
    say(page, "Marie Curie")
    say(page, "Mount Everest")
    page.locator(".reply").first.click()
    expect(page.locator("#query .query")).to_have_text("Marie Curie")
    expect(page.locator(".passage h3").first).to_contain_text("Marie Curie")

    page.locator("#message textarea").focus()
    for _ in ("Clear", "Undo", "Retry", "the last turn"):
        page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#query .query")).to_have_text("Mount Everest")
    expect(page.locator(".passage h3").first).to_contain_text("Mount Everest")


def test_editing_skipping_and_forcing_the_query_answer_that_turn_again(page):
    say(page, "Marie Curie")
    say(page, "Mount Everest")
    page.locator(".reply").first.click()
    expect(page.locator("#query .query")).to_have_text("Marie Curie")
    first_reply = page.locator(".turn.done.selected:first-child .reply")

    press(page, "Edit query")
    page.get_by_label("Query", exact=True).fill("What is an octopus?")
    page.keyboard.press("Enter")
    expect(first_reply).to_contain_text("octopus")

    press(page, "Skip search")
    expect(first_reply).to_have_attribute("data-status", "chat")
    expect(page.locator("#query .query")).to_have_text("No search needed")
    expect(page.locator(".passage")).to_have_count(0)

    press(page, "Force search")
    expect(first_reply).to_contain_text("Curie")
    expect(page.locator(".said")).to_have_text(["Marie Curie", "Mount Everest"])


def test_retry_undo_and_clear(page):
    say(page, "Marie Curie")
    say(page, "Mount Everest")
    replaced = page.locator(".turn").last.get_attribute("data-turn")
    press(page, "Retry")
    expect(page.locator(f'.turn.done:not([data-turn="{replaced}"]) .said')).to_have_text(
        ["Marie Curie", "Mount Everest"]
    )
    press(page, "Undo")
    expect(page.locator(".said")).to_have_text(["Marie Curie"])
    expect(page.locator("#message textarea")).to_have_value("Mount Everest")
    expect(page.locator("#query .query")).to_have_text("Marie Curie")
    press(page, "Clear")
    expect(page.locator(".welcome")).to_be_visible()
    page.reload()
    expect(page.locator(".welcome")).to_be_visible()


def test_a_message_that_is_too_long_is_refused_and_not_lost(page):
    say(page, "Marie Curie")
    message = "a" * (MAX_MESSAGE_CHARACTERS + 1)
    send(page, message)
    expect(page.locator(".toast-body")).to_contain_text(f"{MAX_MESSAGE_CHARACTERS:,}")
    expect(page.locator("#message textarea")).to_have_value(message)
    expect(page.locator(".said")).to_have_text(["Marie Curie"])


def test_markup_in_a_message_or_passage_stays_text(new_page, echo_server):
    page, requests = new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    visit(page, echo_server.url)
    markup = "Otters <img src=probe.png> ![a](probe.png) <script>window.ran=1</script> ${window.ran=1} {{value}} `\\"
    upload(page, "<i>otters.txt", markup.encode())
    expect(page.locator(".document")).to_contain_text("otters.txt Remove")
    say(page, markup)
    expect(page.locator(".said")).to_have_text(markup)
    expect(page.locator("#query .query")).to_have_text(markup)
    expect(page.locator(".passage").first).to_contain_text("<img src=probe.png>")
    assert page.evaluate("window.ran") is None
    assert [url for url in requests if "probe" in url or not url.startswith(echo_server.url)] == []


def test_a_phone_needs_no_sideways_scrolling_and_follows_the_newest_reply(new_page, echo_server):
    page = visit(new_page(viewport={"width": 360, "height": 700}, color_scheme="dark"), echo_server.url)
    for message in ("Marie Curie", "the Nile", "Mount Everest " + "x" * 200):
        say(page, message)
    expect(page.locator(".turn .note").last).to_be_in_viewport()
    expect(page.locator("#message textarea")).to_be_in_viewport()
    widest = "Math.max(...[...document.querySelectorAll('#columns *')].map(e => e.getBoundingClientRect().right))"
    assert page.evaluate(widest) <= 360
