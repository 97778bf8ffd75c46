"""Which build of torch suits this machine's NVIDIA cards and driver.

The scripts run this file to print that build before anything is installed, so it imports only
the standard library.
"""

import re
import subprocess
from dataclasses import dataclass

OLDEST_DRIVER = 525
"""That CUDA 12 runs on."""

# Each build's oldest driver, and its oldest and newest compute capability. PyPI's comes first.
_BUILDS = {
    "cu130": (580, 7.5, 99.0),
    "cu126": (OLDEST_DRIVER, 5.0, 9.0),
    "cu129": (OLDEST_DRIVER, 7.5, 99.0),
}


@dataclass(frozen=True)
class Card:
    name: str
    driver: float
    capability: float


def _nvidia_smi(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = ["nvidia-smi", *arguments]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=60)
    except OSError, subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", "")


def installed_cards() -> list[Card]:
    def column(field: str) -> list[str]:
        answer = _nvidia_smi(f"--query-gpu={field}", "--format=csv,noheader")
        return [] if answer.returncode else [line.strip() for line in answer.stdout.splitlines()]

    names = column("name")
    if not names:
        return []
    # Old drivers do not tell the capability, and virtual cards may not: take it for a recent one.
    capabilities = column("compute_cap") or [""] * len(names)
    return [
        Card(name, _number(driver, 0), _number(capability, 7.5))
        for name, driver, capability in zip(
            names, column("driver_version"), capabilities, strict=False
        )
    ]


def _number(text: str, otherwise: float) -> float:
    return float(found[0]) if (found := re.match(r"\d+\.\d+", text)) else otherwise


def awaits_restart() -> bool:
    """Whether the driver's files were updated while the old driver was loaded."""
    answer = _nvidia_smi("-L")
    return "version mismatch" in answer.stdout + answer.stderr


def suitable_build(cards: list[Card]) -> str | None:
    """The build for the newest card, if there is one."""
    card = max(cards, key=lambda card: card.capability)
    for build, (driver, oldest, newest) in _BUILDS.items():
        if card.driver >= driver and oldest <= card.capability <= newest:
            return build
    return None


if __name__ == "__main__":
    present = installed_cards()
    choice = suitable_build(present) if present else None
    # A card that cannot be asked gets PyPI's build, and `train` names the mend.
    print("default" if choice == "cu130" or awaits_restart() else choice or "cpu")
