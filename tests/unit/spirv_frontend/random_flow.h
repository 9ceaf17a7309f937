#pragma once

#include <optional>
#include <random>

#include "tests/unit/spirv_frontend/fixture.h"

namespace genvk::spirv {

/// A random function of structured control flow, in SSA form. Each block hashes its number into a
/// state and branches on bits of it, so the result tells the whole path that was taken.
class RandomFlow {
 public:
  explicit RandomFlow(uint32_t seed);

  /// A module that stores the function of %x.
  Source source() const;
  /// Follows the branches, with no notion of structure.
  uint32_t evaluate(uint32_t x) const;

 private:
  enum class Choice : uint8_t { Always, ByBit, BySwitch, WhileFuelLasts, Return };

  struct Block {
    Choice choice = Choice::Return;
    /// For a switch, the default comes first and case n is at n + 1.
    std::vector<uint32_t> targets;
    std::optional<uint32_t> merge;
    std::optional<uint32_t> continue_target;
    /// A dominator, whose state it hashes in as well.
    uint32_t dominator = 0;
  };

  /// Where a branch may leave its construct for.
  struct Exits {
    std::vector<uint32_t> targets;
    /// Those of them that belong to the innermost loop.
    std::vector<uint32_t> of_loop;
    uint32_t depth = 0;
  };

  uint32_t below(size_t bound) { return random_() % bound; }
  uint32_t add_block(uint32_t dominator);
  void end(uint32_t block, Choice choice, std::vector<uint32_t> targets);
  /// Gives a block that leads, by some statements, to `next` or to an exit.
  uint32_t add_sequence(uint32_t dominator, uint32_t next, const Exits& exits);
  /// Each of these ends `header`, and gives the block that follows.
  uint32_t add_statement(uint32_t header, const Exits& exits);
  uint32_t add_if(uint32_t header, const Exits& exits);
  uint32_t add_switch(uint32_t header, Exits exits);
  uint32_t add_loop(uint32_t before, const Exits& exits);
  std::string phi_of(uint32_t number) const;
  std::string text_of(uint32_t number) const;

  std::mt19937 random_;
  std::vector<Block> blocks_;
};

}  // namespace genvk::spirv
