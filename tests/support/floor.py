"""The least that a job could cost: to read, inflate, hash, deflate and write its bytes, on one thread."""
import ctypes
import hashlib
import statistics
import tempfile
import time
import zipfile
import zlib
from pathlib import Path

LEVEL = 6
LIBRARY = ctypes.CDLL("libdeflate.so.0")
LIBRARY.libdeflate_alloc_compressor.restype = LIBRARY.libdeflate_alloc_decompressor.restype = ctypes.c_void_p
PACKER = ctypes.c_void_p(LIBRARY.libdeflate_alloc_compressor(LEVEL))
UNPACKER = ctypes.c_void_p(LIBRARY.libdeflate_alloc_decompressor())


def timed(step, *arguments):
    start = time.perf_counter()
    result = step(*arguments)
    return result, 1000 * (time.perf_counter() - start)


def deflating_ms(data):
    size, room = ctypes.c_size_t(len(data)), ctypes.create_string_buffer(len(data))
    used, ms = timed(LIBRARY.libdeflate_deflate_compress, PACKER, data, size, room, size)
    assert used
    return ms


def inflating_ms(data):
    packed, room = zlib.compress(data, wbits=-15), ctypes.create_string_buffer(len(data))
    status, ms = timed(LIBRARY.libdeflate_deflate_decompress, UNPACKER, packed, ctypes.c_size_t(len(packed)),
                       room, ctypes.c_size_t(len(data)), None)
    assert status == 0
    return ms


def deflated_dex(paths):
    archives = [zipfile.ZipFile(path) for path in paths if zipfile.is_zipfile(path)]
    return [archive.read(entry) for archive in archives for entry in archive.infolist()
            if entry.filename.endswith(".dex") and entry.compress_type == zipfile.ZIP_DEFLATED]


def moving_ms(inputs, outputs):
    def move(folder):
        for path in inputs:
            hashlib.sha256(path.read_bytes())
        for number, data in enumerate(written):
            Path(folder, str(number)).write_bytes(data)

    written = [path.read_bytes() for path in outputs]
    with tempfile.TemporaryDirectory() as scratch:
        return timed(move, scratch)[1]


def floor_ms(inputs, outputs):
    return (statistics.median(moving_ms(inputs, outputs) for _ in range(5))
            + sum(map(inflating_ms, deflated_dex(inputs))) + sum(map(deflating_ms, deflated_dex(outputs))))
