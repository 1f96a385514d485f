"""Spares steps the results that a run does not need."""

from lite.compiler.flow import Flow


def drop_unread_probabilities(flow: Flow) -> None:
    """A model may offer its attention's weights, which cost as much as all the rest of it."""
    for step in flow.steps():
        view = step.views.get("probabilities")
        if view and flow.is_inner(view.buffer) and not flow.readers[view.buffer]:
            flow.rewire(step, {name: x for name, x in step.views.items() if x is not view})
