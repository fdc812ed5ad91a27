"""Chapter 0: a first call, and who answers it."""
