#pragma once

#include <cstddef>
#include <cstdint>

namespace genvk::sim {

/// One object as the GPU sees it. `size` is 0 where nothing is mapped.
struct Mapping {
  uint64_t address = 0;
  uint64_t size = 0;
  std::byte* host = nullptr;
  uint64_t id = 0;  ///< Identifies the object uniquely, even when its address changes.
  bool is_snooped = false;
};

/// The memory that one submission may touch.
class AddressSpace {
 public:
  virtual ~AddressSpace() = default;

  /// The whole object that holds the 48-bit `address`. Called from several host threads at once;
  /// the answer must stay valid until the dispatch returns.
  virtual Mapping find(uint64_t address) const = 0;
};

}  // namespace genvk::sim
