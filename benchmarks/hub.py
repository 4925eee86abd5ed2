"""A class of 30 on a real JupyterHub, set up by the recipe in docs/jupyterhub.md.

Needs the hub extra, and `configurable-http-proxy` (from npm) on PATH. Everything listens on
loopback, and every wait has a time limit. No browser takes part: a student is a client of the
kernel's websocket, through the hub's proxy.
"""

import contextlib
import json
import os
import queue
import re
import secrets
import sys
import sysconfig
import tempfile
import textwrap
import threading
import time
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import websocket

from tools import lab

from .timing import header, row

STUDENTS, MOVES, PATIENCE = 30, 20, 300
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def configuration(home, port, token):
    guide = (Path(__file__).parents[1] / "docs/jupyterhub.md").read_text(encoding="utf-8")
    recipe = textwrap.dedent(re.search(r"```python\n(.*?) *```", guide, re.DOTALL)[1])
    # Only for this trial: nobody can log in, a token acts for everyone, and all share one account.
    trial = {
        "JupyterHub.bind_url": f"http://127.0.0.1:{port}",
        "JupyterHub.hub_bind_url": f"http://127.0.0.1:{lab.free_port()}",
        "ConfigurableHTTPProxy.api_url": f"http://127.0.0.1:{lab.free_port()}",
        "JupyterHub.authenticator_class": "null",
        "JupyterHub.spawner_class": "simple",
        "JupyterHub.services": [{"name": "trial", "api_token": token}],
        "JupyterHub.load_roles": [
            {
                "name": "trial",
                "services": ["trial"],
                "scopes": ["admin:users", "admin:servers", "access:servers"],
            }
        ],
        "SimpleLocalProcessSpawner.home_dir_template": f"{home}/{{username}}",
        "Spawner.notebook_dir": "~",
        "Spawner.args": ["--allow-root"],
    }
    return recipe + "".join(f"c.{key} = {value!r}\n" for key, value in trial.items())


class Student:
    def __init__(self, number, port, token):
        self.name, self.host, self.token = f"student{number}", f"127.0.0.1:{port}", token

    def ask(self, path, body=None):
        request = urllib.request.Request(
            f"http://{self.host}{path}",
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"token {self.token}"},
        )
        with DIRECT.open(request, timeout=PATIENCE) as response:
            return json.loads(response.read() or "{}")

    def send(self, kind, content):
        """Send a message. Return its replies, up to when the kernel is idle again."""
        ident, replies = uuid.uuid4().hex, []
        head = {"msg_id": ident, "msg_type": kind, "session": self.name, "version": "5.3"}
        message = {"header": head, "parent_header": {}, "metadata": {}, "content": content}
        self.socket.send(json.dumps(message | {"channel": "shell"}))
        while True:
            raw = self.inbox.get(timeout=PATIENCE)
            if not raw:
                raise ConnectionError("the kernel's websocket closed")
            reply = json.loads(raw)
            if reply["msg_type"] == "error":
                raise RuntimeError(reply["content"]["evalue"])
            replies.append(reply)
            if (
                reply["content"].get("execution_state") == "idle"
                and reply["parent_header"].get("msg_id") == ident
            ):
                return replies

    def listen(self):
        """Read all the time, as a browser does, so that the server's pings are answered."""
        with contextlib.suppress(websocket.WebSocketException, OSError):
            while raw := self.socket.recv():
                self.inbox.put(raw)
        self.inbox.put(None)

    def log_in(self):
        start, user = time.perf_counter(), f"/hub/api/users/{self.name}"
        self.ask(user, {})
        self.ask(f"{user}/server", {})
        lab.wait_until(lambda: time.sleep(1) or self.ask(user)["server"], PATIENCE)
        return [time.perf_counter() - start]

    def run_lesson(self):
        start, api = time.perf_counter(), f"/user/{self.name}/api"
        lesson = self.ask(f"{api}/contents/posenc-lessons/04_heatmap.ipynb")["content"]
        kernel = self.ask(f"{api}/kernels", {})["id"]
        self.socket = websocket.create_connection(
            f"ws://{self.host}{api}/kernels/{kernel}/channels",
            header=[f"Authorization: token {self.token}"],
            timeout=PATIENCE,
            http_no_proxy=["127.0.0.1"],
        )
        self.inbox = queue.Queue()
        threading.Thread(target=self.listen, daemon=True).start()
        for cell in lesson["cells"]:
            if cell["cell_type"] == "code":
                for reply in self.send(
                    "execute_request", {"code": cell["source"], "silent": False}
                ):
                    state = reply["content"].get("data", {}).get("state", {})
                    if state.get("description") == "Probe row":
                        self.slider = reply["content"]["comm_id"]
        return [time.perf_counter() - start]

    def move_slider(self, pause=0):
        times, rng = [], np.random.default_rng(list(self.name.encode()))
        for value in range(30, 30 + MOVES):
            time.sleep(rng.uniform(0, 2 * pause))
            start, update = time.perf_counter(), {"method": "update", "state": {"value": value}}
            replies = self.send("comm_msg", {"comm_id": self.slider, "data": update})
            if not any("frame" in str(reply["content"])[:200] for reply in replies):
                raise RuntimeError("the slider moved, and no picture came")
            times.append(time.perf_counter() - start)
        return times


def all_at_once(label, students, action):
    with ThreadPoolExecutor(len(students)) as pool:
        attempts = [pool.submit(action, student) for student in students]
    errors = [attempt.exception() for attempt in attempts if attempt.exception()]
    times = [t for attempt in attempts if not attempt.exception() for t in attempt.result()]
    row(label, len(errors), *np.percentile(times or [np.nan], [50, 95]).tolist())
    for error in errors[:3]:
        print(repr(error), file=sys.stderr)


def main():
    port, token = lab.free_port(), secrets.token_hex(24)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        (home / "jupyterhub_config.py").write_text(configuration(home, port, token))
        with lab.serving([sys.executable, "-m", "jupyterhub"], home, port, PATH=path) as hub:
            lab.wait_until(lambda: "JupyterHub is now running" in (home / "log").read_text())
            students = [Student(number, port, token) for number in range(STUDENTS)]
            header(f"{STUDENTS} students", "failures", "median, s", "95th percentile, s")
            all_at_once("all start their servers", students, Student.log_in)
            all_at_once("all start a kernel and run lesson 04", students, Student.run_lesson)
            all_at_once("one moves a slider", students[:1], Student.move_slider)
            all_at_once("all move a slider, once a second", students, lambda s: s.move_slider(1))
            all_at_once("all drag a slider without pause", students, Student.move_slider)

            header("process", "count", "largest RSS, MB", "mean share (PSS), MB")
            children = psutil.Process(hub.pid).children(recursive=True)
            for label, word in (
                ("kernel", "ipykernel_launcher"),
                ("server", "jupyterhub-singleuser"),
            ):
                sizes = [p.memory_full_info() for p in children if word in " ".join(p.cmdline())]
                row(
                    label,
                    len(sizes),
                    max(s.rss for s in sizes) / 1e6,
                    float(np.mean([s.pss for s in sizes])) / 1e6,
                )
        for survivor in psutil.wait_procs(children, timeout=30)[1]:  # the hub stops most of them
            survivor.kill()
