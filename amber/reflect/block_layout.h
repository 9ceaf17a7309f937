// Lists the scalar values of a buffer block or a push constant block, with their names, types and
// offsets. With that list, a user can give a shader plain numbers and leave out the padding.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "amber/reflect/definitions.h"

namespace genvk::amber {

/// One scalar in a block.
struct BlockValue {
  std::string name;         ///< As the source would spell it, such as "light.color[2]".
  uint32_t offset = 0;      ///< In bytes, from the start of the block.
  std::string scalar_type;  ///< Its name in a script, such as "uint32".
};

struct BlockLayout {
  std::vector<BlockValue> fixed;  ///< The values before any open array, sorted by offset.
  /// The values of the first element of the block's last array, if that array is open.
  std::vector<BlockValue> repeated;
  uint32_t stride = 0;  ///< The open array's stride, in bytes.
};

/// The bits of each specialization constant that has been given a value, by its SpecId.
using SpecializedValues = std::map<uint32_t, uint64_t>;

/// How to list an array that ends a block: every element, or one element that repeats.
enum class LastArray { Expanded, Open };

/// Lays out a variable's block, or for an array of descriptors, the block of one element. Returns
/// nothing if the block has too many values to list, or has an array whose length is an expression.
std::optional<BlockLayout> layout_of_block(const Definitions& ids, uint32_t variable,
                                           const SpecializedValues& specialized,
                                           LastArray last_array);

/// Returns the byte offsets of the push constants that the module loads and then bitcasts to float.
/// clspv may declare all of a kernel's arguments as 32-bit integers, and this finds the floats.
std::vector<uint32_t> words_read_as_floats(const Definitions& ids, uint32_t variable);

}  // namespace genvk::amber
