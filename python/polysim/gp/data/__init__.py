"""From a table to the rows that a process learns from. Nothing here needs torch."""
