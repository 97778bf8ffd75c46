def is_outcome(name: str) -> bool:
    return name in ("seed", "epoch")
