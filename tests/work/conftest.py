from tests.baselines.conftest import planted, version  # noqa: F401
