import pager


def test_page():
    assert pager.page("fixture is down") == "PAGE: fixture is down"
