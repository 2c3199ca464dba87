"""One reader a file format. Each has `channels(path, encoding) -> list[Channel]`."""
