"""Replace a running server's app without closing its port."""

import asyncio
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.lifespan.on import LifespanOn


class Switch:
    """Passes each request to the app that is open. A request that comes between two apps waits for the second."""

    def __init__(self) -> None:
        self._app: ASGIApp
        self._lifespan: LifespanOn
        self._is_open = asyncio.Event()
        self._requests: set[asyncio.Task[Any]] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._is_open.wait()
        request = asyncio.current_task()
        assert request  # the server runs each request as a task
        self._requests.add(request)
        request.add_done_callback(self._requests.discard)
        await self._app({**scope, "state": dict(self._lifespan.state)}, receive, send)

    async def open(self, app: ASGIApp) -> bool:
        """Run the app's start-up, and tell whether it succeeded."""
        lifespan = LifespanOn(uvicorn.Config(app, log_config=None, ws="none"))
        await lifespan.startup()
        if lifespan.should_exit:
            return False
        self._app, self._lifespan = app, lifespan
        self._is_open.set()
        return True

    async def close(self, grace_seconds: float) -> None:
        """Give the app's requests a moment to finish, then run its shut-down."""
        if not self._is_open.is_set():
            return
        self._is_open.clear()
        if self._requests:
            await asyncio.wait(self._requests, timeout=grace_seconds)
        for request in self._requests:
            request.cancel()
        await self._lifespan.shutdown()
