// The numbers that a buffer's block, or a block of push constants, is made of.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/shader/definitions.h"

namespace genvk::tools {

struct BlockValue {
  std::string name;  ///< As the source would spell it, such as "light.color[2]".
  uint32_t offset = 0;
  std::string scalar_type;  ///< As a script spells it.
};

struct BlockLayout {
  std::vector<BlockValue> fixed;  ///< In the order of their offsets.
  /// The first element of the array that ends the block, if that array was left open.
  std::vector<BlockValue> repeated;
  uint32_t stride = 0;  ///< Of that array.
};

/// The values that specialization constants are given, by their IDs.
using SpecializedValues = std::map<uint32_t, uint64_t>;

enum class LastArray { Expanded, Open };

/// Lays out the block of a variable, or of each element of an array of descriptors. Returns nothing
/// if the block has too many values to list, or an array whose length is an expression.
std::optional<BlockLayout> layout_of_block(const Definitions& ids, uint32_t variable,
                                           const SpecializedValues& specialized,
                                           LastArray last_array);

/// The offsets of the push constants that the module loads as integers and reinterprets as floats.
/// clspv may declare all of a kernel's arguments as words, and this finds the floats among them.
std::vector<uint32_t> words_read_as_floats(const Definitions& ids, uint32_t variable);

}  // namespace genvk::tools
