"""nbgrader's exchange, with one copy of each assignment and with students named as on the roster."""
