"""From what the links of a session show to one verdict for each cause."""
