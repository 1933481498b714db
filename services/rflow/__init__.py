"""The launcher. It imports lazily, so that each command pays only for what it uses."""
