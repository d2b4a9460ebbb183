"""ARF's samples of an array, in arfpy's own environment: python arf_peer.py IN.npz OUT.npz SEED."""

import sys
import warnings
from time import perf_counter

import numpy as np
import pandas as pd
from arfpy import arf

source, target, seed = sys.argv[1:]
warnings.simplefilter("ignore")
np.random.seed(int(seed))  # noqa: NPY002 (arfpy takes no generator)
given = np.load(source)
frame = pd.DataFrame(given["cells"]).add_prefix("c")
frame = frame.astype(dict.fromkeys(frame.columns[given["is_category"]], "category"))
start = perf_counter()
forest = arf.arf(frame, verbose=False)
forest.forde()
fitted = perf_counter()
samples = forest.forge(int(given["count"])).to_numpy(float)
np.savez(target, samples=samples, seconds=[fitted - start, perf_counter() - fitted])
