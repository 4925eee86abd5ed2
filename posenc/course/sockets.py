"""A server extension that passes a kernel's messages to the browser without holding any back.

By default, TCP holds a small message until the last one is acknowledged, and the browser's side
may put that off for 40 ms. The answer to a slider is always the second message, after "busy".
"""

from typing import Any

CONNECTION = "kernel_websocket_connection_class"


def _load_jupyter_server_extension(server: Any) -> None:
    settings = server.web_app.settings
    configured: Any = settings[CONNECTION]

    class Undelayed(configured):  # type: ignore[misc]
        def connect(self) -> Any:
            self.websocket_handler.set_nodelay(True)
            return super().connect()

    settings[CONNECTION] = Undelayed
