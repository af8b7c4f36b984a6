"""BehaviorTree.CPP's leaves that run a script. They reach nothing but the blackboard."""

from collections.abc import Mapping

from trialtree.core.keys import bare, key_of
from trialtree.core.script import evaluation, syntax
from trialtree.core.script.syntax import Expression, parse
from trialtree.skills.skill import Failure, Skill, port
from trialtree.skills.wiring import Keys


class Script(Skill):
    """Run a script, such as `reach := hypot(x, y)`, and succeed."""

    INPUT_PORTS = {"code": port(str, "statements, separated by semicolons")}

    @classmethod
    def parse(cls, attributes: Mapping[str, str]) -> syntax.Script:
        """Return the script that a node's attributes give. Raises ScriptError if it is wrong."""
        return parse(attributes["code"])

    def load(self, keys: Keys, attributes: Mapping[str, str]) -> None:
        """Take the place of `wire`: a script names its keys itself."""
        self.wire(keys, {})
        self._script, self._code = self.parse(attributes), attributes.get("code", "")
        written = (assignment.value for assignment in self._script.assignments)
        for key in (*self._script.reads, *written):
            self.shown_keys[bare(key)] = keys.absolute(key)

    def run(self) -> None:
        evaluation.run(self._script, self._keys)


class ScriptCondition(Script):
    """Succeed if a script's value is true, and otherwise fail."""

    INPUT_PORTS = {"code": port(str, "an expression, such as miss < 0.02")}

    def run(self) -> None:
        if not evaluation.holds(self._script, self._keys):
            raise Failure(f"{syntax.as_written(self._code)} is false")


class SetBlackboard(Script):
    """Write a text to a key, or copy one key to another."""

    INPUT_PORTS = {
        "value": port(str, "a text, or a key in braces"),
        "output_key": port(str, "the name of the key to write"),
    }

    @classmethod
    def parse(cls, attributes: Mapping[str, str]) -> syntax.Script:
        target, value = key_of(attributes["output_key"]), attributes["value"]
        if target is None:
            raise syntax.ScriptError(f"{attributes['output_key']!r} is not the name of a key")
        key = key_of(value)
        source = Expression("key", value=key) if key else Expression("literal", value=value)
        return syntax.Script((Expression(":=", (source,), target),))
