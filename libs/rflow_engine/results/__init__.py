"""What a backend is told of a lineage, and what follows when that changes."""
