"""The chat site. Read in this order: desk, pool, login, app, server."""

from haru_lib.web.app import create_app
from haru_lib.web.desk import Agent
from haru_lib.web.server import Site, start_site, stop_site

__all__ = ["Agent", "Site", "create_app", "start_site", "stop_site"]
