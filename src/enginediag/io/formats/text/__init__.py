"""Delimited text: one table of numbers under any preamble."""

from enginediag.io.formats.text.reader import channels, channels_of_stream, channels_of_text

__all__ = ["channels", "channels_of_stream", "channels_of_text"]
