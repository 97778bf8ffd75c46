"""What a replay leaves behind, and its folder on disk."""
