"""What an author does to a course folder: write one, record and verify its notebooks, release and bundle them."""
