"""Input for molecular dynamics: a bead for each unit, in the files of three programs."""
