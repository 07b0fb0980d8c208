"""Real servers and a real browser, for any test that needs them."""

from contextlib import ExitStack

import pytest

from benchmarks.driver import FAST_CACHE, WAIT_MS, Server, chromium


@pytest.fixture(scope="session")
def fast_cache():
    """One folder for the fast path's graphs, which are slow to make."""
    FAST_CACHE.mkdir(parents=True, exist_ok=True)
    return FAST_CACHE


@pytest.fixture
def serve(tmp_path_factory):
    """Start the app with these flags. It is stopped after the test."""
    with ExitStack() as servers:

        def start(*flags, **options):
            return servers.enter_context(Server(tmp_path_factory.mktemp("server"), *flags, **options))

        yield start


@pytest.fixture(scope="session")
def echo_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="module")  # Playwright runs an event loop in this thread, which other modules may not expect.
def browser():
    with ExitStack() as stack:
        try:
            browser = stack.enter_context(chromium())
        except FileNotFoundError as error:
            pytest.skip(str(error))
        yield browser


@pytest.fixture
def new_page(browser):
    """Open a page as a new visitor."""
    with ExitStack() as contexts:

        def open_page(**options):
            context = contexts.enter_context(browser.new_context(**options))
            context.set_default_timeout(WAIT_MS)
            return context.new_page()

        yield open_page
