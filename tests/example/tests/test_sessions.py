import sessions


def test_summary():
    assert sessions.finish("fixture", 3) == "fixture: 3 steps"
