// The operators that compute an attention that was found.
#include <algorithm>
#include <array>
#include <utility>

#include "rules/copies/selection.h"
#include "rules/fusions/attention.h"

namespace untwist::internal {
namespace {

class Writer {
 public:
  Writer(TensorEGraph& egraph, const Attention& attention, const Indices& heads)
      : egraph_(egraph),
        attention_(attention),
        space_(attention.space),
        positions_(space_.Leaves(attention.positions)) {
    const Indices outer = Without(Leaves(attention.weights), positions_);
    const Indices stacked = Joined({Leaves(attention.keys), Leaves(attention.values)});
    const Indices own = Among(outer, Joined({stacked, space_.Leaves(attention.repeated)}));
    key_heads_ = Among(Among(outer, space_.Leaves(heads)), stacked);
    heads_ = Joined({key_heads_, Without(space_.Leaves(heads), key_heads_)});
    batch_ = Without(own, heads_);
    rows_ = Without(outer, Joined({batch_, heads_}));
    columns_ = Without(Leaves(attention.result), outer);
  }

  void Write() {
    for (const Shaped& mask : Masks()) {
      if (IsWanted(egraph_, kMultiHeadAttention) && space_.SizeOf(heads_).is_constant()) {
        for (const int rank : {3, 4}) WriteMultiHead(rank, mask);
      }
      if (!IsWanted(egraph_, "Attention")) continue;
      for (const bool takes_cache : {false, true}) {
        WriteStandard(4, mask, takes_cache);
        if (space_.SizeOf(heads_).is_constant()) WriteStandard(3, mask, takes_cache);
      }
    }
  }

 private:
  Indices Leaves(const Indexed& x) const { return space_.Leaves(x.indices); }

  // [batch, heads, sequence, depth], or [batch, sequence, heads * depth].
  std::vector<Indices> Groups(int rank, const Indices& heads, const Indices& sequence, const Indices& depth) const {
    if (rank == 4) return {batch_, heads, sequence, depth};
    return {batch_, sequence, Joined({heads, depth})};
  }

  // The sum of the masks as [batch, heads, rows, positions], of which two or three may be broadcast. None if it cannot
  // be written, and one that is not given if there is no mask.
  std::vector<Shaped> Masks() {
    if (attention_.masks.empty()) return {Shaped()};
    Builder add(egraph_, attention_.result.id);
    const std::vector<Indices> groups = {batch_, heads_, rows_, positions_};
    const Shaped like = {attention_.result.id};
    std::optional<Shaped> sum;
    for (const Attention::Mask& mask : attention_.masks) {
      Shaped term = space_.Spread(egraph_, mask.value, Joined(groups));
      const Shaped zero = add.Number(0, like);
      const Shaped factor = add.Number(mask.factor, like);
      if (mask.keeps) {
        term = add("Where", {term, *mask.keeps ? zero : factor, *mask.keeps ? factor : zero});
      } else if (mask.factor != 1) {
        term = add("Mul", {term, factor});
      }
      sum = sum ? add("Add", {*sum, term}) : term;
    }
    std::vector<Shaped> masks = {space_.Grouped(add, *sum, groups, 3), space_.Grouped(add, *sum, groups, 2)};
    std::erase_if(masks, [](const Shaped& mask) { return !mask.is_given(); });
    return masks;
  }

  Shaped Queries(Builder& add, int rank) const {
    const std::vector<Indices> groups = Groups(rank, heads_, rows_, attention_.depth);
    Shaped queries = space_.Spread(egraph_, attention_.queries, Joined(groups));
    for (const auto& [op, x] : attention_.temperatures) {
      queries = add(op.c_str(), {queries, space_.Spread(egraph_, x, Joined(groups))});
    }
    return space_.Grouped(add, queries, groups);
  }

  std::array<Shaped, 2> KeysAndValues(Builder& add, int rank, const Indices& heads) const {
    return {space_.Arranged(egraph_, add, attention_.keys, Groups(rank, heads, positions_, attention_.depth)),
            space_.Arranged(egraph_, add, attention_.values, Groups(rank, heads, positions_, columns_))};
  }

  void Equate(Builder& add, int rank, const Shaped& result) const {
    add.Equate(space_.Spread(egraph_, attention_.result, Joined(Groups(rank, heads_, rows_, columns_))).id, result);
  }

  // The past and the new part of keys or values of rank 4, if they are a Concat of two along the sequence.
  std::optional<std::array<Shaped, 2>> PartsOf(const Shaped& whole) const {
    if (!whole.is_given()) return std::nullopt;
    for (const ENode node : egraph_.Nodes(egraph_.Find(whole.id))) {
      const std::optional<Joint> joint = JointOf(egraph_.OperationOf(node));
      if (!joint || node.children.size() != 2 || joint->outer != whole.shape[0] * whole.shape[1]) continue;
      const std::optional<Dim> fresh = ExactDiv(joint->sizes[1] * joint->inner, whole.shape[3]);
      if (!fresh) continue;
      const auto part = [&](int port, const Dim& length) {
        return Shaped{node.children[port], {whole.shape[0], whole.shape[1], length, whole.shape[3]}};
      };
      return std::array{part(0, whole.shape[2] - *fresh), part(1, *fresh)};
    }
    return std::nullopt;
  }

  void WriteStandard(int rank, const Shaped& mask, bool takes_cache) {
    Builder add(egraph_, attention_.result.id);
    const std::array<Shaped, 2> whole = KeysAndValues(add, takes_cache ? 4 : rank, key_heads_);
    Application call = {{"Attention"}, {Queries(add, rank), whole[0], whole[1], mask}, takes_cache ? 3 : 1};
    for (size_t i = 0; takes_cache && i < whole.size(); ++i) {
      const std::optional<std::array<Shaped, 2>> parts = PartsOf(whole[i]);
      if (!parts) return;
      const Shape& shape = (*parts)[1].shape;
      call.inputs.push_back((*parts)[0]);
      call.inputs[1 + i] = rank == 4 ? (*parts)[1]
                                     : Shaped{egraph_.AddView((*parts)[1].id, Layout::Transposing(shape, {0, 2, 1, 3})),
                                              {shape[0], shape[2], shape[1] * shape[3]}};
    }
    if (takes_cache && call.inputs[1].shape.end()[-2] != call.inputs[2].shape.end()[-2]) return;
    call.node.Set("scale", static_cast<float>(attention_.scale));
    if (attention_.is_widened) call.node.Set("softmax_precision", static_cast<int64_t>(DataType::kFloat32));
    if (rank == 3) {
      call.node.Set("q_num_heads", space_.SizeOf(heads_).constant());
      call.node.Set("kv_num_heads", space_.SizeOf(key_heads_).constant());
    }
    const std::vector<Shaped> results = add.Results(std::move(call));
    Equate(add, rank, results[0]);
    for (size_t i = 1; i < results.size(); ++i) add.Equate(whole[i - 1].id, results[i]);
  }

  // Its queries have rank 3. Its heads share no keys, and at rank 4 its values are as deep as they.
  void WriteMultiHead(int rank, const Shaped& mask) {
    if (rank == 4 && space_.SizeOf(columns_) != space_.SizeOf(attention_.depth)) return;
    Builder add(egraph_, attention_.result.id);
    const auto [keys, values] = KeysAndValues(add, rank, heads_);
    Application call = {{.op = "MultiHeadAttention", .domain = "com.microsoft"},
                        {Queries(add, 3), keys, values, {}, {}, mask}};
    call.node.Set("num_heads", space_.SizeOf(heads_).constant());
    call.node.Set("scale", static_cast<float>(attention_.scale));
    Equate(add, 3, add.Results(std::move(call))[0]);
  }

  TensorEGraph& egraph_;
  const Attention& attention_;
  const IndexSpace& space_;
  Indices positions_, batch_, key_heads_, heads_, rows_, columns_;
};

}  // namespace

void AddAttention(TensorEGraph& egraph, const Attention& attention, const Indices& heads) {
  Writer(egraph, attention, heads).Write();
}

}  // namespace untwist::internal
