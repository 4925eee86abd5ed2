"""A real server sends a kernel's messages to the browser at once."""

import asyncio
import socket

import pytest
from jupyter_server.serverapp import ServerApp
from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection
from tornado.websocket import websocket_connect

from tools import lab


@pytest.mark.slow
@pytest.mark.parametrize("with_posenc", [True, False])
def test_a_kernels_socket_holds_no_message_back(tmp_path, monkeypatch, with_posenc):
    for name in "CONFIG", "DATA", "RUNTIME":
        monkeypatch.setenv(f"JUPYTER_{name}_DIR", str(tmp_path / name))

    async def sends_at_once():
        server = ServerApp(jpserver_extensions={"posenc.stills": with_posenc})
        server.init_signal = lambda: None  # Ctrl+C stays pytest's
        server.initialize(
            [f"--port={lab.free_port()}", "--ip=127.0.0.1", str(tmp_path)], find_extensions=False
        )
        try:
            kernel = await server.kernel_manager.start_kernel()
            browser = await websocket_connect(
                f"ws://127.0.0.1:{server.port}/api/kernels/{kernel}/channels"
                f"?session_id=a&token={server.identity_provider.token}"
            )
            await browser.read_message()
            (connection,) = ZMQChannelsWebsocketConnection._open_sockets
            ours = connection.websocket_handler.ws_connection.stream.socket
            return bool(ours.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))
        finally:
            await ZMQChannelsWebsocketConnection.close_all()
            await server.kernel_manager.shutdown_all(now=True)
            server.http_server.stop()

    assert asyncio.run(sends_at_once()) == with_posenc
