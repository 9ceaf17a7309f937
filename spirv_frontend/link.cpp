// Links Kernel modules. The front end compares types by their structure, and takes the sections of
// a module in any order, so linking needs to merge nothing. It has three steps:
//
// 1. Each module's ids are moved past those of the modules before it.
// 2. An import takes the id of the export with its name, and its own declaration is dropped.
// 3. What precedes the functions is copied from every module, and then all the functions are.

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "spirv_frontend/grammar/limits.h"
#include "spirv_frontend/kernels.h"
#include "spirv_frontend/module/linkage.h"
#include "spirv_frontend/module/operands.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

constexpr uint32_t kHeaderWords = 5;
constexpr uint32_t kBoundWord = 3;

struct Unit {
  std::span<const uint32_t> words;
  Module module{words};
  /// What is added to its ids.
  Id first_id = 0;
  /// The new ids of the imports that have been resolved.
  std::unordered_map<Id, Id> resolved;
  std::unordered_map<Id, std::string_view> unresolved;
};

/// An `inline` function of a header is exported by each module that includes it. Two definitions
/// count as one if they are functions with the same sequence of operations.
bool are_one_function(const Module& a, Id in_a, const Module& b, Id in_b) {
  const Instruction* x = &a.definition(in_a);
  const Instruction* y = &b.definition(in_b);
  if (x->op != OpFunction) return false;
  while (x->op == y->op && x->op != OpFunctionEnd) ++x, ++y;
  return x->op == y->op;
}

class Linker {
 public:
  Linker(std::span<const std::span<const uint32_t>> modules, LinkResult result) : result_(result) {
    require(!modules.empty(), "there is no module to link");
    uint64_t bytes = 0;
    for (const std::span<const uint32_t> words : modules) {
      require_within(bytes += words.size_bytes(), limit::kModuleBytes, "bytes in a module");
      Unit& unit = units_.emplace_back(Unit{words});
      require(unit.module.is_kernel_module(), "a module does not have OpenCL's memory model");
      require(unit.module.addressing_model() == units_[0].module.addressing_model(),
              "the modules differ in the width of a pointer");
      unit.first_id = bound_;
      require_within(bound_ += words[kBoundWord], limit::kIdBound, "ids");
      version_ = std::max(version_, unit.module.version());
    }
  }

  std::vector<uint32_t> run() {
    resolve_imports();
    const auto addressing = static_cast<uint32_t>(units_[0].module.addressing_model());
    output_ = {spv::MagicNumber, version_, 0, bound_, 0};
    output_.insert(output_.end(), {3 << spv::WordCountShift | static_cast<uint32_t>(OpMemoryModel),
                                   addressing, static_cast<uint32_t>(spv::MemoryModel::OpenCL)});
    for (const bool takes_functions : {false, true}) {
      for (const Unit& unit : units_) copy(unit, takes_functions);
    }
    return std::move(output_);
  }

 private:
  void resolve_imports() {
    std::unordered_map<std::string_view, std::pair<const Unit*, Id>> exports;
    std::unordered_set<std::string_view> kernels;
    for (const Unit& unit : units_) {
      for (const EntryPoint& entry : unit.module.entry_points()) {
        if (!kernels.insert(entry.name).second) fail("kernel \"{}\" is defined twice", entry.name);
      }
      for (const auto& [name, id, linkage] : symbols_of(unit.module)) {
        if (linkage == spv::LinkageType::Import) continue;
        const auto [known, is_new] = exports.try_emplace(name, &unit, id);
        const auto [other, other_id] = known->second;
        if (!is_new && linkage == spv::LinkageType::Export &&
            !are_one_function(unit.module, id, other->module, other_id)) {
          fail("\"{}\" is defined twice", name);
        }
      }
    }
    for (Unit& unit : units_) {
      for (const auto& [name, id, linkage] : symbols_of(unit.module)) {
        if (linkage != spv::LinkageType::Import) continue;
        if (const auto found = exports.find(name); found != exports.end()) {
          unit.resolved[id] = found->second.first->first_id + found->second.second;
        } else if (result_ == LinkResult::Executable) {
          unit.unresolved[id] = name;
        }
      }
    }
  }

  /// Copies either the unit's functions, or all that comes before them.
  void copy(const Unit& unit, bool takes_functions) {
    bool is_past_declarations = false;
    bool is_in_dropped_function = false;
    for (std::span<const uint32_t> rest = unit.words.subspan(kHeaderWords); !rest.empty();) {
      // The parser has checked the lengths.
      const std::span<const uint32_t> words = rest.first(rest[0] >> spv::WordCountShift);
      const Instruction instruction = take_instruction(rest);
      const spv::Op op = instruction.op;
      is_past_declarations |= op == OpFunction;
      const bool is_annotation = op == OpName || op == OpDecorate;
      const bool is_dropped =
          unit.resolved.contains(is_annotation ? instruction[0] : instruction.result);
      if (op == OpFunction) is_in_dropped_function = is_dropped;
      const bool is_wanted = !is_dropped && !is_in_dropped_function && op != OpMemoryModel;
      if (is_wanted && is_past_declarations == takes_functions) append(unit, instruction, words);
      if (op == OpFunctionEnd) is_in_dropped_function = false;
    }
  }

  void append(const Unit& unit, const Instruction& instruction, std::span<const uint32_t> words) {
    const spv::Op op = instruction.op;
    const bool only_names =
        op == OpName || op == OpDecorate || op == OpGroupDecorate || op == OpEntryPoint;
    const auto renumber = [&](Id id) {
      if (const auto found = unit.resolved.find(id); found != unit.resolved.end()) {
        return found->second;
      }
      return id != 0 && id < unit.words[kBoundWord] ? id + unit.first_id : 0;
    };
    output_.push_back(words[0]);
    // The words before the operands are the result's type and id.
    for (const Id id : words.subspan(1, words.size() - 1 - instruction.size())) {
      output_.push_back(renumber(id));
    }
    const IdOperands ids(unit.module, instruction);
    for (uint32_t i = 0; i < instruction.size(); ++i) {
      output_.push_back(ids.contains(i) ? renumber(instruction[i]) : instruction[i]);
      if (!ids.contains(i) || only_names || !unit.unresolved.contains(instruction[i])) continue;
      fail("\"{}\" is used but not defined", unit.unresolved.at(instruction[i]));
    }
  }

  LinkResult result_;
  std::deque<Unit> units_;
  uint32_t bound_ = 0;
  uint32_t version_ = 0;
  std::vector<uint32_t> output_;
};

}  // namespace

std::vector<uint32_t> link_modules(std::span<const std::span<const uint32_t>> modules,
                                   LinkResult result) {
  return Linker(modules, result).run();
}

}  // namespace genvk::spirv
