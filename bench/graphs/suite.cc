#include "bench/graphs/suite.h"

#include "absl/strings/str_cat.h"
#include "bench/graphs/networks.h"
#include "bench/graphs/random_graph.h"

namespace untwist::internal {
namespace {

constexpr int kRandomGraphs = 30;

std::vector<NamedGraph> Traps() {
  return {
      // The Transpose cannot sink until the Tile has folded, and by then it is a Reshape, which passes no Add. This
      // catches glow too.
      {"trap/glow-earlier", R"(
        x: f32[2,6,1,1]; c: f32[1,1,1,3] = [0.5, -1.5, 2.25]
        a = Transpose(x, perm=[0,2,3,1]); t = Tile(c, [2,1,1,2]); b = Add(a, t); r = Relu(b)
        y = Transpose(r, perm=[0,3,1,2]))"},
      // Sinking has no cost test, so one Transpose becomes one for each user.
      {"trap/glow", R"(
        x: f32[2,3,5]
        a = Transpose(x, perm=[1,2,0]); p = Relu(a); q = Tanh(a); r = Exp(a)
        return p, q, r)"},
      // A Transpose moves only if all its users let it, and the Mul does not until it has passed the Sigmoid.
      {"trap/xla", R"(
        x: f32[2,3,5]
        a = Transpose(x, perm=[1,2,0]); s = Sigmoid(a); m = Mul(a, s); y = Transpose(m, perm=[2,0,1]))"},
      // Only neighbours merge, and nothing moves.
      {"trap/tvm", R"(
        x: f32[2,3,5]
        a = Transpose(x, perm=[1,2,0]); r = Relu(a); y = Transpose(r, perm=[2,0,1]))"},
      // A Transpose sinks through Relu and Concat alone.
      {"trap/nnc", R"(
        x: f32[2,3,5]
        a = Transpose(x, perm=[1,2,0]); t = Tanh(a); y = Transpose(t, perm=[2,0,1]))"},
      // The backward sweep comes last, and puts the Transpose on both operands whatever that costs.
      {"trap/openvino", R"(
        x: f32[2,3,5]; z: f32[2,3,5]
        s = Add(x, z); y = Transpose(s, perm=[1,2,0]))"},
  };
}

std::vector<NamedGraph> Networks() {
  return {
      {"network/resnet-1", ChannelsLastResNet(1, 8, 6, "1")},
      {"network/resnet-3", ChannelsLastResNet(3, 16, 14, "N")},
      {"network/resnet-8", ChannelsLastResNet(8, 32, 28, "2")},
      {"network/attention-1", Attention(1, 10, 24, "1")},
      {"network/attention-2", Attention(2, 50, 64, "N")},
      {"network/attention-6", Attention(6, 128, 96, "2")},
      {"network/swin-1", SwinWindows(1, 8, 12)},
      {"network/swin-2", SwinWindows(2, 12, 24)},
      {"network/swin-6", SwinWindows(6, 28, 48)},
      {"network/shuffle-1", ChannelShuffle(1, 12, 7)},
      {"network/shuffle-4", ChannelShuffle(4, 24, 14)},
      {"network/shuffle-8", ChannelShuffle(8, 48, 28)},
      {"network/quantized-1", QuantizedBlocks(1, 8, 6)},
      {"network/quantized-3", QuantizedBlocks(3, 16, 14)},
      {"network/quantized-8", QuantizedBlocks(8, 32, 28)},
  };
}

}  // namespace

std::vector<NamedGraph> Suite() {
  std::vector<NamedGraph> suite = Traps();
  for (NamedGraph& network : Networks()) suite.push_back(std::move(network));
  for (int seed = 1; seed <= kRandomGraphs; ++seed) {
    const RandomGraphOptions options = {.nodes = 8 + seed, .symbolic = seed % 3 == 0, .scale = seed % 2 == 0 ? 4 : 1};
    suite.push_back({absl::StrCat("random/", seed), RandomGraph(seed, options)});
  }
  return suite;
}

}  // namespace untwist::internal
