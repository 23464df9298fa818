"""The findings. Choosing one jumps to its first frame, and choosing it again to the next."""

from rich.text import Text
from textual.message import Message

from sokudiss.sessions.findings import Finding
from sokudiss_cli.browser.rows import Rows
from sokudiss_cli.views.overview import finding_text

_MOST_ROWS = 5


class FindingsPane(Rows):
    class Chosen(Message):
        def __init__(self, finding: Finding, frame: int) -> None:
            super().__init__()
            self.finding = finding
            self.frame = frame

    def __init__(self) -> None:
        super().__init__("findings")
        self._findings: list[Finding] = []
        self._visits = (0, 0)

    def show(self, findings: list[Finding]) -> None:
        self._findings = list(dict.fromkeys(findings))
        self.border_title = f"Findings ({len(self._findings)}): Enter jumps to the evidence"
        self.styles.height = 1 + min(max(len(self._findings), 1), _MOST_ROWS)
        self.resize_to(len(self._findings))

    def row_text(self, row: int) -> Text:
        return finding_text(self._findings[row])

    def action_choose(self) -> None:
        if self._findings:
            finding = self._findings[self.cursor]
            visits = self._visits[1] if self._visits[0] == self.cursor else 0
            self._visits = (self.cursor, visits + 1)
            self.post_message(self.Chosen(finding, finding.frames[visits % len(finding.frames)]))
