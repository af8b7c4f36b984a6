"""What the summary says of lost trials."""

from pathlib import Path

import trialtree
from trialtree.launcher.run.summary import summary_lines

TREE = """<root BTCPP_format="4"><BehaviorTree ID="Far"><Sequence>
<Propose/><MoveTo at="{far};0;0.1"/><ReadArm x="{x}"/><Score/><Update/>
</Sequence></BehaviorTree></root>"""


def test_the_commonest_cause_of_lost_trials_is_given_whatever_its_numbers():
    (task := Path("far")).mkdir()
    (task / "task.toml").write_text('learner = "random"\nparameters.far = [5, 9]\nobjective.x = 0')
    (task / "tree.xml").write_text(TREE)
    (task / "sim.toml").write_text(
        'world.name = "bare"\narm = { driver = "sim-kinematic-arm", model = "so101" }'
    )
    result = trialtree.run(task, trials=3)
    messages = [row["message"] for row in trialtree.rows(result.run)]
    assert len(set(messages)) == 3
    assert f"  Lost trials    3 like this: {messages[-1]}" in summary_lines(result)
