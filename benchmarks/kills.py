"""Kill a process that saves a model over and over, and see whether the model still opens.

python benchmarks/kills.py
"""

import argparse
import multiprocessing
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import firth
from firth.models import describe


def made_up_documents(seed):
    draw = random.Random(seed)
    return [
        {
            "text": " ".join(f"word{draw.randrange(3000)}" for _ in range(40)),
            "tags": [f"tag{n % 20}"],
        }
        for n in range(1000)
    ]


def save_forever(versions, path):
    while True:
        for model in versions:
            model.save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="for each kind of model")
    kills, draw = parser.parse_args().kills, random.Random(0)
    makers = {
        "tagger": firth.Tagger.train,
        "counts": firth.Counts.build,
        "vectors": lambda documents: firth.Vectors.train(documents, method="glove", epochs=1),
    }
    for kind, make in makers.items():
        versions, outcomes = [make(made_up_documents(seed)) for seed in range(2)], Counter()
        for _ in range(kills):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "model")
                versions[1].save(path)
                fork = multiprocessing.get_context("fork")
                saver = fork.Process(target=save_forever, args=(versions, path))
                saver.start()
                time.sleep(draw.uniform(0.02, 0.12))
                saver.kill()
                saver.join()
                outcomes["killed in mid-write"] += len(list(Path(folder).iterdir())) > 1
                try:
                    outcomes["open"] += describe(path)["kind"] == kind
                except firth.FirthError as error:
                    print(error)
        print(f"{kind}: {kills} kills, {dict(outcomes)}", flush=True)


if __name__ == "__main__":
    main()
