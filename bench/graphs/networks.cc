#include "bench/graphs/networks.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"

namespace untwist::internal {
namespace {

// Writes statements, and names their values.
class Writer {
 public:
  template <typename... Arguments>
  std::string Input(absl::string_view type, const Arguments&... arguments) {
    return Statement(": " + absl::Substitute(type, arguments...));
  }

  template <typename... Arguments>
  std::string Weight(absl::string_view type, const Arguments&... arguments) {
    return Statement(absl::StrCat(": ", absl::Substitute(type, arguments...), " = random"));
  }

  template <typename... Arguments>
  std::string Op(absl::string_view call, const Arguments&... arguments) {
    return Statement(" = " + absl::Substitute(call, arguments...));
  }

  std::string ToChannelsFirst(const std::string& x) { return Op("Transpose($0, perm=[0,3,1,2])", x); }
  std::string ToChannelsLast(const std::string& x) { return Op("Transpose($0, perm=[0,2,3,1])", x); }
  std::string Conv(const std::string& x, const std::string& weight) {
    return Op("Conv($0, $1, pads=[1,1,1,1])", x, weight);
  }

  // x * scale + shift, along the last axis.
  std::string Affine(const std::string& x, int width) {
    const std::string scaled = Op("Mul($0, $1)", x, Weight("f32[$0]", width));
    return Op("Add($0, $1)", scaled, Weight("f32[$0]", width));
  }

  std::string Normalized(const std::string& x, int width) {
    return Op("LayerNormalization($0, $1)", x, Weight("f32[$0]", width));
  }

  std::string Linear(const std::string& x, int width) {
    const std::string product = Op("MatMul($0, $1)", x, Weight("f32[$0,$0]", width));
    return Op("Add($0, $1)", product, Weight("f32[$0]", width));
  }

  // On [batch, tokens, width].
  std::string Attend(const std::string& x, int tokens, int width, int heads) {
    const auto split = [&] {
      const std::string cut = Op("Reshape($0, [0,$1,$2,$3])", Linear(x, width), tokens, heads, width / heads);
      return Op("Transpose($0, perm=[0,2,1,3])", cut);
    };
    const std::string queries = split();
    const std::string keys = Op("Transpose($0, perm=[0,1,3,2])", split());
    const std::string values = split();
    const std::string scores = Op("Div($0, $1.0)", Op("MatMul($0, $1)", queries, keys), 4 * width);
    const std::string mixed = Op("MatMul($0, $1)", Op("Softmax($0)", scores), values);
    return Linear(Op("Reshape($0, [0,$1,$2])", Op("Transpose($0, perm=[0,2,1,3])", mixed), tokens, width), width);
  }

  // Rotates the rows and the columns of an NHWC image.
  std::string Rolled(std::string x, int side, int by) {
    for (const int axis : {1, 2}) {
      const std::string head = Op("Slice($0, [0], [$1], [$2])", x, by, axis);
      x = Op("Concat($0, $1, axis=$2)", Op("Slice($0, [$1], [$2], [$3])", x, by, side, axis), head, axis);
    }
    return x;
  }

  // Through 8 bits and back.
  std::string Rounded(const std::string& x, const std::string& scale) {
    return Op("DequantizeLinear($0, $1)", Op("QuantizeLinear($0, $1)", x, scale), scale);
  }

  const std::string& text() const { return text_; }

 private:
  std::string Statement(const std::string& rest) {
    std::string name = absl::StrCat("t", count_++);
    absl::StrAppend(&text_, name, rest, "\n");
    return name;
  }

  std::string text_;
  int count_ = 0;
};

}  // namespace

std::string ChannelsLastResNet(int blocks, int channels, int side, const std::string& batch) {
  Writer w;
  const auto layer = [&](const std::string& x) {
    const std::string weight = w.Weight("f32[$0,$0,3,3]", channels);
    const std::string y = w.ToChannelsLast(w.Conv(w.ToChannelsFirst(x), weight));
    return w.Affine(w.Op("Sub($0, $1)", y, w.Weight("f32[$0]", channels)), channels);
  };
  std::string x = w.Input("f32[$0,$1,$1,$2]", batch, side, channels);
  for (int block = 0; block < blocks; ++block) {
    x = w.Op("Relu($0)", w.Op("Add($0, $1)", x, layer(w.Op("Relu($0)", layer(x)))));
  }
  w.Linear(w.Op("ReduceMean($0, axes=[1,2], keepdims=0)", x), channels);
  return w.text();
}

std::string Attention(int layers, int tokens, int width, const std::string& batch) {
  Writer w;
  std::string x = w.Input("f32[$0,$1,$2]", batch, tokens, width);
  for (int layer = 0; layer < layers; ++layer) {
    x = w.Op("Add($0, $1)", x, w.Attend(w.Normalized(x, width), tokens, width, 4));
  }
  return w.text();
}

std::string SwinWindows(int blocks, int side, int width) {
  constexpr int kWindow = 4;
  const int across = side / kWindow;
  Writer w;
  const auto regroup = [&](const std::string& x, int second, int third, int fourth) {
    const std::string cut = w.Op("Reshape($0, [1,$1,$2,$3,$4,$5])", x, across, second, third, fourth, width);
    return w.Op("Transpose($0, perm=[0,1,3,2,4,5])", cut);
  };
  std::string x = w.ToChannelsLast(w.Input("f32[1,$0,$1,$1]", width, side));
  for (int block = 0; block < blocks; ++block) {
    const bool shifts = block % 2 == 1;
    std::string y = w.Normalized(x, width);
    if (shifts) y = w.Rolled(y, side, kWindow / 2);
    y = w.Op("Reshape($0, [-1,$1,$2])", regroup(y, kWindow, across, kWindow), kWindow * kWindow, width);
    y = w.Attend(y, kWindow * kWindow, width, 2);
    y = w.Op("Reshape($0, [1,$1,$1,$2])", regroup(y, across, kWindow, kWindow), side, width);
    if (shifts) y = w.Rolled(y, side, side - kWindow / 2);
    x = w.Op("Add($0, $1)", x, y);
  }
  w.Op("GlobalAveragePool($0)", w.ToChannelsFirst(x));
  return w.text();
}

std::string ChannelShuffle(int units, int channels, int side) {
  const int half = channels / 2;
  Writer w;
  std::string x = w.Input("f32[1,$0,$1,$1]", channels, side);
  for (int unit = 0; unit < units; ++unit) {
    const std::string kept = w.Op("Slice($0, [0], [$1], [1])", x, half);
    const std::string rest = w.Op("Slice($0, [$1], [$2], [1])", x, half, channels);
    const std::string branch = w.Op("Relu($0)", w.Conv(rest, w.Weight("f32[$0,$0,3,3]", half)));
    x = w.Op("Reshape($0, [1,2,$1,$2,$2])", w.Op("Concat($0, $1, axis=1)", kept, branch), half, side);
    x = w.Op("Reshape($0, [1,$1,$2,$2])", w.Op("Transpose($0, perm=[0,2,1,3,4])", x), channels, side);
  }
  return w.text();
}

std::string QuantizedBlocks(int blocks, int channels, int side) {
  Writer w;
  std::string x = w.Op("DequantizeLinear($0, 0.5)", w.Input("u8[1,$0,$0,$1]", side, channels));
  for (int block = 0; block < blocks; ++block) {
    const std::string weight = w.Op("DequantizeLinear($0, 0.0078125)", w.Weight("i8[$0,$0,3,3]", channels));
    std::string y = w.Rounded(w.Conv(w.Rounded(w.ToChannelsFirst(x), "0.5"), weight), "0.25");
    y = w.Rounded(w.Op("Clip($0, 0.0, 6.0)", w.Rounded(w.ToChannelsLast(y), "0.25")), "0.125");
    x = w.Rounded(w.Op("Add($0, $1)", x, y), "0.5");
  }
  return w.text();
}

}  // namespace untwist::internal
