"""The peers, from file to file. Each imports its own library, so that its memory holds no other's."""

import signal
import time
from collections.abc import Callable
from pathlib import Path

WARM_UP = """
<ir_version: 8, opset_import: ["" : 17]>
warm_up (float[n, 2] x) => (float[2, n] y) {
  one = Constant<value = float {1}>()
  two = Add(one, one)
  scaled = Mul(x, two)
  y = Transpose<perm = [1, 0]>(scaled)
}
"""


def run_onnxruntime(source: str, target: str) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # The levels above this one write operators of the domain com.microsoft.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = target
    # Packing weights serves only a session that will run.
    options.add_session_config_entry("session.disable_prepacking", "1")
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run_onnxslim(source: str, target: str) -> None:
    import onnx
    import onnxslim

    onnx.save(onnxslim.slim(source), target)


def run_onnxsim(source: str, target: str) -> None:
    import onnx
    import onnxsim

    onnx.save(onnxsim.simplify(source, certify=False)[0], target)


def run_onnxscript(source: str, target: str) -> None:
    import onnx_ir
    import onnxscript.optimizer

    model = onnx_ir.external_data.load_to_model(onnx_ir.load(source))
    # By default it folds no operand of more than 8,192 elements. More than its two rounds only took longer.
    onnxscript.optimizer.optimize(model, input_size_limit=2**31, output_size_limit=2**31)
    onnx_ir.save(model, target)


# By the name of the package.
PEERS: dict[str, Callable[[str, str], None]] = {
    "onnxruntime": run_onnxruntime,
    "onnxslim": run_onnxslim,
    "onnxsim": run_onnxsim,
    "onnxscript": run_onnxscript,
}


def time_peer(name: str, source: str, target: str, give_up: float = 0) -> float:
    """Seconds from file to file, once a tiny model has made the peer import all that it needs.

    After `give_up` seconds, unless that is 0, an alarm ends the process.
    """
    import onnx.parser

    tiny = str(Path(target).with_name("warm_up.onnx"))
    onnx.save(onnx.parser.parse_model(WARM_UP), tiny)
    PEERS[name](tiny, f"{tiny}.out.onnx")
    signal.setitimer(signal.ITIMER_REAL, give_up)
    start = time.perf_counter()
    PEERS[name](source, target)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return time.perf_counter() - start
