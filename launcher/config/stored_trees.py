"""Bringing the tree of an earlier release's run up to today's skills."""

from lxml.etree import Element

from trialtree.trees.engine.node import Node
from trialtree.trees.engine.reader import read_tree

FORMAT_1_SUBTREES = {
    "FindRoute FindRoute CheckReach EmptyGripper Approach Grip Approach OpenGripper": "Carry",
    "FindRoute CheckReach EmptyGripper Approach Grip Follow OpenGripper": "Pull",
    "FindRoute CheckReach EmptyGripper CloseGripper Approach Follow": "Push",
}
"""The subtrees of manipulation.xml, by the steps that they had."""


def upgraded_tree(node: Node) -> Node:
    """Return a stored tree, with today's steps in each subtree of `FORMAT_1_SUBTREES`.

    It keeps its number of nodes, since a run's recordings know them by their order.
    """
    if (name := FORMAT_1_SUBTREES.get(" ".join(step.tag for step in node.children))) is None:
        return node.model_copy(update={"children": list(map(upgraded_tree, node.children))})
    first, second = (step.attributes for step in node.children[:2])
    ports = {"way": first["to"]}
    if name == "Carry":
        ports = {"item": first["to"], "to": second["to"], "to_view": second["view"]}
    call = Element("SubTree", {"ID": name, "view": first["view"], **ports})
    [sequence] = read_tree(call).children
    steps = [*sequence.children]
    steps += [read_tree(Element("AlwaysSuccess"))] * (len(node.children) - len(steps))
    children = [
        step.model_copy(update={"path": f"{node.path}/{index}.{step.label}", "roles": node.roles})
        for index, step in enumerate(steps, 1)
    ]
    return node.model_copy(update={"children": children})
