"""The page of `trialtree label`."""

import json
import re
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import trialtree.trees
from tests.lessons import BLUE, GREEN, RED, centre, drawn, two_discs, use_stand_ins
from trialtree import Lesson
from trialtree.core.images import write_picture
from trialtree.launcher.labelling.server import LabelServer
from trialtree.launcher.workbench.capture import open_camera
from trialtree.perception import pretrained


@pytest.fixture(autouse=True)
def _stand_ins(monkeypatch):
    use_stand_ins(monkeypatch)


def on_screen(page, x, y):
    expect(page.locator("#state")).to_have_text("Saved")
    transform = "([x, y]) => new DOMPoint(x, y).matrixTransform(canvas.getScreenCTM()).toJSON()"
    point = page.evaluate(transform, [x, y])
    return point["x"], point["y"]


@pytest.mark.slow
def test_objects_are_clicked_corrected_named_and_found_and_outlive_a_reload(page):
    write_picture(Path("a.png"), drawn((RED, 60, 60), (BLUE, 200, 150), (GREEN, 120, 200)))
    write_picture(Path("b.png"), drawn((RED, 250, 90)))
    Path("notes.png").write_text("not a picture")
    lesson = Lesson.create("lesson")
    with LabelServer(lesson) as server:
        page.goto(server.url)
        page.set_input_files("#files", ["a.png", "notes.png", "b.png"])
        expect(page.locator("#error")).to_contain_text("notes.png: cannot be read")
        page.locator("#pictures button").first.click()
        page.mouse.click(*on_screen(page, 60, 60))
        page.mouse.click(*on_screen(page, 120, 200))
        page.mouse.click(*on_screen(page, 200, 150))
        page.get_by_text("Undo").click()
        page.mouse.click(*on_screen(page, 120, 200), button="right")
        on_screen(page, 0, 0)
        page.keyboard.type("<b>red\n")
        page.mouse.click(*on_screen(page, 200, 150))
        on_screen(page, 0, 0)
        page.keyboard.type("blue")
        on_screen(page, 0, 0)
        page.reload()
        expect(page.locator("#overlay text")).to_have_text(["<b>red", "blue"])
        page.locator("#pictures button").last.click()
        page.click("#find")
        expect(page.locator("#found")).to_have_text("Not found: blue")
        expect(page.locator("#overlay text")).to_have_text("found: <b>red")
    page.click("#find")
    expect(page.locator("#error")).to_contain_text("does not answer")
    red, _ = lesson.labels(1).objects
    assert [click.inside for click in red.clicks] == [True, True, False]
    assert centre(red.mask) == pytest.approx((60, 60))


@pytest.mark.slow
def test_a_success_is_taught_with_a_rigs_camera(page):
    lesson, rig = Lesson.create("lesson"), Path(trialtree.trees.__file__).parent / "putt/sim.toml"
    with open_camera(rig, None, "camera") as take, LabelServer(lesson, 0, take) as server:
        page.goto(f"{server.url}#mode=success")
        for key in "sf":
            page.click("#take")
            page.keyboard.press(key)
        page.mouse.move(*on_screen(page, 240, 180))
        page.mouse.down()
        page.mouse.move(*on_screen(page, 80, 60))
        page.mouse.up()
        page.click("#judge")
        expect(page.locator("#judged")).to_contain_text("unsure, as it needs 3 examples")
    assert [lesson.labels(number).success for number in (1, 2)] == [True, False]
    assert (lesson.picture(1) != lesson.picture(2)).any()
    assert lesson.region == pytest.approx((0.25, 0.25, 0.75, 0.75), abs=0.01)


@pytest.mark.slow
def test_undoing_a_marks_only_click_selects_no_other_object(page):
    lesson = two_discs()
    with LabelServer(lesson) as server:
        page.goto(server.url)
        page.get_by_text("Correct").first.click()
        page.get_by_text("Undo").first.click()
        page.mouse.click(*on_screen(page, 60, 60))
        on_screen(page, 0, 0)
    marks = [(mark.name, len(mark.clicks)) for mark in lesson.labels(1).objects]
    assert marks == [("blue", 1), ("", 1)]


@pytest.mark.slow
def test_the_picture_that_is_removed_is_the_one_that_was_shown(page):
    lesson = two_discs()
    page.on("dialog", lambda dialog: dialog.accept())
    with LabelServer(lesson) as server:
        page.goto(f"{server.url}#mode=success")
        on_screen(page, 0, 0)
        # The label, which goes on to the next picture, is still being saved.
        page.evaluate("['label-true', 'remove'].forEach(id => document.getElementById(id).click())")
        on_screen(page, 0, 0)
    assert lesson.numbers == [2]


@pytest.mark.slow
def test_only_the_thumbnails_in_sight_are_fetched(page):
    lesson = Lesson.create("lesson")
    for _ in range(40):
        lesson.add_picture(drawn(size=(32, 32)))
    asked = []
    page.on("request", lambda request: "size=small" in request.url and asked.append(request.url))
    with LabelServer(lesson) as server:
        page.goto(server.url)
        thumbnails = page.locator("#pictures img")
        expect(thumbnails.first).to_have_attribute("src", re.compile("^data:"))
        thumbnails.last.scroll_into_view_if_needed()
        expect(thumbnails.last).to_have_attribute("src", re.compile("^data:"))
    assert len(asked) < 20


@pytest.mark.slow
def test_a_page_says_why_a_later_server_on_its_port_refuses_it(page):
    with LabelServer(lesson := two_discs()) as server:
        page.goto(server.url)
        on_screen(page, 0, 0)
    with LabelServer(lesson, urlsplit(server.url).port):
        page.click("#find")
        expect(page.locator("#error")).to_have_text("Open the address that Trialtree printed.")


@pytest.mark.slow
def test_pictures_are_labelled_while_the_model_loads_and_clicks_wait_for_it(page, monkeypatch):
    loading, loaded, lesson = Event(), Event(), two_discs()
    monkeypatch.setattr(pretrained, "shared_model", lambda *_: loading.set() or loaded.wait(60))
    with LabelServer(lesson) as server, ThreadPoolExecutor(1) as thread:
        thread.submit(server.load_model)
        loading.wait()
        page.goto(f"{server.url}#mode=success")
        page.click("#label-true")
        page.click("#mode-objects")
        page.mouse.click(*on_screen(page, 250, 70))
        page.wait_for_timeout(500)
        assert (lesson.labels(1).success, len(lesson.labels(2).objects)) == (True, 2)
        loaded.set()
        on_screen(page, 0, 0)
    assert len(lesson.labels(2).objects) == 3


def test_another_site_or_a_wrong_token_changes_nothing():
    def remove(url, **headers):
        body = json.dumps({"do": "remove", "picture": 1}).encode()
        try:
            with urllib.request.urlopen(urllib.request.Request(f"{url}edit", body, headers)):
                return 200
        except HTTPError as error:
            with error:
                return error.code

    lesson = two_discs()
    with LabelServer(lesson) as server:
        assert remove(server.url, Origin="http://elsewhere.example") == 403
        assert remove(f"{server.url[:-1]}x/") == 403
        assert lesson.numbers == [1, 2]
        assert remove(server.url) == 200
    assert lesson.numbers == [2]
