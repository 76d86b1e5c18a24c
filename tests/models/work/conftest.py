from tests.models.baselines.conftest import planted, version  # noqa: F401
