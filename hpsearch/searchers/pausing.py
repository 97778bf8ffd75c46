"""Live training can stop a run, but cannot pause one and go on with it later."""


def like_pruner(name: str) -> str:
    """Return the searcher that stops runs much as the one of this name pauses them."""
    return f"optuna-tpe:pruner={'hyperband' if 'hyperband' in name else 'halving'}"


def cannot_pause(name: str) -> str:
    return (
        f"{name} pauses runs to go on with them later, which `tune` cannot do. "
        f"A pruner does the like by stopping them: --searcher {like_pruner(name)}"
    )
