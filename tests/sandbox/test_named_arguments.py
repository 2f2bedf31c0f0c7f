from plasticity.sandbox import backends
from plasticity.sandbox.backends import Mount, SandboxPolicy
from plasticity.sandbox.runner import Sandbox
from plasticity.util.stop_signal import StopSignal
from tests.support.studies import need


def test_keyword_arguments_keep_their_names(tmp_path):
    need("bwrap", "bubblewrap")
    mounts = [Mount("INVENTORY", tmp_path), Mount("SCRATCH", tmp_path, writable=True)]
    functions = {"join": lambda a, b: f"a={a} b={b}"}
    with Sandbox(SandboxPolicy(backends.NATIVE), mounts, StopSignal(), functions, {}) as sandbox:
        assert "a=1 b=2" in sandbox.python("print(join(b='2', a='1'))", 20).text
