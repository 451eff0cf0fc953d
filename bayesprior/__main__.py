"""`python -m bayesprior` is the command line."""

from bayesprior.cli import main

main()
