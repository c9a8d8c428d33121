from chromium import DESKTOP, PHONE, axe_source, chromium, find, tab, violations  # noqa: F401
from collective import synthesis
from mapped import follow, note, page_of

SIDEWAYS = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


def press_link(page, words):
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == words:
            page.keyboard.press("Enter")
            return
    raise AssertionError(f"Tab does not reach {words}")


def test_the_map_works_by_keyboard_and_passes_axe_at_both_widths_in_light_and_dark(browser, lab):
    for number in range(1, 7):
        note(lab, number, "Hours", supersedes=[number - 1] if number > 1 else [])
    for number in range(7, 18):
        note(lab, number, "Hours", amends=[6] if number < 11 else [])
    note(lab, 18, "ساعات العمل", amends=[7])
    keys = {"file_under": "Hours", "needs_human": True, "question_for_human": "Who pays?"}
    lab.judge(lambda call: synthesis(call, **keys))
    lab.ask()
    top, hours = f"{(lab.root / 'site').as_uri()}/", follow(lab, "index.html", "Hours")
    with tab(browser, top) as page:
        page.add_init_script(axe_source())
        for path in ("index.html", hours, page_of(1), page_of(4)):
            page.goto(top + path)
            for viewport, scheme in ((DESKTOP, "light"), (PHONE, "dark")):
                page.set_viewport_size(viewport)
                page.emulate_media(color_scheme=scheme)
                assert (path, violations(page), page.evaluate(SIDEWAYS)) == (path, [], 0)
        page.goto(f"{top}index.html")
        assert page.locator("#waiting").bounding_box()["y"] < PHONE["height"] / 2
        press_link(page, "Hours")
        page.wait_for_url(top + hours)
        press_link(page, "Note 6")
        assert "Replaced Note 5" in page.locator(":target").inner_text()
        page.goto(top + page_of(1))
        press_link(page, "Go to the decision that is in force today")
        page.wait_for_url(top + page_of(6))
        page.goto(f"{top}search.html")
        assert find(page, "hours")[0] == "Hours"
