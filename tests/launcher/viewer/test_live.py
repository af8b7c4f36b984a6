import json
import os
import pty
import re
import socket
import time
from contextlib import nullcontext
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import pytest
from playwright.sync_api import expect

import trialtree
from tests.launcher.viewer.test_replay import node
from tests.support import LEVER, cli, started
from trialtree.core.errors import InputError
from trialtree.drivers import operator
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.viewer.debugger import DebugCommand, Debugger
from trialtree.launcher.viewer.run_view import RunView
from trialtree.perception.faces.model import drawn_model
from trialtree.sims.table.cameras import FaceCamera
from trialtree.skills import faces


def held_at(page, label):
    expect(page.locator("#step")).to_be_enabled()
    expect(page.locator(".node.current")).to_have_attribute(
        "data-path", re.compile(f"(^|/){label}$")
    )


def go_on(page):
    page.get_by_role("button", name="Continue").click()


@pytest.mark.slow
def test_stepping_and_breakpoints_change_no_result(page, live):
    options = {"trials": 6, "settings": {"rig.gripper.miss_rate": 0.5}}
    running = live("bottle-flip", **options)
    held_at(page, "Propose")
    page.click("#step")
    held_at(page, "PlanSwing")
    expect(page.locator("#node")).to_contain_text("throw[")
    expect(node(page, "Throw")).to_have_attribute("data-status", "r")
    node(page, "Grasp").click()
    page.check("#break-failure")
    go_on(page)
    held_at(page, "Grasp")
    expect(page.locator("#node")).to_contain_text("closed without the bottle")
    page.uncheck("#break-failure")
    node(page, "Score").click()
    page.check("#break-before")
    go_on(page)
    held_at(page, "Score")
    expect(page.locator("#scenes")).to_contain_text("it landed at")
    page.uncheck("#break-before")
    go_on(page)
    plain = trialtree.run("bottle-flip", **options).run
    assert list(trialtree.rows(running.result(60).run)) == list(trialtree.rows(plain))
    expect(page.locator("#state")).to_have_text("Replay of 6 trials")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "result"),
    [("Swing", "FAILURE"), ("WatchFlip", "SUCCESS"), ("Throw/Steps/Timeout/Release", "SUCCESS")],
)
def test_a_forced_trial_is_marked_and_teaches_nothing(page, live, label, result):
    running = live("bottle-flip", trials=2)
    held_at(page, "Propose")
    node(page, label).click()
    page.select_option("#force", result)
    expect(node(page, label)).to_contain_text("⚑")
    go_on(page)
    first, second = trialtree.rows(running.result(60).run)
    assert (first["status"], second["status"]) == ("interfered", "completed")
    assert first["message"].endswith(f"was forced to {result.lower()}")
    with RunFolder.read(Path("run")) as folder:
        assert len(folder.load_checkpoint()[1]["points"]) == 1


@pytest.mark.realtime
def test_a_simulator_is_slowed_paused_and_stopped(page, live):
    running = live("bottle-flip", trials=1000)
    held_at(page, "Propose")
    page.select_option("#speed", "1")
    began = time.monotonic()
    go_on(page)
    expect(node(page, "WatchFlip")).to_have_attribute("data-status", "r")
    expect(page.locator("#state")).to_contain_text("at trial 2 of 1000")
    assert time.monotonic() - began > 2.5
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#state")).to_have_text("Paused.")
    page.click("#stop")
    with pytest.raises(KeyboardInterrupt):
        running.result(60)
    assert [row["status"] for row in trialtree.rows("run")][-1] == "interrupted"


@pytest.mark.realtime
def test_a_real_rig_asks_its_operator_on_the_page_and_cannot_be_forced(page, live):
    running = live(LEVER, trials=3, settings={"rig.operator.driver": "viewer"})
    expect(page.locator("#questions")).to_contain_text("The robot is about to move")
    page.get_by_role("button", name="start").click()
    held_at(page, "Sequence")
    expect(page.locator("#force")).to_be_hidden()
    forcing = page.request.post(urljoin(page.url, "command"), data={"do": "force", "node": 2})
    assert "cannot be forced" in forcing.json()["error"]
    go_on(page)
    page.get_by_role("button", name="void").click()
    expect(page.locator("#questions")).to_contain_text("Trial 2 was")
    late = page.request.post(
        urljoin(page.url, "command"), data={"do": "answer", "question": 1, "key": "\n"}
    )
    assert "no longer being asked" in late.json()["error"]
    page.click("#stop")
    with pytest.raises(KeyboardInterrupt):
        running.result(60)
    assert [row["status"] for row in trialtree.rows("run")] == ["void", "completed"]
    assert Path("lever.log").read_text().split()[-2:] == ["stop", "disconnect"]


@pytest.mark.realtime
def test_a_double_click_or_a_held_key_on_the_page_does_not_move_a_real_rig(page, live):
    live(LEVER, trials=3, settings={"rig.operator.driver": "viewer"})
    page.get_by_role("button", name="start").dblclick()
    held_at(page, "Sequence")
    page.focus("#step")
    page.keyboard.down("Enter")
    held_at(page, "Pull")
    page.focus("#step")
    page.keyboard.down("Enter")  # Still down, so this is a repeat.
    page.wait_for_timeout(500)
    held_at(page, "Pull")
    assert not list(trialtree.rows("run"))


def test_the_server_refuses_to_go_on_right_after_a_press_but_never_to_pause(monkeypatch):
    class Hasty:
        def watching(self, run):
            (debugger := Debugger(run)).execute(DebugCommand(do="pause"))
            debugger.execute(DebugCommand(do="pause"))
            for command in ("go", "step"):
                with pytest.raises(InputError, match="too soon"):
                    debugger.execute(DebugCommand(do=command))
            assert (debugger.state()["why"], debugger.state()["ready"]) == ("Paused.", False)
            monkeypatch.setattr(operator, "QUIET_SECONDS", 0)
            debugger.execute(DebugCommand(do="go"))
            return nullcontext()

    monkeypatch.setattr(operator, "QUIET_SECONDS", 3600)
    assert trialtree.run(LEVER, trials=1, watchers=[Hasty()]).trials == 1


@pytest.mark.realtime
def test_on_a_real_rig_a_pause_waits_until_nothing_is_held_or_in_flight(page, live):
    # One real device makes the rig real. The rest is simulated, so that there is a bottle to hold.
    running = live("bottle-flip", trials=2, settings={"rig.keys.driver": "viewer"})
    held_at(page, "Flip")
    page.click("#step")
    held_at(page, "MoveToLoadPose")
    node(page, "Swing").click()
    page.check("#break-before")
    go_on(page)
    expect(page.locator("#state")).to_contain_text("Pausing at the next safe place")
    held_at(page, "Flip")
    assert [row["status"] for row in trialtree.rows("run")] == ["completed"]
    page.click("#stop")
    with pytest.raises(KeyboardInterrupt):
        running.result(60)


@pytest.mark.slow
def test_a_real_face_is_shown_live_and_never_stored(monkeypatch):
    class Looker:
        def watching(self, run):
            self.debugger = Debugger(run)
            return nullcontext()

    monkeypatch.setattr(faces, "DrawnFaceCamera", type("Other", (FaceCamera,), {}))
    settings = {"rig.calibration.faces": str(drawn_model("gradients"))}
    run = trialtree.run(
        "table-balance", trials=1, settings=settings, watchers=[looker := Looker()]
    ).run
    for frame, kept in (
        (looker.debugger.state(), True),
        (RunView(run).frame(1, -1, "", None), False),
    ):
        pictures = {sight["title"]: bool(sight["jpeg"]) for sight in frame["sights"]}
        assert (pictures["Face"], pictures["LookAtTable"]) == (kept, True)
    saved = trialtree.save_trial(run, 1).read_text()
    live = {sight["title"]: sight["jpeg"] for sight in looker.debugger.state()["sights"]}
    assert (live["Face"] in saved, live["LookAtTable"] in saved) == (False, True)


def request(url, path=None, method="GET", body=None, **headers):
    address = urlsplit(url)
    connection = HTTPConnection(address.hostname, address.port, timeout=20)
    try:
        connection.request(method, address.path + "run" if path is None else path, body, headers)
        return connection.getresponse().status
    finally:
        connection.close()


def test_only_its_own_token_host_and_origin_are_answered(trained):
    with trialtree.Viewer(trained.run) as viewer:
        url, address = viewer.url, urlsplit(viewer.url)
        assert request(url) == request(url, Origin=f"http://{address.netloc}") == 200
        assert request(url, Host="localhost:9000") == 200
        for path in ("/", "/run", "/wrong/run", f"{address.path[:-2]}/run", "/%ED%95%9C/"):
            assert request(url, path) == 403
        for origin in ("http://example.com", "null", "http://127.0.0.1:1"):
            assert request(url, f"{address.path}command", "POST", "{}", Origin=origin) == 403
        assert request(url, Host="127.0.0.1.example.com") == 403
        assert request(url, f"{address.path}../server.py") == 404
        assert request(url, f"{address.path}frame?trial=x&at=0") == 400
        assert request(url, f"{address.path}command", "POST", " " * 5000) == 413
        assert viewer._server.servers[0].sockets[0].getsockname()[0] == "127.0.0.1"
        taken = cli("view", trained.run, "--port", address.port)
    assert (taken.returncode, "already in use" in taken.stderr) == (2, True)


@pytest.mark.slow
def test_a_browser_that_stops_reading_does_not_stall_the_run():
    with started("run", "bottle-flip", "--paused", "--trials", 30, "--json") as process:
        url = process.stderr.readline().split()[-1]
        address = urlsplit(url)
        with socket.create_connection((address.hostname, address.port)) as stuck:
            stuck.sendall(
                f"GET {address.path}live HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode() * 500
            )
            while request(url, f"{address.path}command", "POST", '{"do": "go"}') != 200:
                time.sleep(0.05)
            assert json.loads(process.communicate(timeout=60)[0])["trials"] == 30


@pytest.mark.slow
def test_the_terminal_draws_the_running_tree():
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "LINES": "40", "COLUMNS": "80"}
    # It draws only now and then, so the run must last until a drawing catches this leaf.
    command = ("run", "bottle-flip", "--live", "--json", "--trials", 2000)
    with started(*command, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        while "▶ WatchFlip".encode() not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert "✓ Grasp".encode() in shown


@pytest.mark.slow
def test_a_breakpoints_box_stays_ticked_while_the_server_is_slow_to_answer(page, live):
    live("bottle-flip", trials=1)
    held_at(page, "Propose")
    held = []
    page.route("**/command?*", lambda route: held.append(route))
    page.click("#break-failure")
    for _ in range(2):  # So that the page has been drawn again since the click.
        page.wait_for_event("response")
    assert page.is_checked("#break-failure")
    held[0].continue_()
