import pytest

from sokudiss.protocols.rtype.layers import connected, connectionless
from tests.protocols.rtype import wire
from tests.protocols.rtype.wire import CLIENT, SERVER, decoded, note_ids, recording_of
from tests.support.reading import exports_of, messages_of, report_of
from tools.games.rtype.text import TextMatch
from tools.synthetic import Recording

STATUS = "statusResponse;hostname;MyServer;maxplayers;4;12500;45;PlayerOne;8200;38;PlayerTwo"
INFO = "infoResponse;hostname;MyServer;mapname;level1;gametype;coop;maxplayers;4;protocol;1"
PLAYERS = [
    {"score": 12500, "ping": 45, "player_name": "PlayerOne"},
    {"score": 8200, "ping": 38, "player_name": "PlayerTwo"},
]


@pytest.mark.parametrize(
    ("line", "name", "fields"),
    [
        ("getinfo", "GETINFO", {"command": "getinfo"}),
        ("getstatus", "GETSTATUS", {}),
        ("getchallenge", "GETCHALLENGE", {}),
        (
            "connect;1;2847561;PlayerOne",
            "CONNECT",
            {"protocol_version": 1, "challenge": 2847561, "player_name": "PlayerOne"},
        ),
        (INFO, "INFO_RESPONSE", {"hostname": "MyServer", "maxplayers": 4, "protocol": 1}),
        ("infoResponse;hostname;1234", "INFO_RESPONSE", {"hostname": "1234"}),
        (STATUS, "STATUS_RESPONSE", {"hostname": "MyServer", "players": PLAYERS}),
        ("challengeResponse;4294967295", "CHALLENGE_RESPONSE", {"challenge": 4294967295}),
        ("connectResponse;0;19283746", "CONNECT_RESPONSE", {"client_id": 0, "server_id": 19283746}),
        ("disconnect;Server full", "DISCONNECT", {"reason": "Server full"}),
        ("rcon;a;b", "UNKNOWN_COMMAND", {"command": "rcon", "arguments": ["a", "b"]}),
    ],
)
@pytest.mark.parametrize("end", [None, -1], ids=["nul", "no nul"])
def test_connectionless_commands(line, name, fields, end):
    message = decoded(CLIENT, wire.text(line)[:end])
    assert (message.name, message.notes) == (name, ())
    assert fields.items() <= message.fields.items()


def test_a_damaged_command_keeps_what_was_read():
    message = decoded(CLIENT, wire.text("connect;1;abc;Bob"))
    assert (note_ids(message), message.fields["protocol_version"]) == (["malformed"], 1)


def test_scapy_builds_the_wire_bytes():
    packet = connectionless.Connect(challenge=2847561, player_name="PlayerOne")
    assert bytes(packet) == b"ggggconnect;1;2847561;PlayerOne\0"
    assert bytes(connected.SrvSnapshot()).hex() == "0100000000000000" + "030000000000" + "0000"


POSITION = {"component_string_id": "p", "component_size": 2, "component_data": b"\0\1"}


@pytest.mark.parametrize(
    ("sender", "body", "name", "operation"),
    [
        (
            SERVER,
            "01 e8030000 02  01 01 6c3100  02 05000000 7000 02000000 0001  00",
            "SRV_GAMESTATE",
            {
                "server_time": 1000,
                "client_number": 2,
                "items": [
                    {"opcode": 1, "config_index": 1, "config_value": "l1"},
                    {"opcode": 2, "entity_number": 5, "components": [POSITION]},
                ],
            },
        ),
        (
            SERVER,
            "03 e8030000 00  01 04000000  02 05000000 7000 02000000 0001  03 08 616c00  00",
            "SRV_SNAPSHOT",
            {
                "server_time": 1000,
                "delta_frame": 0,
                "items": [
                    {"opcode": 1, "entity_number": 4},
                    {"opcode": 2, "entity_number": 5, "components": [POSITION]},
                    {"opcode": 3, "config_index": 8, "config_value": "al"},
                ],
            },
        ),
        (
            SERVER,
            "02 07000000" + b"chat;1;a;b\0".hex(),
            "SRV_COMMAND",
            {"command_sequence": 7, "command": "chat", "player_id": 1, "message_text": "a;b"},
        ),
        (SERVER, "02 07000000" + b"print;hi\0".hex(), "SRV_COMMAND", {"message_text": "hi"}),
        (SERVER, "04 07" + b"Timeout".hex(), "SRV_DISCONNECT", {"reason": "Timeout"}),
        (CLIENT, "01 05000000" + b"chat;1;2\0".hex(), "CLI_COMMAND", {"message_text": "1;2"}),
        (CLIENT, "01 05000000" + b"disconnect\0".hex(), "CLI_COMMAND", {"command": "disconnect"}),
        (CLIENT, "01 05000000" + b"vote;x\0".hex(), "CLI_COMMAND", {"arguments": ["x"]}),
        (CLIENT, "03 2a000000", "CLI_ACKNOWLEDGE", {"snapshot_sequence": 42}),
        (
            CLIENT,
            "02 02  10 92 05  11 00",
            "CLI_MOVE",
            {
                "inputs": [
                    {"server_time_delta": 16, "input_mask": 0x92, "input_bits": 5, "pressed": 0x82},
                    {"server_time_delta": 17, "input_mask": 0, "pressed": 0},
                ]
            },
        ),
    ],
)
def test_operations(sender, body, name, operation):
    build = wire.server_packet if sender == SERVER else wire.client_packet
    message = decoded(sender, build(3, bytes.fromhex(body)))
    assert (message.name, message.notes, message.fields["sequence_number"]) == (name, (), 3)
    (read,) = message.fields["operations"]
    assert operation.items() <= read.items()


def test_headers_and_packets_with_no_operation():
    server = decoded(SERVER, bytes.fromhex("01000000 02000000 00"))
    assert (server.name, server.fields["reliable_acknowledge"]) == ("SRV_END", 2)
    client = decoded(CLIENT, bytes.fromhex("01000000 02000000 03000000 04000000 00"))
    assert (client.name, list(client.fields.values())) == ("CLI_END", [1, 2, 3, 4, []])


@pytest.mark.parametrize("between", [b"", b"\0"])
def test_every_operation_is_kept_whether_or_not_each_has_an_end(between):
    body = between.join([wire.acknowledge(1), wire.move(), wire.client_command(1, "chat;x"), b""])
    message = decoded(CLIENT, wire.client_packet(1, body))
    assert (message.name, message.notes) == ("CLI_ACKNOWLEDGE", ())
    assert [operation["opcode"] for operation in message.fields["operations"]] == [3, 2, 1]


@pytest.mark.parametrize(
    ("body", "pressed"), [("02 03 100000 110000 120301", [0, 0, 1]), ("02 02 1003 1105", [3, 5])]
)
def test_the_other_readings_of_input_bits(body, pressed):
    message = decoded(CLIENT, wire.client_packet(1, bytes.fromhex(body)))
    assert (message.name, note_ids(message)) == ("CLI_MOVE", ["input_reading"])
    assert [sample["pressed"] for sample in message.fields["operations"][0]["inputs"]] == pressed


@pytest.mark.parametrize("body", [wire.snapshot(5), wire.snapshot(5) + b"\x09\0", b"\x09\0"])
def test_a_packet_must_end_on_the_end_opcode(body):
    message = decoded(SERVER, wire.server_packet(4, body)[:-1])
    assert (note_ids(message), message.fields["sequence_number"]) == (["malformed"], 4)


def test_the_handshake_outranks_the_ports():
    flipped = [(CLIENT if sender == SERVER else SERVER, data) for sender, data in wire.TEXT_JOIN]
    last = messages_of(recording_of(*flipped, (CLIENT, wire.server_packet(1, b""))))[-1]
    assert (last.name, last.notes) == ("SRV_END", ())


def server_sends(*operations, first=1):
    packets = [(SERVER, wire.server_packet(n % 2**32, o)) for n, o in enumerate(operations, first)]
    return recording_of(*wire.TEXT_JOIN, *packets)


def test_a_delta_builds_on_its_base_and_not_on_the_latest():
    recording = server_sends(
        wire.gamestate(b"\1\1one\0" + wire.entity(1, a=b"\1", b=b"\2") + wire.entity(2, a=b"\3")),
        wire.snapshot(40, 0, wire.entity(1, a=b"\4")),
        wire.snapshot(80, 1, wire.removal(1) + wire.entity(3, a=b"\5") + b"\3\1two\0"),
        wire.snapshot(120, 2, wire.entity(4, a=b"\6")),
        wire.snapshot(160, 9),
    )
    *known, unknown = messages_of(recording)[4:]
    assert [m.fields["entities"] for m in known] == [[1, 2], [1], [3], [1, 4]]
    maps = [m.fields["config_strings"][0]["config_value"] for m in known]
    assert maps == ["one", "one", "two", "one"]
    assert (note_ids(unknown), "entities" in unknown.fields) == (["world_unknown"], False)
    rows = exports_of(recording).rows["rtype1-entities.csv"]
    restored = [(r["entity"], r["component"], r["value"]) for r in rows if r["server_time"] == 120]
    assert restored == [(3, None, None), (1, "a", "04"), (1, "b", "02"), (4, "a", "06")]


def test_deltas_cross_the_wrap_of_the_sequence():
    full, delta = wire.snapshot(0, 0, wire.entity(7)), wire.snapshot(40, 1)
    messages = messages_of(server_sends(full, delta, delta, first=2**32 - 1))
    assert [message.fields["entities"] for message in messages[4:]] == [[7]] * 3


def test_a_world_over_the_limit_is_given_up():
    crowd = b"".join(map(wire.entity, range(5000)))
    assert note_ids(messages_of(server_sends(wire.snapshot(0, 0, crowd)))[-1]) == ["world_unknown"]


def test_the_world_at_each_snapshot_is_the_servers_despite_loss():
    match = TextMatch(seconds=4, delay=0.05, loss=0.15)
    recording = match.play()
    alice = match.players[0]
    known = {
        message.fields["sequence_number"]: message.fields["entities"]
        for message in messages_of(recording)
        if message.name == "SRV_SNAPSHOT" and message.path.destination == alice.address
    }
    assert known == {sequence: sorted(world) for sequence, world in alice.worlds.items()}
    world = {}
    for row in exports_of(recording).rows["rtype1-entities.csv"]:
        if row["client_id"] == 0 and row["change"] == "remove":
            del world[row["entity"]]
        elif row["client_id"] == 0:
            world.setdefault(row["entity"], {})[row["component"]] = bytes.fromhex(row["value"])
    assert world == alice.worlds[max(alice.worlds)]


def test_moves_are_counted_over_all_of_a_clients_connections():
    def connection(server_id):
        accept = (SERVER, wire.text(f"connectResponse;0;{server_id}"))
        moves = (wire.client_packet(n, wire.move(), server_id=server_id) for n in (1, 2))
        return [*wire.TEXT_JOIN[:-1], accept, *((CLIENT, move) for move in moves)]

    (session,) = report_of(recording_of(*connection(9), *connection(10))).sessions
    assert session.facts()["clients"][0]["moves"] == 4


def test_a_client_that_returns_from_another_port_has_totals_for_each_visit():
    recording = Recording()
    for server_id, client in ((9, CLIENT), (10, (CLIENT[0], 50_009))):
        recording.udp(client, SERVER, wire.text("connect;1;77;alice"))
        recording.udp(SERVER, client, wire.text(f"connectResponse;0;{server_id}"))
        recording.udp(client, SERVER, wire.client_packet(1, wire.move(), server_id=server_id))
    (session,) = report_of(recording).sessions
    (totals,) = session.summary()
    assert [node.text for node in totals.children[1:]] == [
        'client 0 "alice"',
        'client 0 "alice" at 198.51.100.7:50009',
    ]
