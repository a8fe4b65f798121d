"""Encodes a bitonal page as one generic region of JBIG2 (ITU-T T.88), as lossless scanners do."""

import struct

import numba
import numpy as np

# Table E.1 of the standard: for each state of the arithmetic coder, the chance of the less likely
# pixel, and the next state after the likely and after the unlikely one.
CHANCES = np.frombuffer(
    bytes.fromhex(
        "5601 3401 1801 0AC1 0521 0221 5601 5401 4801 3801 3001 2401 1C01 1601 5601 5401 5101 4801 "
        "3801 3401 3001 2801 2401 2201 1C01 1801 1601 1401 1201 1101 0AC1 09C1 08A1 0521 0441 02A1 "
        "0221 0141 0111 0085 0049 0025 0015 0009 0005 0001"
    ),
    ">u2",
).astype(np.int64)
AFTER_LIKELY = np.array([1, 2, 3, 4, 5, 38, 7, 8, 9, 10, 11, 12, 13, 29, *range(15, 46), 45])
AFTER_UNLIKELY = np.array([1, 6, 9, 12, 29, 33, 6, 14, 14, 14, 17, 18, 20, 21, 14, 14, 15, 16, 17,
                           18, 19, 19, *range(20, 44)])  # fmt: skip


def encode_jbig2(is_black: np.ndarray) -> bytes:
    height, width = is_black.shape
    page = struct.pack(">4IBH", width, height, 0, 0, 1, 0)
    region = struct.pack(">4IBB8b", width, height, 0, 0, 0, 0, 3, -1, -3, -1, 2, -2, -2, -2)
    code = arithmetic_code(np.pad(is_black, ((2, 0), (0, 4))).astype(np.uint8)).tobytes()
    segments = (48, page), (38, region + code + b"\xff\xac")
    return b"".join(
        struct.pack(">IBBBI", number, kind, 0, 1, len(body)) + body
        for number, (kind, body) in enumerate(segments)
    )


@numba.njit
def arithmetic_code(pixels):
    """Codes each pixel in the context of the 16 before and above it."""
    states, likely = np.zeros(1 << 16, np.int64), np.zeros(1 << 16, np.uint8)
    out, end = np.zeros(pixels.size // 4 + 8, np.uint8), 0
    interval, code, free = 0x8000, 0, 12
    for y in range(2, len(pixels)):
        top, own = 2 * pixels[y - 2, 0] + pixels[y - 2, 1], 0
        above = 4 * pixels[y - 1, 0] + 2 * pixels[y - 1, 1] + pixels[y - 1, 2]
        for x in range(pixels.shape[1] - 4):
            top, above = (2 * top + pixels[y - 2, x + 2]) & 31, (2 * above + pixels[y - 1, x + 3])
            above &= 127
            context, own = top << 11 | above << 4 | own, (2 * own + pixels[y, x]) & 15
            state, is_likely = states[context], pixels[y, x] == likely[context]
            interval -= CHANCES[state]
            if is_likely == (interval >= CHANCES[state]):
                code += CHANCES[state]
            else:
                interval = CHANCES[state]
            if interval < 0x8000:
                states[context] = (AFTER_LIKELY if is_likely else AFTER_UNLIKELY)[state]
                likely[context] ^= not is_likely and state in (0, 6, 14)
            while interval < 0x8000:
                interval, code, free = 2 * interval, 2 * code, free - 1
                if free == 0:
                    end, code, free = put_byte(out, end, code)
    code = code | 0xFFFF if code | 0xFFFF < code + interval else (code | 0xFFFF) - 0x8000
    for _ in range(2):
        end, code, free = put_byte(out, end, code << free)
    return out[1 : end + (out[end] != 0xFF)]


@numba.njit
def put_byte(out, end, code):
    if out[end] != 0xFF and code >= 1 << 27:
        out[end], code = out[end] + 1, code - (1 << 27)
    shift = 20 if out[end] == 0xFF else 19
    out[end + 1] = code >> shift
    return end + 1, code & ((1 << shift) - 1), 27 - shift
