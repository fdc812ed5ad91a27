"""On the student's side: work/ and course/ follow what was handed out, and keep what the student typed."""
