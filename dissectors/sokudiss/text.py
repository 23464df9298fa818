"""Formatting that sessions and views share: safe text, plurals, durations and templates."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from string import Formatter
from typing import Any

from sokudiss.limits import MILLISECOND, SECOND


def printable(text: str) -> str:
    """Spell out control and format characters, so that wire text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\u3000" else ascii(c)[1:-1] for c in text)


def spreadsheet_safe(text: str) -> str:
    """Printable text, after an apostrophe if a spreadsheet would run it as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def quoted(text: str) -> str:
    return f'"{text}"'


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def listed(items: Iterable[object], last_word: str = "and", most: int = 4) -> str:
    """The distinct items as "a, b and c". A longer list ends with how many more there are."""
    names = list(dict.fromkeys(map(str, items)))
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    return f" {last_word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


class Listed:
    """Items that are named as by `listed`, but only when they are shown."""

    def __init__(self, items: Iterable[object], last_word: str = "and", most: int = 4) -> None:
        self.items, self.last_word, self.most = list(items), last_word, most

    def __str__(self) -> str:
        return listed(self.items, self.last_word, self.most)


def duration(nanoseconds: float) -> str:
    if nanoseconds < 10 * MILLISECOND:
        return f"{nanoseconds / MILLISECOND:.1f} ms"
    if nanoseconds < 999.5 * MILLISECOND:
        return f"{nanoseconds / MILLISECOND:.0f} ms"
    if nanoseconds < 60 * SECOND:
        return f"{nanoseconds / SECOND:.1f} s"
    minutes, seconds = divmod(round(nanoseconds / SECOND), 60)
    if minutes < 60:
        return f"{minutes} min {seconds} s"
    return f"{minutes // 60} h {minutes % 60} min"


def epoch(nanoseconds: int | None) -> str | None:
    """Seconds with nine decimals. It is text because a float would lose the last digits."""
    if nanoseconds is None:
        return None
    seconds, fraction = divmod(abs(nanoseconds), SECOND)
    return f"{'-' if nanoseconds < 0 else ''}{seconds}.{fraction:09d}"


def date_and_time(seconds: int, zone: tzinfo | None = UTC) -> str:
    """The date and time as text. A zone of None is the local one."""
    try:
        return datetime.fromtimestamp(seconds, zone).strftime("%Y-%m-%d %H:%M:%S")
    except (OverflowError, OSError, ValueError):
        return "(no date) (no time)".rjust(19)


def capitalised(words: str) -> str:
    """The words as a sentence begins. A name or an address at the start stays as it is."""
    return words[:1].upper() + words[1:] if words.split(" ", 1)[0].isalpha() else words


class Phrase(str):
    """English text that remembers what it was made from, so that it can be translated."""

    template: str = ""
    """Empty if the text itself is what a catalogue lists."""
    peers: Sequence[object] = ()
    figures: Mapping[str, object] = {}


class Language(Formatter):
    """English, which fills templates as they are. `sokudiss.languages` has the others."""

    code = "en"

    def say(self, text: object) -> str:
        """A phrase, a peer or a sentence, in this language."""
        return str(text)

    def paragraph(self, sentences: Iterable[object]) -> str:
        return " ".join(map(self.say, sentences))

    def format_field(self, value: Any, format_spec: str) -> str:
        style, _, noun = format_spec.partition(" ")
        if style == "plural":
            return plural(value, noun)
        if style == "times":
            return {1: "once", 2: "twice"}.get(value) or plural(value, "time")
        if style in ("duration", "quoted"):
            return duration(value) if style == "duration" else quoted(value)
        return format(value, format_spec)


ENGLISH = Language()


def sentence(template: str, *peers: object, **figures: object) -> Phrase:
    """Like str.format, with four more styles.

    They are {wait:duration}, {reason:quoted}, {count:times} and {count:plural packet}.
    """
    # Many have no style, and str.format is several times as fast.
    fill = ENGLISH.format if ":" in template else str.format
    phrase = Phrase(fill(template, *peers, **figures))
    phrase.template, phrase.peers, phrase.figures = template, peers, figures
    return phrase


def translatable(text: str) -> Phrase:
    """The text, marked as ours to translate. Any other figure is shown as it is."""
    return text if isinstance(text, Phrase) else Phrase(text)
