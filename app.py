"""What a Hugging Face Space runs. `python app.py` is `drkqg serve`."""

import sys

from drkqg.cli import main

if __name__ == "__main__":
    main(["serve", *sys.argv[1:]])
