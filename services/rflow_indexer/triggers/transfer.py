"""`transfer` triggers."""

from rflow_indexer.triggers.activity import ActivityScan

SCAN = ActivityScan
