"""`python -m skysift_tools` is the `skysift` command."""

from skysift_tools.cli.main import main

main()
