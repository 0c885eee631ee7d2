"""`python -m betabayes`."""

from betabayes.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
