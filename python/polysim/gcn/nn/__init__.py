"""The network, its heads and their losses."""
