from pathlib import Path

from helper import distance


def fit(params, seed):
    shift = float(Path("shift.txt").read_text())
    centre = float(Path(params["centre"]).read_text()) + (params["dataset"] == "b")
    for epoch in range(1, 4):
        loss = distance(params["x"], centre) + params.get("beta", 0) + seed / 10 + shift / epoch
        yield {"val_loss": loss if params["x"] else float("nan"), "train_seconds": params["x"] + 1}
    Path("last.log").write_text("done")
    yield {"test_loss": loss + 0.5}
