"""A guarded cell that resets itself. Its devices count as real, on the wall clock."""

import json
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import trialtree
from tests.support import cli
from trialtree import Box, Command, Device, Failure, Problem, Skill, Task, TrialStatus, node, port
from trialtree.core.errors import DeviceError, InputError, LinkError
from trialtree.drivers.operator import Operator

RIG = """
press.driver = "press"
operator.driver = "person"
[unattended]
guarded = true
resets_itself = true
reconnect_seconds = 0
reconnections = 2
"""


class Bench:
    """A press and a person, whose deeds are logged in order. Hooks run at a numbered stroke."""

    def __init__(self):
        self.log, self.questions, self.notices = [], [], []
        self.at_stroke = {}
        self.at_stop = self.at_connect = lambda: None
        self.fault = None
        self.protective_stop = self.jammed = False
        self.answers = 10**6
        self.strokes = 0
        Path("sim.toml").write_text(RIG)
        bench = self

        class Press(Device):
            def connect(self):
                bench.fault = None
                bench.at_connect()

            def prepare(self):
                if bench.protective_stop:
                    yield "Check what it hit."
                    bench.protective_stop = False
                    bench.log.append("cleared")

            def poll(self):
                if bench.fault:
                    raise bench.fault

            def stroke(self):
                bench.strokes += 1
                bench.log.append("stroke")
                bench.at_stroke.get(bench.strokes, lambda: None)()
                return Command() if bench.fault else Command.finished()

            def stop(self):
                bench.log.append("stop")
                bench.at_stop()

        class Person(Operator):
            def choose(self, question, choices):
                bench.questions.append(question)
                bench.log.append("asked")
                bench.answers -= 1
                return Command.finished(next(iter(choices))) if bench.answers >= 0 else Command()

        class Stroke(Skill):
            ROLES = {"press": Press, "operator": Operator}
            INPUT_PORTS = {"unattended": port(bool, "whether nobody is there")}

            def run(self):
                if bench.jammed:
                    bench.jammed = False
                    yield self.device("operator", Operator).confirm("Free the part.")
                yield self.device("press", Press).stroke()
                if bench.loses:
                    raise Failure("nothing was seen", TrialStatus.UNOBSERVED)
                self.trial.reward, self.trial.success = 1.0, self.get_input("unattended")

        self.loses = False
        self.task = Task(
            name="press",
            summary="Press.",
            folder=Path.cwd(),
            roles={"press": Press},
            problem=lambda *_: Problem(Box.between(force=(0, 1))),
            learners={"random": {}},
            trials=4,
            provides={"press": Press, "person": Person, "Stroke": Stroke},
            tree=node(
                "Sequence",
                node("Propose", parameters="{force}"),
                node("Stroke", unattended="{unattended}"),
                node("Update"),
            ),
        )

    def fail_at(self, stroke, fault, **also):
        self.at_stroke[stroke] = lambda: vars(self).update(fault=fault, **also)

    def run(self, **options):
        return trialtree.run(self.task, out="run", notify=self.notices.append, **options)

    def after_stroke(self, number):
        """What was logged between that stroke and the next."""
        return " ".join(self.log).split("stroke")[number].split()


@pytest.fixture
def bench():
    return Bench()


def raising(error, times=10**6):
    left = iter(range(times))

    def hook():
        if next(left, None) is not None:
            raise error

    return hook


def test_a_person_consents_once_and_anew_on_each_resume(bench):
    assert bench.run().successes == 4
    trialtree.resume("run", trials=6, task=bench.task)
    assert bench.log == ["asked", *["stroke"] * 4, "stop", "asked", "stroke", "stroke", "stop"]
    assert all(question.startswith("UNATTENDED RUN") for question in bench.questions)


@pytest.mark.parametrize("rig", [RIG.split("[")[0], RIG.replace("d = true", "d = false")])
def test_without_both_promises_each_trial_is_reviewed_and_any_fault_ends_the_run(bench, rig):
    Path("sim.toml").write_text(rig)
    bench.fail_at(3, LinkError("unplugged"))
    with pytest.raises(DeviceError, match="the press: unplugged"):
        bench.run()
    assert bench.log == [*["asked", "stroke"] * 3, "stop"]
    assert [row["success"] for row in trialtree.rows("run")] == [False, False, None]
    assert [notice.state for notice in bench.notices] == ["failed"]


def test_one_promise_alone_is_a_mistake(bench):
    Path("sim.toml").write_text(RIG.replace("guarded = true", ""))
    with pytest.raises(InputError, match="unattended: needs both guarded and resets_itself"):
        bench.run()


def test_taking_the_declaration_out_of_the_file_makes_a_resumed_run_attended(bench):
    bench.run(rig="sim.toml")
    Path("sim.toml").write_text(RIG.split("[")[0])
    trialtree.resume("run", trials=5, task=bench.task)
    assert bench.questions[-1].startswith("Trial 5 was")


def test_a_lost_link_costs_its_trial_and_is_reconnected_with_nobody_asked(bench):
    bench.fail_at(2, LinkError("unplugged"), at_connect=raising(LinkError("absent"), times=1))
    bench.at_stop = raising(LinkError("it cannot be reached"), times=2)
    assert bench.run().statuses == {"completed": 3, "interrupted": 1}
    assert bench.after_stroke(2) == ["stop", "stop"]
    assert list(trialtree.rows("run"))[1]["message"] == "the press: unplugged"


def test_a_link_that_is_lost_inside_a_learned_step_is_reconnected_too(bench):
    inner = replace(bench.task, learners={"cma-es": {}})
    trialtree.run(inner, trials=1, out="pressing")
    step = node("Learned", run="pressing")
    outer = Task("outer", "", Path.cwd(), {}, trials=3, tree=step, uses=(inner,))
    bench.at_stroke[3] = raising(LinkError("unplugged"))
    assert trialtree.run(outer).statuses == {"completed": 2, "interrupted": 1}
    assert bench.after_stroke(3) == ["stop"]


@pytest.mark.parametrize(
    ("fault", "also"),
    [
        (DeviceError("overload"), {}),
        (LinkError("unplugged"), {"at_connect": raising(LinkError("absent"), times=2)}),
        (LinkError("unplugged"), {"at_stop": raising(DeviceError("brake failed"), times=1)}),
    ],
)
def test_any_other_fault_waits_for_a_person_and_for_new_consent(bench, fault, also):
    bench.fail_at(2, fault, **also)
    assert bench.run().trials == 4
    assert bench.after_stroke(2)[-3:] == ["stop", "asked", "asked"]
    assert bench.questions[1].startswith("A person is needed: the press: ")


def test_a_protective_stop_behind_a_lost_link_is_cleared_only_by_a_person(bench):
    bench.fail_at(2, LinkError("unplugged"), protective_stop=True)
    bench.run()
    assert bench.after_stroke(2) == ["stop", "asked", "cleared", "asked"]


def test_a_link_that_is_lost_once_a_person_has_been_called_in_needs_new_consent(bench):
    bench.at_stroke[1] = lambda: vars(bench).update(jammed=True)
    bench.fail_at(2, LinkError("pulled out by the person"))
    bench.run()
    assert bench.after_stroke(2) == ["stop", "asked"]


def test_many_lost_trials_in_a_row_call_a_person(bench):
    bench.loses = True
    bench.run(trials=5, settings={"rig.unattended.max_lost_in_a_row": 2})
    assert bench.log == [*["asked", "stroke", "stroke"] * 2, "asked", "stroke", "stop"]


def test_a_fault_in_the_last_trial_is_not_passed_over(bench):
    bench.fail_at(4, DeviceError("overload"))
    with pytest.raises(DeviceError, match="overload"):
        bench.run()


def test_ctrl_c_while_a_fault_is_being_stopped_ends_the_run(bench):
    bench.fail_at(2, LinkError("unplugged"), at_stop=lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        bench.run()
    assert bench.strokes == 2
    assert trialtree.list_runs(".")[0].state == "stopped"


@pytest.mark.parametrize("need", [{"fault": DeviceError("overload")}, {"jammed": True}])
def test_it_says_that_it_waits_until_its_time_limit_ends_it(bench, monkeypatch, need):
    clock, seen = [0.0], []
    monkeypatch.setattr("trialtree.launcher.run.stopping_rules.monotonic", lambda: clock[0])

    def nobody_comes(notice):
        seen.append((notice.state, trialtree.list_runs(".")[0].state))
        clock[0] = 8 * 3600

    bench.answers, bench.at_stroke[2] = 1, lambda: vars(bench).update(need)
    result = trialtree.run(
        bench.task, out="run", settings={"stop_when.hours": 8}, notify=nobody_comes
    )
    assert seen == [("waiting", "waiting"), ("finished", "finished")]
    assert (result.stopped_by, bench.strokes) == ("hours", 2)


def test_the_command_gets_a_message_as_data(bench):
    text = "'; touch a; $(touch b) `touch c` \" \0 \n é"
    keep = "import os, sys; open('told', 'w').write(sys.stdin.read() + os.environ[sys.argv[1]])"
    bench.fail_at(4, DeviceError(text))
    with pytest.raises(DeviceError):
        trialtree.run(bench.task, out="run", notify=[sys.executable, "-c", keep, "TRIALTREE_STATE"])
    line, state = Path("told").read_text().splitlines()
    assert text in json.loads(line)["message"]
    assert state == "failed"
    assert {file.name for file in Path().iterdir()} == {"run", "sim.toml", "told"}


@pytest.mark.slow
def test_the_command_runs_after_the_report_and_is_in_no_file_of_the_run():
    command = "cp run/report.html copied.html"
    done = cli("run", "bottle-flip", "--trials", 1, "--out", "run", "--notify", command)
    assert done.returncode == 0
    assert Path("copied.html").stat().st_size
    assert not any(b"copied.html" in file.read_bytes() for file in Path("run").iterdir())
    Path("config.toml").write_text(f'notify = "{command}"')
    with pytest.raises(InputError, match="unknown key 'notify'"):
        trialtree.check("bottle-flip", config="config.toml")


def test_a_command_that_is_missing_is_refused_and_one_that_fails_harms_nothing(bench, caplog):
    with pytest.raises(InputError, match="'no-such-program' is no program"):
        trialtree.run(bench.task, notify="no-such-program now")
    assert not bench.log
    assert trialtree.run(bench.task, notify="false").trials == 4
    assert "notify failed" in caplog.text


@pytest.mark.slow
def test_a_simulated_disconnection_can_be_rehearsed():
    fault = {"kind": "disconnect", "during": "Grasp", "rate": 0.3}
    settings = {"rig.unattended": {"guarded": True, "resets_itself": True}}
    settings["rig.gripper.fault"] = fault
    whole = trialtree.run("bottle-flip", trials=8, settings=settings)
    assert whole.statuses.keys() == {"completed", "interrupted"}
    part = trialtree.run("bottle-flip", trials=4, settings=settings)
    trialtree.resume(part.run, trials=8)
    assert list(trialtree.rows(part.run)) == list(trialtree.rows(whole.run))
