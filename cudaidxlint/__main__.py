import sys

from cudaidxlint.cli.main import main

sys.exit(main())
