// For each rule, a graph on which it fires.
#pragma once

#include <ostream>

namespace untwist::internal {

struct Example {
  const char* rule;
  bool is_exact;
  const char* text;

  friend std::ostream& operator<<(std::ostream& stream, const Example& example) { return stream << example.rule; }
};

inline constexpr Example kExamples[] = {
    {"compose-views", true,
     "x: f32[2,3]; a = Transpose(x); b = Cast(a, to=1); c = Reshape(b, [3,2]); y = Transpose(c)"},
    {"move-views", true, "x: f32[2,3]; a = Transpose(x); y = Relu(a)"},
    {"fold-constants", true, "x: f32[2]; c = Neg([1.0,2.0]); y = Max(x, c)"},
    {"drop-identities", true, "x: f32[2]; y = Cast(x, to=1)"},
    {"merge-clips", true, "x: f32[9]; a = Clip(x, -1.0, 0.5); y = Clip(a, -0.5, 1.0)"},
    {"fold-pads", true, "x: f32[1,2,4]; w: f32[3,2,2]; p = Pad(x, [0,0,1,0,0,1]); y = Conv(p, w)"},
    {"matmul-as-gemm", true, "x: f32[2,3]; z: f32[3,4]; y = MatMul(x, z)"},
    {"transposes-into-gemm", true, "x: f32[3,2]; z: f32[3,4]; a = Transpose(x); y = Gemm(a, z)"},
    {"add-into-gemm", false, "x: f32[2,3]; z: f32[3,4]; b: f32[4]; m = MatMul(x, z); y = Add(m, b)"},
    {"drop-neutrals", true, "x: f32[2]; y = Mul(x, 1.0)"},
    {"drop-round-trips", true, "x: f32[2]; a = Neg(x); y = Neg(a)"},
    {"merge-casts", true, "x: f16[2]; a = Cast(x, to=1); y = Cast(a, to=11)"},
    {"swap-where", true, "c: bool[4]; x: f32[4]; z: f32[4]; n = Not(c); y = Where(n, x, z)"},
    {"drop-expands", true, "x: f32[3,1]; z: f32[3,4]; e = Expand(x, [3,4]); y = Sub(z, e)"},
    {"drop-zeros", false, "x: f32[2]; y = Add(x, 0.0)"},
    {"drop-zero-states", true,
     "x: f32[3,1,2]; w: f32[1,2,2] = random; h: f32[1,1,2] = [0,0]; y = RNN(x, w, w, _, _, h, hidden_size=2)"},
    {"move-selections", true, "x: f32[4,3]; e = Exp(x); y = Gather(e, 1)"},
    {"merge-crops", true, "x: f32[H,W]; a = Slice(x, [1], [-1], [0]); y = Slice(a, [1], [-1], [1])"},
    {"gather-of-range-as-slice", true, "x: f32[N]; t: f32[8,2]; n = Size(x); r = Range(0, n, 1); y = Gather(t, r)"},
    {"move-scalars", false, "x: f32[2,3]; z: f32[3,4]; m = MatMul(x, z); y = Mul(m, 0.1)"},
    {"merge-selections", true, "x: f32[9]; a = Slice(x, [1], [8]); y = Gather(a, [2,0])"},
    {"merge-concats", true, "x: f32[2]; z: f32[3]; a = Concat(x, z, axis=0); y = Concat(a, x, axis=0)"},
    {"drop-empty-parts", true, "x: f32[2]; z: f32[0]; y = Concat(x, z, x, axis=0)"},
    {"gather-nd-as-gather", true, "x: f32[3,4]; i: i64[2,1]; y = GatherND(x, i)"},
    {"scatter-as-copies", true, "x: f32[4,3]; u: f32[2,3]; i: i64[2,1] = [1,2]; y = ScatterND(x, i, u)"},
    {"drop-casts-around-copies", true, "x: f16[4]; a = Cast(x, to=1); s = Slice(a, [1], [3]); y = Cast(s, to=10)"},
    {"cancel-reshapes", true,
     "x: f32[N]; s = Shape(x); h = Div(s, [2]); t = Concat(h, [2], axis=0); r = Reshape(x, t, allowzero=1); "
     "a = Relu(r); y = Reshape(a, s, allowzero=1)"},
    {"drop-unread-results", true, "x: f32[2]; a, mask = Dropout(x); y = Relu(a); return y"},
    {"resize-by-scales", true, "x: f32[N,2]; s = Shape(x); t = Mul(s, [2,1]); y = Resize(x, _, _, t)"},
    {"dilate-conv", false,
     "x: f32[1,3,2]; w: f32[1,1,2] = random; t = Transpose(x, perm=[2,0,1]); c = Conv(t, w); "
     "y = Transpose(c, perm=[1,2,0])"},
    {"fuse-arithmetic", false, "x: f32[2]; a = Mul(x, 0.1); y = Mul(a, 3.0)"},
    {"fuse-across-relu", false, "x: f32[9]; a = Mul(x, 0.1); r = Relu(a); y = Mul(r, 3.0)"},
    {"fold-into-weights", false, "x: f32[2,3]; w: f32[3,4] = random; m = MatMul(x, w); y = Mul(m, 0.1)"},
    {"fold-before-conv", false, "x: f32[1,2,4]; w: f32[3,2,2] = random; a = Mul(x, 0.1); y = Conv(a, w)"},
    {"batch-norm-as-arithmetic", false, "x: f32[4,2]; c: f32[2] = [1,2]; y = BatchNormalization(x, c, c, c, c)"},
    {"fuse-gelu", false,
     "opset 20; x: f32[9]; a = Div(x, 1.4142135); e = Erf(a); b = Add(e, 1.0); c = Mul(x, b); y = Mul(c, 0.5)"},
    {"fuse-hard-swish", false, "x: f32[9]; g = HardSigmoid(x, alpha=0.16666667); y = Mul(g, x)"},
    {"fuse-layer-norm", false,
     "x: f32[4]; m = ReduceMean(x); c = Sub(x, m); p = Mul(c, c); v = ReduceMean(p); a = Add(v, 0.25); s = Sqrt(a); "
     "y = Div(c, s)"},
    {"split-weights", false, "x: f32[2,3]; w: f32[3,4] = random; m = MatMul(x, w); p, q = Split(m, axis=1)"},
    {"lower-einsums", false, "x: f32[2,3]; y = Einsum(x, equation=\"ij->ji\")"},
    {"fuse-batch-norm", false, "x: f32[2,4]; m = Mul(x, [0.1,1.0,2.0,3.0]); y = Add(m, 1.0)"},
    {"fuse-rms-norm", false,
     "opset 23; x: f32[4]; p = Mul(x, x); v = ReduceMean(p); a = Add(v, 0.25); s = Sqrt(a); y = Div(x, s)"},
    {"fuse-softmax", false, "x: f32[2,4]; s = Softmax(x); y = Log(s)"},
    {"fuse-prelu", false, "x: f32[9]; c = Less(x, 0.0); m = Mul(x, 0.25); y = Where(c, m, x)"},
    {"fold-before-product", false, "x: f32[2,3]; w: f32[3,4] = random; a = Mul(x, [0.1,2.0,3.0]); y = MatMul(a, w)"},
    {"compose-maps", false, "x: f32[2,3]; w: f32[3,3] = random; a = MatMul(x, w); y = MatMul(a, w)"},
    {"add-maps", false, "x: f32[2,3]; w: f32[3,3] = random; a = MatMul(x, w); y = Add(a, x)"},
    {"distribute-maps", false,
     "x: f32[2,3]; z: f32[2,2]; w: f32[5,4] = random; j = Concat(x, z, axis=1); y = MatMul(j, w)"},
    {"commute-maps", false, "x: f32[1,2,4]; w: f32[3,2,1] = random; c = Conv(x, w); y = GlobalAveragePool(c)"},
    {"convolve-patches", false,
     "x: f32[1,3,4,4]; w: f32[2,12,1,1] = random; s = SpaceToDepth(x, blocksize=2); y = Conv(s, w)"},
    {"pointwise-conv-as-gemm", false,
     "x: f32[1,4,2]; w: f32[3,2,1] = random; t = Transpose(x, perm=[0,2,1]); y = Conv(t, w)"},
};

}  // namespace untwist::internal
