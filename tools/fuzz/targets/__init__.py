"""The targets, by name."""

from tools.fuzz.targets import files, games, headers, streams, texts, tls, twins

TARGETS = {
    name: target
    for module in (files, headers, twins, streams, tls, games, texts)
    for name, target in module.TARGETS.items()
}
