"""Bare method bodies: one beside `hello`, and a batch beside the file that it came from."""
import statistics
import struct
import tempfile
import time
from pathlib import Path

import msgpack

from support.android import dex_files, sections
from support.corpus import corpus
from support.hexagon import function_text, one_add_with_uses
from support.product import BIN, Daemon
from support.service import method_request, one_method_latencies, stats_of
from support.timing import print_table

CODE_ITEMS = 0x2001


def round_trip_us(rpc, method, params, runs):
    """From sending to the reply's last byte. Encoding and decoding here would measure Python."""
    request, taken = msgpack.packb([0, 1, method, [params]]), []
    for _ in range(runs):
        unpacker = msgpack.Unpacker(max_buffer_size=1 << 30)
        start = time.perf_counter()
        rpc.socket.sendall(request)
        while True:
            unpacker.feed(rpc.socket.recv(1 << 18))
            elapsed = time.perf_counter() - start
            try:
                unpacker.skip()
                break
            except msgpack.OutOfData:
                continue
        taken.append(elapsed)
    return 1e6 * statistics.median(taken)
