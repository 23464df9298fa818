"""The usual port, which can be imported without the layouts."""

UDP_PORTS = (4242,)
