#include "frontend/formats/json/layout_transform.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr size_t kMostDimensions = 32;
constexpr int64_t kLargestBlock = int64_t{1} << 31;

// One dimension. It holds (i / stride) % size of the index i along the axis `letter`.
struct Part {
  char letter;
  int64_t size;  // 0 for the outermost part, which takes what is left.
  int64_t stride = 1;

  friend bool operator==(const Part&, const Part&) = default;
};
using Parts = std::vector<Part>;

// The whole sizes of those axes that have a fixed one, other than 0.
using Extents = std::map<char, int64_t>;

Parts PartsOf(const Parts& layout, char letter) {
  Parts parts;
  std::copy_if(layout.begin(), layout.end(), std::back_inserter(parts),
               [&](const Part& part) { return part.letter == letter; });
  std::stable_partition(parts.begin(), parts.end(), [](const Part& part) { return part.size == 0; });
  return parts;
}

// Checks that each axis has one outermost part, which wherever it stands lies outside all the blocks.
absl::Status SetStrides(Parts& layout) {
  std::map<char, int64_t> blocks;
  for (auto part = layout.rbegin(); part != layout.rend(); ++part) {
    int64_t& inside = blocks.try_emplace(part->letter, 1).first->second;
    part->stride = inside;
    inside *= std::max<int64_t>(part->size, 1);
    if (inside > kLargestBlock) return Invalid("its blocks are too large");
  }
  for (const auto& [letter, inside] : blocks) {
    const auto is_outer = [axis = letter](const Part& part) { return part.letter == axis && part.size == 0; };
    if (std::count_if(layout.begin(), layout.end(), is_outer) != 1) {
      return Invalid("it must name axis ", std::string(1, letter), " once");
    }
    std::find_if(layout.begin(), layout.end(), is_outer)->stride = inside;
  }
  return absl::OkStatus();
}

absl::StatusOr<Parts> Parse(absl::string_view text) {
  Parts layout;
  while (!text.empty()) {
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size() - 1);
    const char letter = text[digits];
    int32_t size = 0;
    const bool is_block = absl::ascii_islower(letter) && absl::SimpleAtoi(text.substr(0, digits), &size) && size > 0;
    if (!is_block && (digits > 0 || !absl::ascii_isupper(letter))) {
      return Invalid("expected a capital for each axis, and blocks such as 4c");
    }
    layout.push_back({absl::ascii_toupper(letter), size});
    if (layout.size() > kMostDimensions) return Invalid("it has more than ", kMostDimensions, " dimensions");
    text.remove_prefix(digits + 1);
  }
  RETURN_IF_ERROR(SetStrides(layout));
  return layout;
}

absl::StatusOr<Parts> LayoutAt(const Node& node, absl::string_view attribute) {
  const std::string* text = node.Get<std::string>(attribute);
  if (text == nullptr || text->empty()) return Invalid("it needs a ", attribute, " such as \"NCHW\"");
  absl::StatusOr<Parts> layout = Parse(*text);
  if (!layout.ok()) return At(absl::StrCat(attribute, " ", Quoted(*text)), layout.status());
  return layout;
}

std::set<char> LettersOf(const Parts& layout) {
  std::set<char> letters;
  for (const Part& part : layout) letters.insert(part.letter);
  return letters;
}

absl::StatusOr<Extents> ExtentsOf(const Shape& shape, const Parts& source, const Parts& target) {
  const absl::Status misfit = Invalid("src_layout does not fit the input's shape ", ToString(shape));
  if (shape.size() != source.size()) return misfit;
  Extents extents;
  for (size_t i = 0; i < shape.size(); ++i) {
    const Part& part = source[i];
    if (!shape[i].is_constant()) continue;
    if (part.size != 0 && part.size != shape[i].constant()) return misfit;
    if (part.size != 0 || shape[i].constant() == 0) continue;
    const std::optional<int64_t> extent = CountElements({shape[i].constant(), part.stride});
    if (!extent.has_value()) return misfit;
    const int64_t block = PartsOf(target, part.letter).front().stride;
    if (*extent % block != 0) {
      return Invalid("axis ", std::string(1, part.letter), " has size ", *extent, ", which blocks of ", block,
                     " do not divide");
    }
    extents[part.letter] = *extent;
  }
  return extents;
}

// `layout`, with each part cut wherever `other` cuts its axis, and without blocks of 1. Nothing if a cut falls amiss.
std::optional<Parts> RefineParts(const Parts& layout, const Parts& other) {
  Parts refined;
  for (Part part : layout) {
    for (const Part& cut : PartsOf(other, part.letter)) {
      if (cut.stride <= part.stride || (part.size != 0 && cut.stride >= part.stride * part.size)) continue;
      if (cut.stride % part.stride != 0 || part.stride * part.size % cut.stride != 0) return std::nullopt;
      refined.push_back({part.letter, part.stride * part.size / cut.stride, cut.stride});
      part.size = cut.stride / part.stride;
    }
    if (part.size != 1) refined.push_back(part);
  }
  return refined;
}

// The steps that lead from one layout to the next.
class Chain {
 public:
  Chain(Parts layout, const Extents& extents) : layout_(std::move(layout)), extents_(extents) {}

  const Parts& layout() const { return layout_; }

  void TransposeTo(const Parts& next) {
    if (next == layout_) return;
    Ints perm;
    for (const Part& part : next) {
      const auto found = std::find(layout_.begin(), layout_.end(), part);
      perm.push_back(found - layout_.begin());
      found->letter = '\0';  // Two blocks of 1 can be equal.
    }
    steps_.push_back({"Transpose", {}, {}, {{"perm", perm}}});
    layout_ = next;
  }

  // Returns whether the target needs no -1.
  bool ReshapeTo(const Parts& next) {
    if (next == layout_) return true;
    Ints target;
    for (size_t i = 0; i < next.size(); ++i) {
      const auto extent = extents_.find(next[i].letter);
      const int64_t fixed =
          next[i].size != 0 || extent == extents_.end() ? next[i].size : extent->second / next[i].stride;
      target.push_back(fixed != 0 || (i < layout_.size() && layout_[i] == next[i]) ? fixed : -1);
    }
    steps_.push_back({"Reshape", {}, {}, {{"shape", target}}});
    layout_ = next;
    return std::count(target.begin(), target.end(), -1) == 0;
  }

  std::vector<Node> Finish() && {
    if (steps_.empty()) steps_.push_back({"Identity"});
    return std::move(steps_);
  }

 private:
  Parts layout_;
  const Extents& extents_;
  std::vector<Node> steps_;
};

// Reshape, Transpose, Reshape, if the blocks nest and the targets can be written.
std::optional<std::vector<Node>> InOneTranspose(const Parts& source, const Parts& target, const Extents& extents) {
  const std::optional<Parts> before = RefineParts(source, target);
  const std::optional<Parts> after = RefineParts(target, source);
  Chain chain(source, extents);
  if (!before.has_value() || !after.has_value() || !chain.ReshapeTo(*before)) return std::nullopt;
  chain.TransposeTo(*after);
  if (!chain.ReshapeTo(target)) return std::nullopt;
  return std::move(chain).Finish();
}

// Moves each axis whose blocks change to the end, where a Reshape can copy all other sizes by position.
std::vector<Node> AxisByAxis(const Parts& source, const Parts& target, const Extents& extents) {
  Chain chain(source, extents);
  for (const char letter : LettersOf(source)) {
    if (PartsOf(source, letter) == PartsOf(target, letter)) continue;
    const auto ending_in = [&](const Parts& last) {
      Parts layout = chain.layout();
      std::erase_if(layout, [&](const Part& part) { return part.letter == letter; });
      layout.insert(layout.end(), last.begin(), last.end());
      return layout;
    };
    chain.TransposeTo(ending_in(PartsOf(source, letter)));
    chain.ReshapeTo(ending_in(PartsOf(target, letter)));
  }
  chain.TransposeTo(target);
  return std::move(chain).Finish();
}

}  // namespace

absl::StatusOr<std::vector<Node>> LayoutTransformSteps(const Node& node, const std::optional<Shape>& shape) {
  if (node.inputs.size() != 1 || node.outputs.size() != 1) return Invalid("it needs one input and one output");
  ASSIGN_OR_RETURN(const Parts source, LayoutAt(node, "src_layout"));
  ASSIGN_OR_RETURN(const Parts target, LayoutAt(node, "dst_layout"));
  if (node.attributes.size() != 2) return Invalid("its only attributes are src_layout and dst_layout");
  if (LettersOf(source) != LettersOf(target)) return Invalid("src_layout and dst_layout must name the same axes");
  Extents extents;
  if (shape.has_value()) {
    ASSIGN_OR_RETURN(extents, ExtentsOf(*shape, source, target));
  }
  std::optional<std::vector<Node>> steps = InOneTranspose(source, target, extents);
  return steps.has_value() ? *std::move(steps) : AxisByAxis(source, target, extents);
}

}  // namespace untwist::internal
