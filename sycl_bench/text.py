"""Text for people to read: a file's, made safe to show, and nouns after a number."""


def printable(text: str) -> str:
    """Spell out control characters, line breaks and direction marks, as in `\\x1b` and `\\n`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def clipped(text: str, most: int) -> str:
    """Printable, and cut after `most` characters."""
    text = printable(text[: most + 1])
    return text if len(text) <= most else f"{text[:most]}..."


def printable_lines(text: str) -> str:
    """Like `printable`, but line breaks stay."""
    return "\n".join(printable(line) for line in text.split("\n"))


def plural(noun: str, number: float) -> str:
    if abs(number) == 1:
        return noun
    if noun.endswith("py"):
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith(("ch", "ss")) else "s")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {plural(noun, number)}"


def duration(seconds: float) -> str:
    """For a forecast, and so only roughly."""
    return f"{max(seconds, 1):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
