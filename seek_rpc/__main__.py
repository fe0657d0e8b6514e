import sys

from seek_rpc.cli.main import main

sys.exit(main())
