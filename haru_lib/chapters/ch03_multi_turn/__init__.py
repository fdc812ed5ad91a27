"""Chapter 3: many turns."""
