"""Running a submission's cells in a kernel of their own. Knows neither nbgrader nor the gradebook.

In the grader: `runner` (how a test is judged), `session` (limits, recovery), `client` (one kernel), `launch` and
`sandbox` (starting kernels).
In the kernel: `kernel`, `workplace`, `guard` with `names` and `originals`, and on Linux `parent` and `namespaces`.
"""
