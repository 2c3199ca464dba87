"""`enginediag inspect`."""

from pathlib import Path

from enginediag.cli.options import Channel, Encoding, SampleRate, Scale
from enginediag.errors import exit_on_bad_input


def inspect(
    file: Path,
    channel: Channel = None,
    sample_rate: SampleRate = None,
    scale: Scale = None,
    encoding: Encoding = None,
) -> None:
    """Show a file's channels, rate, unit, length and quality."""
    from enginediag.io.inspect import describe

    with exit_on_bad_input():
        print(describe(file, channel, sample_rate, scale=scale, encoding=encoding))
