"""A JSON-RPC client that several threads can use, so that one probes while another works."""

import itertools
import json
import re
import subprocess
import threading
from collections import defaultdict
from concurrent.futures import Future
from queue import SimpleQueue

import psutil

PATIENCE = 600
RESPONSE = re.compile(rb'\{"jsonrpc": ?"2.0", ?"id": ?(\d+), ?"(?:result|error)"')


class Client:
    def __init__(self, command, cwd, env):
        self.process = subprocess.Popen(command, cwd=cwd, env=env, stdin=-1, stdout=-1)
        self._ids, self._waiting, self._writing = itertools.count(1), {}, threading.Lock()
        self._endings = defaultdict(SimpleQueue)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        """Lines are parsed by whoever waits for them: a long one must not delay a probe's answer here."""
        for line in self.process.stdout:
            if response := RESPONSE.match(line):
                self._waiting.pop(int(response[1])).set_result(line)
            elif b'"turn/completed"' in line[:100] or line.startswith(b'{"method":"turn/completed"'):
                ended = json.loads(line)["params"]
                self._endings[ended["session_id"]].put(ended)

    def unparsed(self, method, /, **params):
        self._waiting[request_id := next(self._ids)] = answer = Future()
        request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
        with self._writing:
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            self.process.stdin.flush()
        line = answer.result(PATIENCE)
        assert b'"result"' in line[:60], f"{method}: {line[:500]}"
        return line

    def call(self, method, /, **params):
        return json.loads(self.unparsed(method, **params))["result"]

    def new_session(self, **params):
        return Session(self, self.call("session/new", **params)["session"]["id"])

    def ending(self, session_id):
        return self._endings[session_id].get(timeout=PATIENCE)

    @property
    def megabytes(self):
        return psutil.Process(self.process.pid).memory_info().rss / 2**20

    @property
    def cpu_ms(self):
        return 1000 * sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def close(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE)


class Session:
    def __init__(self, client, session_id):
        self.client, self.id = client, session_id

    def call(self, method, /, **params):
        return self.client.call(method, session_id=self.id, **params)

    def unparsed(self, method, /, **params):
        return self.client.unparsed(method, session_id=self.id, **params)

    def start(self, prompt="Go on with the task", **params):
        return self.call("turn/start", input=prompt, **params)["turn"]

    def finish(self, expect="completed"):
        ended = self.client.ending(self.id)
        assert ended["status"] == expect, ended
        return ended["turn"]

    def turn(self, *prompt, **params):
        self.start(*prompt, **params)
        return self.finish()
