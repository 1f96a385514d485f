import sys

from lite.cli.main import main

sys.exit(main())
