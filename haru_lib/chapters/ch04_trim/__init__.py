"""Chapter 4: trimming a history."""
