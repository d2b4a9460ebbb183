"""The tasks of Czyż et al. (2023), in the environment of benchmark-mi.

python information_tasks.py FOLDER ROWS SEED writes x, y and their true nats, in a file for each.
"""

import sys
from pathlib import Path

import bmi
import numpy as np

folder, rows, seed = sys.argv[1:]
Path(folder).mkdir(exist_ok=True)
for name, task in bmi.benchmark.BENCHMARK_TASKS.items():
    x, y = task.sample(int(rows), seed=int(seed))
    np.savez(Path(folder, f"{name}.npz"), x=x, y=y, nats=task.mutual_information)
