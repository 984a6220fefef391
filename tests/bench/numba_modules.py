"""Saves, as numba-N.ll, what numba-cuda gives to libnvvm for a Black-Scholes kernel. Needs no GPU."""

import math
import sys
from pathlib import Path

from numba import cuda, float32
from numba.cuda.cudadrv import nvvm


def price(calls, puts, spot, strike, years, rate, volatility):
    for i in range(cuda.grid(1), calls.size, cuda.gridsize(1)):
        spread = volatility * math.sqrt(years[i])
        high = (math.log(spot[i] / strike[i]) + (rate + volatility**2 / 2) * years[i]) / spread
        discounted = strike[i] * math.exp(-rate * years[i])
        calls[i] = spot[i] * math.erfc(-high / math.sqrt(2)) / 2
        calls[i] -= discounted * math.erfc((spread - high) / math.sqrt(2)) / 2
        puts[i] = calls[i] - spot[i] + discounted


def save(modules, **options):
    for number, module in enumerate(modules):
        Path(f"numba-{number}.ll").write_text(nvvm.llvm_replace(module))
    sys.exit()


nvvm.compile_ir = save
cuda.compile_ptx(price, (float32[::1],) * 5 + (float32, float32), cc=(9, 0))
