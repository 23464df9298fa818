"""The manual's pages, and the commands that they show."""

import re

from tests.support.paths import ROOT, SAMPLES

PAGES = [ROOT / "README.md", SAMPLES / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_PROGRAM = r"(?:sokudiss|python3?|py|pipx?|sudo|\.venv\S*) "


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```$", text_of(page), re.S | re.M)
    return [text for kind, text in fenced if kind == language]


def commands(page):
    """Those in blocks that name no shell."""
    shown = "".join(blocks(page, "") + blocks(page, "console"))
    return re.findall(rf"^(?:\$ )?({_PROGRAM}.*)$", shown, re.M)


def inline_commands(page):
    """Those in the text and in tables, and options with a value. A shell's own row is left out."""
    text = re.sub(r"^```.*?^```$", "", text_of(page), flags=re.S | re.M)
    text = re.sub(r"^\| (bash|cmd|fish|PowerShell|Linux|macOS)\b.*", "", text, flags=re.M)
    spans = re.findall(r"`([^`]+)`", text.replace("\n", " "))
    # `a|b` in a synopsis is a choice, not a pipe.
    examples = (re.sub(r"(?<=\w)\\?\|(?=\w)", "", span) for span in spans)
    return [span for span in examples if re.match(rf"{_PROGRAM}|--?\w[\w-]* ", span)]
