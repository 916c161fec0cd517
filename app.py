"""`python app.py` serves CohortLens, with the options of `cohortlens serve`. `server` is for WSGI servers."""

import sys

if __name__ == "__main__":
    from cohortlens_app.cli import main

    sys.exit(main(["serve", *sys.argv[1:]]))

from cohortlens_app.web.app import create_app

server = create_app().server
