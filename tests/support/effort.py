"""`make test` takes a small sample of each slow test. `make chaos` and `make soak` take a large one."""

import os

IS_LONG = os.environ.get("RFLOW_TEST_EFFORT") == "long"
