"""axe-core over every page, in light and in dark."""

from axe_playwright_python.sync_playwright import Axe

from benchmarks.driver import press, say, visit


def test_no_page_has_a_serious_violation(serve, new_page):
    server, page, found = serve("--study", "default", "--owner-secret", "secret"), new_page(), set()

    def check(name):
        page.add_style_tag(content="* { transition: none !important; }")
        for dark in (False, True):
            page.evaluate("dark => document.body.classList.toggle('dark', dark)", dark)
            results = Axe().run(page, options={}).response
            assert "color-contrast" in [rule["id"] for rule in results["passes"]]
            for violation in results["violations"]:
                if violation["impact"] in ("serious", "critical"):
                    found.update((name, dark, violation["id"], node["html"][:200]) for node in violation["nodes"])

    visit(page, server.url)
    check("welcome")
    say(page, "Marie Curie")
    page.locator("#rating .scale input").first.focus()
    page.keyboard.type("0511\n")
    page.get_by_text("Saved, thank you").wait_for()
    check("chat")
    press(page, "Share")
    page.get_by_role("button", name="Create link").wait_for()
    check("preview")
    press(page, "Create link")
    page.goto(page.get_by_label("Link to share").input_value())
    page.locator("#shared .passage").first.wait_for()
    check("shared")

    page.goto(server.url + "study")
    page.get_by_role("button", name="I agree").wait_for()
    check("consent")
    press(page, "I agree, start")
    page.get_by_label("Message").fill("the Moon")
    press(page, "Send")
    page.locator(".scale").first.wait_for()
    check("rating")

    page.goto(server.url + "owner")
    page.get_by_label("Owner secret").fill("secret")
    press(page, "Open")
    page.get_by_role("table", name="Scores").wait_for()
    check("report")
    assert not found, "\n".join(map(str, sorted(found)))
