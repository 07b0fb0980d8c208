"""What the user is told when a model has to be downloaded, and when that fails."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import constants
from huggingface_hub.errors import GatedRepoError, HFValidationError, HTTPError, RepositoryNotFoundError

from drkqg.errors import DrkqgError


@contextmanager
def downloading(name: str) -> Iterator[None]:
    try:
        yield
    except GatedRepoError as error:
        raise DrkqgError(f"The model {name} is gated: accept its terms on the Hub, and run `hf auth login`.") from error
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise DrkqgError(f"The model {name} is neither a folder nor a model on the Hugging Face Hub.") from error
    except (OSError, HTTPError, RuntimeError) as error:  # A transfer that breaks off raises one of the last two.
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            fix = f"make room in {constants.HF_HUB_CACHE}, or set HF_HOME to a folder that can be written"
        elif constants.HF_HUB_OFFLINE:
            fix = "unset HF_HUB_OFFLINE for the first run"
        else:
            fix = f"check its name and the connection to {constants.ENDPOINT}, then run this again"
        raise DrkqgError(f"The model {name} is not on this machine and could not be downloaded: {fix}.") from error
