"""usage: bundle_viewer.py VIEWER_FOLDER OUTPUT"""

import sys
from pathlib import Path

Path(sys.argv[2]).write_text("<!doctype html><meta charset=utf-8><body><!--DATA--></body>\n")
