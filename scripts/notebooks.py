"""Runs notebooks and saves them with their outputs: those that are named, or all but Colab's."""

import base64
import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbclient
import nbformat
from PIL import Image

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def is_result(output: nbformat.NotebookNode) -> bool:
    """Tell results from progress bars and messages, which can name this machine's folders."""
    if output.output_type == "stream":
        return output.name == "stdout"
    return output.output_type == "execute_result" or "image/png" in output.data


def shrink_figure(output: nbformat.NotebookNode) -> None:
    """A plot has few colours, and with a palette it takes a fraction of the bytes."""
    if png := output.get("data", {}).get("image/png"):
        figure, shrunk = Image.open(io.BytesIO(base64.b64decode(png))), io.BytesIO()
        figure.quantize().save(shrunk, "png", optimize=True)
        output.data["image/png"] = base64.b64encode(shrunk.getvalue()).decode()


def run_and_save(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    metadata = notebook.metadata.copy()
    # An empty folder, so that no cache from an earlier run is used or left behind.
    with TemporaryDirectory() as folder:
        # By default, an output that arrives late on a busy machine is dropped in silence.
        patience = {"timeout": None, "iopub_timeout": 600, "raise_on_iopub_timeout": True}
        nbclient.execute(notebook, cwd=folder, record_timing=False, **patience)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if is_result(output)]
            for output in cell.outputs:
                shrink_figure(output)
    notebook.metadata = metadata
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for path in [Path(name) for name in sys.argv[1:]] or sorted(NOTEBOOKS.glob("*.ipynb")):
        run_and_save(path)
        print(f"Saved {path.name}")
