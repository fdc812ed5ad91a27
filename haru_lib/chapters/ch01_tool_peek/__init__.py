"""Chapter 1: peeking at tool calls."""
