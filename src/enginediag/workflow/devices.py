"""Which fits get a GPU. It is settled before any job runs, because a fit's name holds its device."""

from dataclasses import replace

from enginediag.evaluate.project import Project
from enginediag.evaluate.trials import Member
from enginediag.models.catalog import CLASSIFIERS
from enginediag.models.devices import KerasTrainable, device_here


def has_gpu(project: Project, elsewhere: bool) -> bool:
    """Jobs run `elsewhere` on a cluster or in an environment of their own. A trial here then tells nothing.

    So the setting alone decides, `auto` asks for no card, and every node plans as the submitting machine did.
    """
    device = project.config.device
    if elsewhere:
        return device == "gpu"
    members = (own for trial in project.trials for m in trial.members for own in (m, m.base) if own)
    return (device == "gpu" or any(map(_is_network, members))) and device_here(device) == "gpu"


def placed(member: Member, with_gpu: bool) -> Member:
    """The member with its `device` settled as cpu or gpu, so that its job decides nothing itself."""
    device = "gpu" if with_gpu and _is_network(member) else "cpu"
    return replace(member, config=replace(member.config, device=device))  # type: ignore[arg-type]


def _is_network(member: Member) -> bool:
    return issubclass(CLASSIFIERS[member.classifier].code, KerasTrainable)
