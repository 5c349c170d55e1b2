"""A server that behaves as the network writer of OpenLogReplicator 1.9.0 does, with the ways in which that loses data.

- A message shows `c_idx` from 1, but CONTINUE, CONFIRM and INFO count from 0.
- It stops sending at `queue_size` unconfirmed messages.
- What CONTINUE skips, and a hidden checkpoint, confirms itself.
- A new connection gets only the current buffer of output, whatever was confirmed.
- After a restart it has only the transactions that commit after the confirmed `c_scn`, and numbers them again.
- It serves one client, and leaves others waiting."""
import json
import select
import socket
import struct
import threading
from collections import deque

from support.feed_records import FIRST_SCN, spell, to_json
from support.host import LOOPBACK, Port, wait_until

INFO, START, CONTINUE, CONFIRM = range(4)
READY, FAILED_START, STARTING, ALREADY_STARTED, REPLICATE, PAYLOAD, INVALID_DATABASE, INVALID_COMMAND = range(8)
NO_SCN = 2 ** 64 - 1


def frame(body):
    return struct.pack("<I", len(body)) + body


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def protobuf(fields):
    """Zeros are left out, so READY is an empty frame."""
    return b"".join(_varint(number << 3) + _varint(value) for number, value in fields.items() if value)


def _read_request(body):
    rest, fields = deque(body), {1: INFO}

    def varint():
        byte = rest.popleft()
        return byte if byte < 128 else byte - 128 + (varint() << 7)

    while rest:
        tag, value = varint(), varint()
        fields[tag >> 3] = bytes(rest.popleft() for _ in range(value)).decode() if tag & 7 == 2 else value
    return fields


class OlrServer:
    """Its settings and `redo` last through restarts. So does `saved`, its state file."""

    def __init__(self, name):
        self.name = name
        self.queue_size = 65536
        self.buffer_size = 5000  # in messages
        self.shows_checkpoints = True
        self.port = Port()
        self.redo = []  # of (c_scn, transactions)
        self.oldest_scn = 0  # of the redo logs that are left
        self.saved = None
        self.requests = []
        self.respell = frame  # makes the bytes that are sent for a message
        self.hold_before = lambda step: False  # a step is a request's code, or a message's (c_scn, c_idx)
        self.is_held = False
        self._count = 0
        self._thread = self._failure = None

    def write(self, *transactions):
        """One redo write, with a checkpoint after it. Its first transaction commits at its SCN, which is returned."""
        first = self._count + 1
        self._count += max(len(transactions), 1)
        self.redo.append((FIRST_SCN + first, [
            [record.value for record in spell("openlogreplicator", [changes], number)]
            for number, changes in enumerate(transactions, first)]))
        return FIRST_SCN + first

    def start(self, starting_replies=0):
        self._first_scn = self.saved[0] if self.saved else None
        self._starting_replies = starting_replies
        self._skip_to = self.confirmed = self.sent = self._client = None
        self._output, self._queue = [], deque()
        self._parsed = self._next = self._buffer_start = 0
        self._is_streaming = self._is_stopping = False
        self._listener = socket.create_server((LOOPBACK, self.port.number), backlog=1)
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def stop(self):
        if self._thread:
            self._is_stopping = True
            self._thread.join()
            self._thread = None
        assert not self._failure, self._failure

    def restart(self, **options):
        self.stop()
        self.start(**options)

    def close(self):
        self.stop()
        self.port.close()

    def hold(self, is_step):
        """It stands still before the first such step, until its client has gone or it is stopped."""
        self.hold_before = is_step

    def wait_until_held(self):
        wait_until(lambda: self.is_held, "OpenLogReplicator stands still")

    def _run(self):
        with self._listener:
            while not self._is_stopping:
                if select.select([self._listener], [], [], 0.005)[0]:
                    self._client, _ = self._listener.accept()
                    try:
                        self._serve()
                    except ConnectionError:
                        pass
                    except Exception as failure:
                        self._failure = failure
                    self._client.close()

    def _serve(self):
        self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._is_streaming = False
        self._queue.clear()
        while not self._is_stopping:
            self._parse()
            may_send = self._is_streaming and self._next < len(self._output) and len(self._queue) < self.queue_size
            if select.select([self._client], [], [], 0 if may_send else 0.005)[0]:
                self._answer(_read_request(self._receive(struct.unpack("<I", self._receive(4))[0])))
            elif may_send:
                self._send_next()

    def _receive(self, length):
        data = self._client.recv(length, socket.MSG_WAITALL)
        if len(data) < length:
            raise ConnectionError
        return data

    def _reach(self, step):
        if not self.hold_before(step):
            return
        self.hold_before, self.is_held = lambda step: False, True
        try:
            while not self._is_stopping:
                if select.select([self._client], [], [], 0.005)[0]:
                    self._receive(1)
            raise ConnectionError
        finally:
            self.is_held = False

    def _parse(self):
        while self._first_scn is not None and self._parsed < len(self.redo):
            c_scn, transactions = self.redo[self._parsed]
            self._parsed += 1
            texts = [text for commit_scn, transaction in enumerate(transactions, c_scn)
                     if commit_scn > self._first_scn for text in transaction]
            if c_scn > self._first_scn:
                texts.append(to_json({"scn": c_scn, "c_scn": 0, "c_idx": 0, "payload": [{"op": "chkpt", "seq": 1}]}))
            for index, text in enumerate(texts):
                header, payload = text.split(',"payload":', 1)
                header = to_json({**json.loads(header + "}"), "c_scn": c_scn, "c_idx": index + 1})
                self._output.append(((c_scn, index), f'{header[:-1]},"payload":{payload}'.encode()))

    def _send_next(self):
        mark, text = self._output[self._next]
        is_skipped = (self._skip_to is not None and mark <= self._skip_to
                      or not self.shows_checkpoints and b'"op":"chkpt"' in text)
        self._reach((mark[0], mark[1] + 1))
        self._buffer_start = self._next - self._next % self.buffer_size
        self._next += 1
        self._queue.append((mark, is_skipped))
        if is_skipped:
            self._confirm((0, 0))
        else:
            self._client.sendall(self.respell(text))
            self.sent = (mark[0], mark[1] + 1)

    def _confirm(self, mark):
        while self._queue and (self._queue[0][1] or self._queue[0][0] <= mark):
            self.saved = self.confirmed = max(self.confirmed or (0, 0), self._queue.popleft()[0])

    def _state(self, code):
        c_scn, c_idx = self.confirmed or (NO_SCN, 0)
        return {1: code, 2: self._first_scn, 10: c_scn, 11: c_idx}

    def _answer(self, request):
        self.requests.append(request)
        code = request[1]
        self._reach(code)
        if code == CONFIRM and self._is_streaming:
            return self._confirm((request[8], request[9]))
        if request[2] != self.name:
            reply = {1: INVALID_DATABASE}
        elif code == INFO:
            reply = self._info()
        elif code == CONFIRM or self._is_streaming:
            reply = {1: INVALID_COMMAND}
        else:
            reply = self._start(request[3]) if code == START else self._continue(request)
        self._client.sendall(frame(protobuf(reply)))

    def _info(self):
        self._is_streaming = False
        if self._starting_replies > 0:
            self._starting_replies -= 1
            return {**self._state(REPLICATE), 2: NO_SCN}
        return {1: READY} if self._first_scn is None else self._state(REPLICATE)

    def _start(self, scn):
        if self._first_scn is not None:
            return self._state(ALREADY_STARTED)
        if scn < self.oldest_scn:
            return {1: FAILED_START}
        self._first_scn = FIRST_SCN + self._count if scn == NO_SCN else scn
        self._is_streaming = True
        return self._state(REPLICATE)

    def _continue(self, request):
        self._skip_to = (request[8], request[9]) if request.get(8) else self.confirmed
        self._next = self._buffer_start
        self._is_streaming = True
        return {1: REPLICATE}
