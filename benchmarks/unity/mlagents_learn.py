"""`mlagents-learn`, listening on 127.0.0.1 alone. Run it with the Python of the environment that has ML-Agents."""

from functools import partial

import torch
from loopback import confine
from mlagents.trainers.learn import main

confine()  # on import, so that it also holds in the processes that it spawns
torch.onnx.export = partial(torch.onnx.export, dynamo=False)  # its checkpoints need torch's older exporter

if __name__ == "__main__":
    main()
