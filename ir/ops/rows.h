// The rows of the operator table, a function for each file.
#pragma once

#include "absl/types/span.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// Operators that compute.
absl::Span<const Op> ConvOps();
absl::Span<const Op> PoolOps();
absl::Span<const Op> EinsumOps();
absl::Span<const Op> LayerOps();
absl::Span<const Op> ImageOps();
absl::Span<const Op> RecurrentOps();
absl::Span<const Op> AttentionOps();
absl::Span<const Op> FourierOps();
absl::Span<const Op> UnaryOps();
absl::Span<const Op> BinaryOps();
absl::Span<const Op> MixedOps();
absl::Span<const Op> CastOps();
absl::Span<const Op> RandomOps();
absl::Span<const Op> QuantizeOps();
absl::Span<const Op> ReduceOps();
absl::Span<const Op> SoftmaxOps();
absl::Span<const Op> NormalizationOps();
absl::Span<const Op> MatMulOps();

// Operators that move data or describe it.
absl::Span<const Op> ConcatOps();
absl::Span<const Op> GatherOps();
absl::Span<const Op> GenerateOps();
absl::Span<const Op> PadOps();
absl::Span<const Op> RepeatOps();
absl::Span<const Op> ReshapeOps();
absl::Span<const Op> ResizeOps();
absl::Span<const Op> ScatterOps();
absl::Span<const Op> SelectOps();
absl::Span<const Op> SliceOps();
absl::Span<const Op> TransposeOps();
absl::Span<const Op> TriangularOps();
absl::Span<const Op> PackOps();
absl::Span<const Op> TextOps();

// ONNX Runtime's operators.
absl::Span<const Op> VendorAttentionOps();
absl::Span<const Op> VendorFusedOps();
absl::Span<const Op> VendorNormalizationOps();
absl::Span<const Op> VendorQuantizedOps();

}  // namespace untwist::internal
