"""The usual port, which can be imported without the layouts."""

USUAL_PORT = 4242
