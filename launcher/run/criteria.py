"""Gathering what a run's trials are judged by, for its run.json."""

from trialtree.core.script.syntax import parse
from trialtree.launcher.config.setup import Setup
from trialtree.launcher.config.step_nodes import step_name
from trialtree.launcher.storage.criteria import Criteria
from trialtree.learners.team import members_of
from trialtree.trees.declared.declaration import DeclaredSettings
from trialtree.trees.declared.problems import objective_of


def criteria_of(setup: Setup) -> dict[str, Criteria]:
    """Return them by the name of a learner or a learned step. The whole trial's is ""."""
    found = {"": Criteria()}
    for name, learner in members_of(setup.learner).items():
        found[name] = Criteria.of(learner.problem.objective, learner.problem.constraints)
    if isinstance(settings := setup.settings, DeclaredSettings):
        constants = {name: getattr(settings, name) for name in settings.key_names()}
        for name, declared in settings.declarations.items():
            reads = parse(declared.success).reads if declared.success else ()
            own = {
                "costs": Criteria.of(objective_of(declared, constants), {}).costs,
                "success": declared.success,
                "constants": {key: constants[key] for key in reads if key in constants},
            }
            found[name] = Criteria.model_validate(dict(found.get(name, Criteria())) | own)
    if world := setup.built.world:
        found[""] = Criteria.model_validate(dict(found[""]) | {"referee": world.success_ranges()})
    for step in setup.steps:
        for name, criteria in step.spec.criteria_at(step.spec.trials).items():
            found[".".join(filter(None, (step_name(step.node), name)))] = criteria
    return found
