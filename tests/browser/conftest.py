"""One Chromium for all the tests of the timeline."""

import pytest


def pytest_ignore_collect(config):
    # A GPU host need not have a browser, and these tests use no GPU.
    return config.getoption("--gpu") or None


@pytest.fixture(scope="session")
def chromium():
    from page import start_chromium

    driver = start_chromium()
    yield driver
    driver.quit()


@pytest.fixture
def page(chromium, bench):
    """Fails the test if the page threw, or tried what its policy forbids."""
    from page import Page

    opened = Page(chromium, bench)
    yield opened
    assert opened.complaints() == []
