"""Chapter 5: one server, many browsers."""
