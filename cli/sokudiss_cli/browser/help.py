"""The help screen, which the ? key opens."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen
from textual.widgets import Static

_KEYS = """\
[b]↑ ↓  j k[/]      move               [b]PgUp PgDn[/]  page
[b]Home End  g G[/] first, last        [b]Tab[/]        next pane
[b]← →  h l[/]      fold or scroll     [b]Enter[/]      fold, or jump

[b]f[/]    edit the filter; Tab completes a field, Enter applies
[b]=[/]    filter on the field under the cursor
[b]s[/]    follow this message's session
[b]x[/]    clear the filter
[b]/[/]    search summaries and bytes (text, or hex as 0d:03)
[b]n N[/]  next and previous match
[b]:[/]    go to a frame number
[b]![/]    show or hide the verdicts and findings
[b]b[/]    next tab of bytes
[b]t[/]    theme: the terminal's colours, dark or light
[b]q[/]    quit

The mouse picks rows and tabs, and its wheel scrolls."""


class Help(ModalScreen[None]):
    BINDINGS = [Binding("escape,question_mark,q,enter", "dismiss", show=False)]

    def compose(self) -> ComposeResult:
        keys = Static(_KEYS, id="help")
        keys.border_title = "Keys (Esc closes)"
        yield keys

    def on_click(self) -> None:
        self.dismiss()
