"""Telling Touhou 12.3 from other traffic. It has no magic, so exact lengths and values decide."""

from collections.abc import Callable, Sequence

from sokudiss.dissection.evidence import Evidence, Verdict
from sokudiss.layout import Layout, Values, exact_fields
from sokudiss.protocols.soku import labels, torn
from sokudiss.protocols.soku.layers import autopunch_layout, game, joining, layout_of, rollback
from sokudiss.protocols.soku.layers.common import AF_INET
from sokudiss.protocols.soku.layers.tunnels import PROXYPUNCH_DATA
from sokudiss.transport.path import Payload

_MISFIT, _FITS, _LIKELY, _CERTAIN = -1, 0, 1, 3
_FEWEST_FITS, _MOST_SAMPLES = 3, 24
_MAX_FRAME_ID = 1 << 24  # three days of play
_DECK_SIZE = 20


def _is_input(fields: Values) -> bool:
    return bool(fields["inputs"]) and fields["frame_id"] < _MAX_FRAME_ID


def _is_game_input(fields: Values) -> bool:
    return _is_input(fields) and fields["scene_id"] in labels.SCENES


def _is_giuroll_input(fields: Values) -> bool:
    return _is_input(fields) and fields["sender"] in (1, 2)


def _is_request(fields: Values) -> bool:
    is_usual = fields["data_size"] == 40 and fields["request_type"] in labels.REQUESTS
    return is_usual or fields["game_id"] in labels.BUILDS


def _is_success(fields: Values) -> bool:
    has_names = fields["data_size"] == joining.NAMES_SIZE
    return has_names and fields["spectate_info"] in labels.SPECTATE_INFO


def _are_addresses(*names: str) -> Callable[[Values], bool]:
    return lambda fields: all(fields[name]["family"] == AF_INET for name in names)


_WEIGHTS: dict[type[Layout], tuple[int, Callable[[Values], bool]]] = {
    joining.Hello: (_CERTAIN, _are_addresses("peer_address", "target_address")),
    joining.Punch: (_LIKELY, _are_addresses("address")),
    joining.Redirect: (_LIKELY, _are_addresses("target_address")),
    joining.InitRequest: (_CERTAIN, _is_request),
    joining.InitSuccess: (_CERTAIN, _is_success),
    game.GameInput: (_LIKELY, _is_game_input),
    game.SelectInput: (_LIKELY, _is_game_input),
    game.GameLoaded: (_LIKELY, lambda fields: fields["scene_id"] in labels.SCENES),
    game.GameMatch: (_CERTAIN, lambda fields: fields["host_data"]["deck_size"] == _DECK_SIZE),
    game.ClientMatch: (_CERTAIN, lambda fields: fields["client_data"]["deck_size"] == _DECK_SIZE),
    game.GameReplayRequest: (_LIKELY, lambda fields: -1 <= fields["frame_id"] < _MAX_FRAME_ID),
    rollback.GiurollInput: (_LIKELY, _is_giuroll_input),
    rollback.OldGiurollInput: (_LIKELY, _is_giuroll_input),
}
# These take any bytes, so that fitting them shows nothing.
_ANY_BYTES = (game.UnknownGame, rollback.GiurollProbe)


def _weight(sample: Payload, samples: Sequence[Payload]) -> int:
    path, data = sample.path, sample.data.removeprefix(PROXYPUNCH_DATA)
    if autopunch_layout(path, sample.data):
        names_itself = sample.data.startswith(path.source.port.to_bytes(2))
        return _CERTAIN if names_itself else _FITS
    layout = layout_of(data)
    is_torn = torn.has_replay_size(data)
    if (is_torn or layout is game.GameReplay) and torn.replay_fields(data):
        return _CERTAIN
    if layout is None or layout in _ANY_BYTES:
        return _MISFIT
    fields = exact_fields(layout, data)
    if fields is None:
        return _FITS if is_torn or sample.missing else _MISFIT
    if layout is rollback.SokurollTimeAck and fields["sequence_id"] < _MAX_FRAME_ID:
        asked = (s.data for s in samples if s.path is path.reverse)
        return _LIKELY if b"\x10" + data[1:] in asked else _FITS
    weight, is_plausible = _WEIGHTS.get(layout, (_FITS, bool))
    return weight if is_plausible(fields) else _FITS


def detect(evidence: Evidence) -> Verdict:
    samples = evidence.datagrams
    weights = [_weight(sample, samples) for sample in samples]
    misfits = weights.count(_MISFIT)
    if 2 * misfits > len(weights):
        return Verdict.NO
    needed = _FITS if evidence.related else _LIKELY if evidence.on_usual_port else _CERTAIN
    # On the game's own port, a few exact fits of any kind are enough.
    is_steady = evidence.on_usual_port and not misfits and len(weights) >= _FEWEST_FITS
    if (sum(weights) >= needed or is_steady) and weights[-1] != _MISFIT:
        return Verdict.YES
    return Verdict.MAYBE if len(weights) < _MOST_SAMPLES else Verdict.NO
