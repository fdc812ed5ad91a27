"""The whole term: totals, letters, the final sheet and the term's report."""
