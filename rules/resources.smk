# Memory and time, as functions of the signal's size.


@cache
def signal_mb(over):
    """`over` is max or sum, of one sensor's recordings. Before the survey, 16-bit samples are assumed."""
    if not Path(SURVEY).exists():
        return over(4 * file_mb(entry.path) for entry in project.labelled)
    return max(over(8e-6 * outline.n_samples for outline in own) for own in survey().outlines.values())


def per_recording(base, per_mb):
    """A resource that grows with the longest signal, and with each retry."""
    return lambda wildcards, attempt: round(attempt * (base + per_mb * signal_mb(max)))


def per_project(base, per_mb):
    """A resource that grows with all signals of a sensor together, and with each retry."""
    return lambda wildcards, attempt: round(attempt * (base + per_mb * signal_mb(sum)))


def per_file(base, per_mb):
    """A resource that grows with the largest raw file, and with each retry."""
    return lambda wildcards, input, attempt: round(
        attempt * (base + per_mb * max([0, *(file_mb(Path.cwd() / file) for file in input.raw)]))
    )
