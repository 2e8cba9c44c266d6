#include "frontend/api/peer_passes.h"

#include "absl/strings/str_split.h"

namespace untwist::internal {
namespace {

// As of onnxsim 0.8.1 and onnxslim 0.1.98, with the further passes of onnxoptimizer, which older onnxsims ran.
constexpr PeerPass kPasses[] = {
    {"constant_folding", "fold-constants"},
    {"graph_fusion", "", PeerPass::kByAllButFolding},
    {"eliminate_duplicate_initializer weight_tying", "", PeerPass::kSharesConstants},

    {"eliminate_nop_cast", "drop-identities merge-casts drop-casts-around-copies"},
    {"eliminate_nop_dropout", "drop-identities drop-unread-results"},
    {"eliminate_nop_pad", "drop-identities fold-pads"},
    {"eliminate_nop_concat", "drop-identities merge-concats merge-selections"},
    {"eliminate_nop_split", "drop-identities merge-selections"},
    {"eliminate_nop_expand", "drop-identities drop-expands"},
    {"eliminate_nop_with_unit", "drop-neutrals drop-zeros drop-empty-parts fuse-arithmetic"},
    {"dead_node_elimination", "drop-identities drop-neutrals drop-zeros"},
    {"eliminate_consecutive_idempotent_ops", "drop-round-trips merge-clips"},
    {"rewrite_where", "swap-where"},

    {"fuse_bn_into_conv FusionConvBN FusionConvTransposeBN", "batch-norm-as-arithmetic"},
    {"fuse_pad_into_conv fuse_pad_into_pool FusionPadConv", "fold-pads"},
    {"fuse_add_bias_into_conv fuse_mul_into_conv FusionConvAdd FusionConvMul FusionConvTransposeAdd "
     "FusionConvTransposeMul",
     "fold-into-weights fold-before-conv compose-maps add-maps distribute-maps commute-maps"},
    {"fuse_preceding_mul_into_conv", "fold-before-conv"},
    {"fuse_consecutive_mul", "fuse-arithmetic fuse-across-relu move-scalars"},
    // Without this rule no Gemm is made or changed.
    {"fuse_matmul_add_bias_into_gemm fuse_matmul_add_bias_into_gemm_batched FusionGemm FusionGemmAdd FusionGemmMul",
     "matmul-as-gemm"},
    {"fuse_transpose_into_gemm", "transposes-into-gemm"},

    {"fuse_consecutive_slices fuse_split_gather_concat EliminationSlice", "merge-selections merge-crops"},
    {"fuse_consecutive_concats EliminationConcat", "merge-concats merge-selections"},
    {"fuse_consecutive_transposes EliminationTranspose EliminationTransposeViewTranspose", "compose-views"},
    {"adjust_slice_and_matmul", "move-selections split-weights"},
    {"replace_einsum_with_matmul", "lower-einsums"},
    {"rewrite_gathernd_to_gather", "gather-nd-as-gather"},

    {"fuse_consecutive_log_softmax", "fuse-softmax"},
    {"fuse_gelu FusionGelu", "fuse-gelu"},
    {"fuse_layer_norm", "fuse-layer-norm"},
    {"fuse_rms_norm", "fuse-rms-norm"},
    {"fuse_rope", "fuse-rotary-embedding"},
    {"fuse_attention fuse_gqa", "fuse-attention"},

    {"nop adjust_add eliminate_nop_monotone_argmax eliminate_nop_reduce eliminate_nop_softmax "
     "eliminate_optional_get_element eliminate_optional_has_element fuse_consecutive_reduce fuse_lp_normalization "
     "fuse_qkv lift_lexical_references rename_input_output rewrite_arg_reduce_select_last_index rewrite_bool_where "
     "rewrite_input_dtype split_init split_predict",
     ""},

    {"eliminate_common_subexpression subexpression_elimination eliminate_deadend eliminate_unused_initializer "
     "eliminate_identity extract_constant_to_initializer set_unique_name_for_nodes "
     "eliminate_if_with_const_cond eliminate_loop_with_const_trip_count eliminate_sequence_at_construct "
     "eliminate_sequence_length_construct "
     "eliminate_shape_gather eliminate_shape_op eliminate_slice_after_shape fuse_concat_into_reshape "
     "FusionConcatReshape EliminationReshapeAs "
     "eliminate_nop_flatten eliminate_nop_reshape eliminate_nop_transpose eliminate_reshape_around_elementwise "
     "eliminate_reshape_family_on_constant fuse_consecutive_reduce_unsqueeze fuse_consecutive_reshapes "
     "fuse_consecutive_squeeze_unsqueeze fuse_consecutive_squeezes fuse_consecutive_unsqueezes fuse_reshape_family "
     "EliminationReshape EliminationTransposeAsReshape EliminationUnsqueeze FusionReduce",
     "", PeerPass::kAlwaysDone},
};

}  // namespace

const PeerPass* FindPeerPass(absl::string_view name) {
  for (const PeerPass& pass : kPasses) {
    for (const absl::string_view one : absl::StrSplit(pass.names, ' ')) {
      if (one == name) return &pass;
    }
  }
  return nullptr;
}

}  // namespace untwist::internal
