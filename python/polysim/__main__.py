"""`python -m polysim`."""

from polysim.cli import main

if __name__ == "__main__":
    main()
