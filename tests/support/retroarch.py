"""Small synthetic RetroArch captures, for tests that need a verdict of any kind."""

from sokudiss.protocols.retroarch.layers import commands, opening
from tools.games.retroarch import INFO, Game
from tools.synthetic import Recording

HOSTILE_NAME = "[/]<img src=x>\x1b[2J"


def turned_away(clients, name="Mia", seconds_apart=0):
    """Each hangs up on learning the host's core."""
    recording = Recording()
    for number in range(1, clients + 1):
        game = Game(recording, (f"198.51.100.{number}", 50000))
        game.client(opening.ClientHeader())
        game.host(opening.HostHeader(salt=0))
        game.client(commands.Nick(nickname=name))
        game.host(commands.Nick(nickname="Leo"))
        game.host(INFO)
        game.talk.finish(game.client_end)
        game.wait(seconds_apart)
    return recording
