"""One folder for each game: layers (bytes), dissector (detection, framing), analysis."""
