"""A client's way in, and why it failed."""

from collections.abc import Callable

from sokudiss.dissection.message import Message
from sokudiss.layout import Values
from sokudiss.limits import SECOND
from sokudiss.protocols.retroarch import findings
from sokudiss.protocols.retroarch.layers import commands, opening
from sokudiss.protocols.retroarch.players import Player
from sokudiss.sessions.findings import FindingType
from sokudiss.sessions.moment import Mark, Moment, mark
from sokudiss.text import quoted

HOST, CLIENT = True, False
_PATIENCE = 5 * SECOND
# What its sender must have sent before each step.
_AFTER = {"NICK": "HEADER", "PASSWORD": "NICK", "INFO": "NICK", "SYNC": "INFO", "PLAY": "INFO"}
STEPS = {"HEADER", *_AFTER}


def core_of(info: Values) -> str:
    return f"{info['core_name']} {info['core_version'].strip()}"


class Handshake:
    def __init__(self, host: Player, client: Player, report: Callable[..., object]) -> None:
        self.protocol: int | None = None
        self.needs_password = False
        self.is_whole = True
        """No hole could hide a step."""
        self._host, self._client = host, client
        self._report = report
        self._steps: dict[tuple[bool, str], Mark] = {}
        self._is_old = {HOST: False, CLIENT: False}
        self._is_v4: dict[bool, bool] = {}
        self._is_over = False

    def step(self, message: Message, side: bool) -> None:
        name, fields = message.name, message.fields
        sender = self._host if side is HOST else self._client
        is_early = name in _AFTER and (side, _AFTER[name]) not in self._steps
        if is_early and self.is_whole and (side, "HEADER") in self._steps:
            text = f"{sender} sent {name} before {_AFTER[name]}"
            self._report(findings.OUT_OF_ORDER, text, message)
        self._steps[side, name] = mark(message)
        if name == "HEADER":
            self._header(message, side, sender)
        elif name == "NICK" and "nickname" in fields:
            sender.nickname = fields["nickname"]
        elif name == "INFO" and "core_version" in fields and "content_crc" in fields:
            sender.info = fields
            if side is HOST:
                self._is_old[HOST] = message.layout is commands.InfoCrcLast
            elif self._host.info and (HOST, "INFO") in self._steps:
                self._compare(self._steps[HOST, "INFO"], message)
        elif name == "SYNC":
            self._is_over = True

    def closed(self, by: bool, at: Moment, sees_both: bool) -> None:
        steps, client = self._steps, self._client
        if self._is_over or not self.is_whole or not sees_both or (CLIENT, "HEADER") not in steps:
            return
        if (HOST, "HEADER") not in steps and self._is_v4.get(CLIENT):
            text = f"{client} speaks protocol 4, which the host hung up on"
            evidence = steps[CLIENT, "HEADER"], at
            self._fail(findings.INCOMPATIBLE_VERSION, "other release", text, *evidence)
        elif (HOST, "HEADER") not in steps:
            self._unanswered(at)
        elif (by, "NICK") not in steps and not self.needs_password:
            who = "the host" if by is HOST else client
            text = f"{who} hung up straight after the headers, as for an unsuitable release"
            evidence = steps[HOST, "HEADER"], at
            self._fail(findings.INCOMPATIBLE_VERSION, "other release", text, *evidence)
        elif by is HOST and (CLIENT, "PASSWORD") in steps and (HOST, "INFO") not in steps:
            text = f"{client} gave a wrong password, and the host hung up"
            evidence = steps[CLIENT, "PASSWORD"], at
            self._fail(findings.WRONG_PASSWORD, "wrong password", text, *evidence)
        elif by is CLIENT and (HOST, "INFO") in steps and (CLIENT, "INFO") not in steps:
            self._left_on_info(steps[HOST, "INFO"], at)

    def check_answered(self, now: int, sees_both: bool) -> None:
        """For a connection that is still open."""
        sent = self._steps.get((CLIENT, "HEADER"))
        is_overdue = sent and now - sent.time >= _PATIENCE and (HOST, "HEADER") not in self._steps
        if is_overdue and self.is_whole and sees_both and len(self._steps) == 1:
            self._unanswered()

    def _unanswered(self, *evidence: Moment) -> None:
        text = (
            f"{self._client} got no netplay header back: another program has the port, the host "
            "is frozen, or a relay does not know the session"
        )
        sent = self._steps[CLIENT, "HEADER"]
        self._fail(findings.HEADER_UNANSWERED, "no answer", text, sent, *evidence)

    def _header(self, message: Message, side: bool, sender: Player) -> None:
        layout, fields, client = message.layout, message.fields, self._client
        if layout is opening.ProbeHeader:
            self._is_over, client.outcome = True, "only probed the port"
        elif message.is_damaged:
            self.is_whole = False
        elif layout is opening.RefusalHeader and fields["magic"] == "FULL":
            text = f"{client} was turned away: the host has no free connection"
            self._fail(findings.HOST_FULL, "host full", text, message)
        elif layout is opening.RefusalHeader:
            self._fail(findings.BANNED, "banned", f"{client} is banned by the host", message)
        elif layout is opening.HostHeader and not fields["platform"]:
            text = f"{client} reached a relay without naming a session"
            self._fail(findings.HEADER_UNANSWERED, "no relay session", text, message)
        else:
            sender.build, sender.platform = fields["build_hash"], fields["platform"]
            self._is_v4[side] = layout is opening.HeaderV4
            if side is HOST:
                self.protocol = fields.get("protocol_version", 4)
                self.needs_password = bool(fields["salt"])
            else:
                self._is_old[CLIENT] = not fields.get("highest_protocol")
            if self.protocol == 0 or len(set(self._is_v4.values())) > 1:
                text = f"{client} and the host have no netplay protocol in common"
                self._fail(findings.INCOMPATIBLE_VERSION, "other release", text, message)

    def _left_on_info(self, *evidence: Moment) -> None:
        client, info = self._client, self._host.info
        if info and self._is_old[HOST] != self._is_old[CLIENT]:
            age = "older" if self._is_old[CLIENT] else "newer"
            text = (
                f"{client} hung up on the host's core details. Its RetroArch is much {age} and "
                "probably misread them, though the core may differ too"
            )
            self._fail(findings.INFO_ORDER, "other release", text, *evidence)
        else:
            core = f" ({core_of(info)})" if info else ""
            text = f"{client} hung up on learning the host's core{core}, so it runs another"
            if evidence[-1].time - evidence[0].time > _PATIENCE:
                text = (
                    f"{client} never answered the host's core details{core}: it may run another "
                    "core, or have frozen while loading"
                )
            self._fail(findings.CORE_MISMATCH, "other core", text, *evidence)

    def _compare(self, *evidence: Moment) -> None:
        client, hosts, own = self._client, self._host.info, self._client.info
        cores = f"{client} runs {quoted(core_of(own))}, the host {quoted(core_of(hosts))}"
        if hosts["core_name"].lower() != own["core_name"].lower():
            self._fail(findings.CORE_MISMATCH, "other core", cores, *evidence)
            return
        if hosts["core_version"] != own["core_version"]:
            self._report(findings.CORE_VERSION_MISMATCH, cores, *evidence)
        crcs = own["content_crc"], hosts["content_crc"]
        # Zero stands for a CRC that was not worked out.
        if all(crcs) and crcs[0] != crcs[1]:
            text = f"{client} has other content than the host: CRC {crcs[0]:08x}, not {crcs[1]:08x}"
            self._report(findings.CONTENT_MISMATCH, text, *evidence)

    def _fail(self, kind: FindingType, outcome: str, text: str, *evidence: Moment) -> None:
        if not self._is_over:
            self._is_over, self._client.outcome = True, f"did not get in: {outcome}"
            self._report(kind, text, *evidence)
