"""Chapter 2: the tool loop by hand."""
