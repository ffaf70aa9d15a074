"""The real ASGI application, served from the test's own process so that the two share a database."""

import socket
import threading
from contextlib import contextmanager

import uvicorn


@contextmanager
def in_process():
    """Yields HOST:PORT."""
    config = uvicorn.Config("pawl.asgi:application", lifespan="off", log_config=None, proxy_headers=False)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
