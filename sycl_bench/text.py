"""Text from a file, made safe to show."""


def printable(text: str) -> str:
    """Spell out control characters, line breaks and direction marks, as in `\\x1b` and `\\n`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def printable_lines(text: str) -> str:
    """Like `printable`, but line breaks stay."""
    return "\n".join(printable(line) for line in text.split("\n"))
