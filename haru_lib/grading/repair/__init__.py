"""From a student's file, however damaged, to the instructor's notebook with that student's work in it."""
