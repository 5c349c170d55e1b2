import contextlib
import os

import pytest

from chart.control_plane import ControlPlane


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    with contextlib.ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        # These would override --kubeconfig.
        for name in [name for name in os.environ if name.startswith("HELM_")]:
            patch.delenv(name)
        patch.setenv("KUBECACHEDIR", str(directory / "cache"))
        yield ControlPlane(stack, directory)
