"""Where Haru enters nbgrader: its loop over submissions, its preprocessors and its export."""
