"""Real replies of nodes. node_errors.json gives the source of each."""

import json
from pathlib import Path

ERRORS = json.loads(Path(__file__).with_name("node_errors.json").read_text())
TOO_MUCH = ("block_range_too_large", "too_many_results", "response_too_large", "filter_too_large", "timeout")
