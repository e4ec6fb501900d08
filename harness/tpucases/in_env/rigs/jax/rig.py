"""JAX's rig. It is the same on every device: the virtual TPU is a backend, as a real one is."""

import os
from typing import Any, Callable, List

import jax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ...process.messages import Evidence
from ..rig import Rig, RigError, Tell
from .hosts import run_hosts


class JaxRig(Rig):
    """A mesh takes the place of TensorFlow's strategy."""

    _quotes_python_errors = True

    @property
    def older_libtpu(self) -> str:
        """The library of a libtpu release that is older than this JAX."""
        return self._request.lent["older_libtpu"]

    @property
    def older_jaxlib(self) -> str:
        """A folder for `PYTHONPATH` that holds only a jaxlib which is older than this JAX."""
        folder = self.tmp / "older"
        folder.mkdir()
        (folder / "jaxlib").symlink_to(self._request.lent["older_jaxlib"])
        return str(folder)

    @property
    def transformers_4(self) -> str:
        """A folder for `sys.path` with the last Transformers that has TensorFlow and Flax classes."""
        return os.path.dirname(self._request.lent["transformers_4"])

    @property
    def transformers_5(self) -> str:
        """A folder for `sys.path` with a Transformers that has none."""
        return os.path.dirname(self._request.lent["transformers_5"])

    def devices(self) -> List[Any]:
        """The chosen device's cores. The first call starts JAX's runtime."""
        device = self._request.device
        platform = "tpu" if "tpu" in device else device
        try:
            devices: List[Any] = jax.devices()
        except Exception as error:
            raise RigError(f"JAX {jax.__version__} cannot start it. {_INSTALL[platform]} It said: {error}") from error
        if devices[0].platform != platform:
            raise RigError(f"JAX {jax.__version__} fell back to {devices[0].platform}. {_INSTALL[platform]}")
        self._tell(Evidence(self._request.evidence))
        return devices

    def mesh(self) -> Any:
        """All the cores, along one axis named "data"."""
        return Mesh(self.devices(), "data")

    def compile(self, function: Callable[..., Any], **options: Any) -> Any:
        """`jax.jit`, for the chosen device."""
        self.devices()
        return jax.jit(function, **options)

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run one step on all the cores, each of which gets the arguments whole."""
        return self.compile(function)(*jax.device_put(arguments, NamedSharding(self.mesh(), PartitionSpec())))

    def hosts(self, function: Callable[[], Any], count: int = 2) -> None:
        """Run the function on that many processes with CPU devices. The first of them to fail ends the check."""

        def job(tell: Tell) -> None:
            self._tell = tell
            function()

        run_hosts(job, count, self._request, self._tell)


_INSTALL = {
    "tpu": (
        "Install JAX with its libtpu: pip install 'jax[tpu]', or let --jax VERSION build an environment. With "
        "--no-compiler, the virtual TPU needs none."
    ),
    "gpu": "Install a CUDA build: pip install 'jax[cuda12]', or add --with 'jax[cuda12]' to --jax VERSION.",
    "cpu": "Reinstall jax and jaxlib.",
}
