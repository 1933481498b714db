"""The sandboxed, exact language inside `${{ }}`."""
