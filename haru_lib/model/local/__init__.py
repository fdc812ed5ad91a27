"""`HARU_MODE=local`: Gemini's requests, answered by a model behind any chat-completions server.

1. `transport` takes the SDK's request, and `question` puts it in the server's format, with `messages` and `schemas`.
2. `window` sees that it fits the model's context window, and `server` sends it.
3. `answer` reads the reply, with `text` and `calls`, and asks again when the reply cannot be used.

Every sentence that a student reads about a fault is in `advice`.
"""

from haru_lib.model.local.advice import LocalError
from haru_lib.model.local.settings import LocalSettings, read_settings
from haru_lib.model.local.transport import LocalTransport

__all__ = ["LocalError", "LocalSettings", "LocalTransport", "read_settings"]
