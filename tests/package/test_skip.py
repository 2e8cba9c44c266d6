"""Skipping a pass of onnxsim or onnxslim leaves what that pass would have taken."""

import warnings

import numpy as np
import pytest
import untwist
from graphs import detector, model_of, ops

ONNXSIM = """nop eliminate_nop_cast eliminate_nop_dropout eliminate_nop_flatten extract_constant_to_initializer
eliminate_consecutive_idempotent_ops eliminate_if_with_const_cond eliminate_nop_monotone_argmax eliminate_nop_pad
eliminate_nop_concat eliminate_nop_split eliminate_nop_expand eliminate_shape_gather eliminate_slice_after_shape
eliminate_nop_transpose fuse_add_bias_into_conv fuse_bn_into_conv fuse_consecutive_concats fuse_consecutive_log_softmax
fuse_consecutive_reduce_unsqueeze fuse_consecutive_squeezes fuse_consecutive_squeeze_unsqueeze
fuse_consecutive_transposes fuse_matmul_add_bias_into_gemm fuse_pad_into_conv fuse_pad_into_pool
fuse_transpose_into_gemm fuse_concat_into_reshape eliminate_nop_reshape eliminate_nop_with_unit
eliminate_common_subexpression fuse_qkv fuse_consecutive_unsqueezes eliminate_deadend eliminate_identity
eliminate_shape_op fuse_consecutive_slices eliminate_unused_initializer eliminate_duplicate_initializer rewrite_where
eliminate_loop_with_const_trip_count eliminate_optional_get_element eliminate_optional_has_element eliminate_nop_reduce
eliminate_nop_softmax eliminate_reshape_around_elementwise eliminate_reshape_family_on_constant
eliminate_sequence_at_construct eliminate_sequence_length_construct fuse_attention fuse_consecutive_mul
fuse_consecutive_reduce fuse_consecutive_reshapes fuse_gelu fuse_gqa fuse_layer_norm fuse_mul_into_conv
fuse_preceding_mul_into_conv fuse_reshape_family fuse_lp_normalization fuse_rms_norm fuse_rope fuse_split_gather_concat
rewrite_arg_reduce_select_last_index rewrite_bool_where"""

ONNXSLIM = """constant_folding graph_fusion dead_node_elimination subexpression_elimination weight_tying FusionConvMul
FusionConvTransposeMul FusionReduce FusionConcatReshape FusionGemm FusionGemmMul FusionGemmAdd FusionConvBN
FusionConvTransposeBN FusionPadConv FusionGelu FusionConvAdd FusionConvTransposeAdd EliminationTranspose
EliminationReshape EliminationTransposeAsReshape EliminationTransposeViewTranspose EliminationUnsqueeze EliminationSlice
EliminationConcat EliminationReshapeAs"""

WEIGHTS = {
    "w": (4, 4, 3, 3),
    "point": (4, 4, 1, 1),
    "channels": (4, 1, 1),
    "vector": (4,),
    "matrix": (8, 8),
    "row": (8,),
    "pads": np.array([0, 0, 1, 1, 0, 0, 1, 1]),
    "no_pads": np.zeros(8, np.int64),
    "same": np.array([1, 4, 8, 8]),
    "one": np.array(1, np.float32),
    "from": np.array([1]),
    "to": np.array([99]),
    "axis": np.array([2]),
}


def graph(nodes):
    inputs = "float[1, 4, 8, 8] x, float[1, 4, 8, 8] z, bool[8] c, float[6, 8] rows"
    model = model_of(f"({inputs}) => (float y) {{ {nodes} }}", **WEIGHTS)
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return model


def test_every_name_is_taken_and_a_misspelt_one_is_not():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert untwist.simplify(detector(), skipped_optimizers=(ONNXSIM + " " + ONNXSLIM).split())[1]
    with pytest.raises(untwist.Error, match="fuse_bn_into_con"):
        untwist.simplify(detector(), skipped_optimizers=["fuse_bn_into_con"])


def test_work_that_cannot_be_skipped_gets_a_warning():
    with pytest.warns(UserWarning, match="always does the work of eliminate_deadend"):
        untwist.simplify(detector(), skipped_optimizers=["eliminate_deadend"])


@pytest.mark.parametrize(
    ("name", "op", "nodes"),
    [
        ("constant_folding", "Sqrt", "a = Sqrt(row) y = Add(x, a)"),
        ("graph_fusion", "Mul", "a = Conv(x, w) y = Mul(a, channels)"),
        ("eliminate_nop_cast", "Cast", "a = Cast<to = 1>(x) y = Sin(a)"),
        ("eliminate_nop_dropout", "Dropout", "a = Dropout(x) y = Sin(a)"),
        ("eliminate_nop_pad", "Pad", "a = Pad(x, no_pads) y = Conv(a, w)"),
        ("eliminate_nop_concat", "Concat", "a = Concat<axis = 1>(x) y = Sin(a)"),
        ("eliminate_nop_split", "Split", "a = Split<axis = 1>(x) y = Sin(a)"),
        ("eliminate_nop_expand", "Expand", "a = Expand(x, same) y = Add(a, z)"),
        ("eliminate_nop_with_unit", "Mul", "a = Mul(x, one) y = Sin(a)"),
        ("eliminate_consecutive_idempotent_ops", "Relu", "a = Relu(x) y = Relu(a)"),
        ("rewrite_where", "Not", "a = Not(c) y = Where(a, x, z)"),
        (
            "fuse_bn_into_conv",
            "BatchNormalization",
            "a = Conv(x, w) y = BatchNormalization(a, vector, vector, vector, vector)",
        ),
        ("fuse_pad_into_conv", "Pad", "a = Pad(x, pads) y = Conv(a, w)"),
        ("fuse_pad_into_pool", "Pad", "a = Pad(x, pads) y = AveragePool<kernel_shape = [3, 3]>(a)"),
        ("fuse_add_bias_into_conv", "Add", "a = Conv(x, w) y = Add(a, channels)"),
        ("fuse_add_bias_into_conv", "Add", "a = Conv(x, w) b = Add(a, channels) y = Conv(b, point)"),
        ("fuse_mul_into_conv", "Mul", "a = Conv(x, w) y = Mul(a, channels)"),
        ("fuse_preceding_mul_into_conv", "Mul", "a = Mul(x, channels) y = Conv(a, w)"),
        ("fuse_consecutive_mul", "Mul", "a = Mul(x, row) y = Mul(a, row)"),
        ("fuse_consecutive_slices", "Slice", "a = Slice(x, from, to, axis) y = Slice(a, from, to, axis)"),
        ("fuse_consecutive_concats", "Concat", "a = Concat<axis = 1>(x, z) y = Concat<axis = 1>(a, x)"),
        (
            "fuse_consecutive_transposes",
            "Transpose",
            "a = Transpose<perm = [0, 2, 3, 1]>(x) y = Transpose<perm = [0, 2, 3, 1]>(a)",
        ),
        ("fuse_consecutive_log_softmax", "Log", "a = Softmax(x) y = Log(a)"),
        ("fuse_matmul_add_bias_into_gemm", "MatMul", "a = MatMul(rows, matrix) y = Add(a, row)"),
        ("fuse_transpose_into_gemm", "Transpose", "a = Transpose(rows) y = Gemm(rows, a)"),
    ],
)
def test_what_the_pass_would_take_stays(name, op, nodes):
    model = graph(nodes)
    assert ops(untwist.optimize(model)[0]).count(op) < ops(model).count(op)
    assert ops(untwist.optimize(model, skip=[name], verify=True)[0]).count(op) == ops(model).count(op)


@pytest.mark.parametrize(
    "nodes",
    [
        "a = MatMul(rows, matrix) y = Add(a, row)",
        "a = Transpose(rows) y = MatMul(rows, a)",
        "a = MatMul(rows, matrix) b = Add(a, row) y = MatMul(b, matrix)",
        "g = Gemm(rows, matrix) s = Sin(g) a = Add(rows, row) b = MatMul(a, matrix) y = Mul(s, b)",
        "a = Transpose<perm = [0, 3, 1, 2]>(last) b = Conv(a, point) y = Transpose<perm = [0, 2, 3, 1]>(b)",
    ],
)
def test_no_rule_makes_a_gemm_once_one_is_skipped(nodes):
    model = graph(nodes)
    model.graph.input.extend(model_of("(float[1, 8, 8, 4] last) => () {}").graph.input)
    assert ops(untwist.optimize(model)[0]).count("Gemm") > ops(model).count("Gemm")
    result, _ = untwist.optimize(model, skip=["matmul-as-gemm"], verify=True)
    assert ops(result).count("Gemm") == ops(model).count("Gemm")


def test_skipping_gemms_still_folds_into_convs():
    assert "BatchNormalization" not in ops(untwist.slim(detector(), skip_fusion_patterns=["FusionGemm"]))


def test_equal_weights_stay_apart_on_request():
    ones = np.ones(4, np.float32)
    nodes = "i = Identity(x) a = Conv(i, w, first) b = Sin(a) y = Conv(b, w, second)"
    model = model_of(
        f"(float[1, 4, 8, 8] x) => (float[1, 4, 4, 4] y) {{ {nodes} }}", w=(4, 4, 3, 3), first=ones, second=ones
    )

    def biases(**arguments):
        result, ok = untwist.simplify(model, **arguments)
        assert ok
        return {node.input[2] for node in result.graph.node if node.op_type == "Conv"}

    assert len(biases()) == 1
    assert biases(skipped_optimizers=["eliminate_duplicate_initializer"]) == {"first", "second"}
