"""Where jitc is installed. The copy of this package that pip installs has another such file."""

import os

# This package is in LIBDIR/jitc/python, or is a link to the one that is.
FOLDER = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
