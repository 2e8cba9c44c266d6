// Small graphs with the structure that exporters give real networks, in the syntax of text_graph.h. A `batch` is a
// number or a symbol.
#pragma once

#include <string>

namespace untwist::internal {

// Residual blocks in NHWC, as Keras has them: a Transpose on either side of each Conv, and BatchNorm spelled out.
std::string ChannelsLastResNet(int blocks, int channels, int side, const std::string& batch);

// Layers of self-attention with four heads, the split of the keys spelled as two Transposes.
std::string Attention(int layers, int tokens, int width, const std::string& batch);

// Swin blocks on an NCHW image: attention with two heads inside windows of 4 by 4, of which every second is shifted.
std::string SwinWindows(int blocks, int side, int width);

// ShuffleNet units: split the channels, convolve one half, concatenate and shuffle.
std::string ChannelShuffle(int units, int channels, int side);

// Convolutions on NHWC in 8 bits, with a QuantizeLinear and DequantizeLinear after every operator.
std::string QuantizedBlocks(int blocks, int channels, int side);

}  // namespace untwist::internal
