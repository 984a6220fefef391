"""Multiplies two matrices with a Triton kernel that is autotuned over 16 configurations.

The inputs are small whole numbers, so that every configuration gives the same bits.
"""

import hashlib

import torch
import triton
import triton.language as tl

SIZE = 1024
CONFIGS = [
    triton.Config({"ROWS": rows, "COLUMNS": columns, "STEP": step}, num_warps=warps, num_stages=3)
    for rows in (64, 128)
    for columns in (64, 128)
    for step in (32, 64)
    for warps in (4, 8)
]


@triton.autotune(configs=CONFIGS, key=["size"])
@triton.jit
def multiply(a, b, product, size, ROWS: tl.constexpr, COLUMNS: tl.constexpr, STEP: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    total = tl.zeros((ROWS, COLUMNS), dtype=tl.float32)
    for start in range(0, size, STEP):
        inner = start + tl.arange(0, STEP)
        left = tl.load(a + rows[:, None] * size + inner[None, :])
        right = tl.load(b + inner[:, None] * size + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(product + rows[:, None] * size + columns[None, :], total)


def numbers(factor):
    return (torch.arange(SIZE * SIZE) * factor % 7 - 3).view(SIZE, SIZE).half().cuda()


def grid(config):
    return SIZE // config["ROWS"], SIZE // config["COLUMNS"]


if __name__ == "__main__":
    result = torch.empty(SIZE, SIZE, device="cuda")
    multiply[grid](numbers(3), numbers(5), result, SIZE)
    print(hashlib.sha256(result.cpu().numpy().tobytes()).hexdigest())
