"""What a whole capture came to."""

from collections import Counter
from typing import Any, NamedTuple

from sokudiss.pipeline.capture_stats import CaptureStats
from sokudiss.sessions.findings import Finding
from sokudiss.sessions.session import Session
from sokudiss.text import epoch


class Report(NamedTuple):
    sessions: list[Session]
    findings: list[Finding]
    census: CaptureStats
    skipped: Counter[str]
    """Frames that held neither UDP nor TCP, by what they were."""
    recorded_twice: int
    incomplete_datagrams: int
    tls_problems: Counter[str]
    warnings: list[str]

    def as_dict(self) -> dict[str, Any]:
        """What `sokudiss report --json` prints."""
        census = self.census
        return {
            "frames": census.frames,
            "first_time": epoch(census.first_time),
            "last_time": epoch(census.last_time),
            "sessions": [_session(session) for session in self.sessions],
            "findings": [_finding(finding) for finding in self.findings],
            "capture": {
                "game_packets": census.game_packets,
                "other_packets": census.other_packets.total(),
                "skipped_frames": dict(self.skipped),
                "recorded_twice": self.recorded_twice,
                "incomplete_datagrams": self.incomplete_datagrams,
                "busiest_other_flows": [flow._asdict() for flow in census.busiest],
                "tls_problems": dict(self.tls_problems),
                "warnings": self.warnings,
            },
        }


def _session(session: Session) -> dict[str, Any]:
    return {
        "protocol": session.protocol.name,
        "number": session.number,
        "first_time": epoch(session.start),
        "last_time": epoch(session.end),
        "flows": sorted(session.paths),
        **session.facts(),
        "links": [link.facts() for link in session.links],
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "severity": finding.severity,
        "text": finding.text,
        "frames": finding.frames,
        "count": finding.count,
        "time": epoch(finding.time),
        "session": finding.session,
        "advice": finding.advice,
    }
