"""chemprop with its defaults: TABLE TARGET SMILES_COLUMNS [DESCRIPTOR_COLUMNS], fold 0 held out.

Prints the held-out predictions and the seconds as JSON.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

path, target, units, *extra = sys.argv[1:]
table = pd.read_csv(path)
is_checked = np.random.default_rng(0).random(len(table)) < 0.1
table["split"] = np.where(table["fold"] == 0, "test", np.where(is_checked, "val", "train"))
with tempfile.TemporaryDirectory() as folder:
    table.to_csv(f"{folder}/table.csv", index=False)
    command = [Path(sys.executable).with_name("chemprop"), "train", "-i", f"{folder}/table.csv"]
    command += ["-o", folder, "--splits-column", "split", "--target-columns", target]
    command += ["--smiles-columns", *units.split(","), "--pytorch-seed", "0"]
    if extra:
        numbers = pd.get_dummies(table[extra[0].split(",")]).to_numpy(float)
        np.savez(f"{folder}/extra.npz", numbers)
        command += ["--descriptors-path", f"{folder}/extra.npz"]
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    found = pd.read_csv(f"{folder}/model_0/test_predictions.csv")[target]
print(json.dumps({"predictions": found.tolist(), "seconds": seconds}))
