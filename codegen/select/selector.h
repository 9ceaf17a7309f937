// The state that the files of instruction selection share.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "codegen/machine/builder.h"
#include "codegen/select/uniform_loads.h"
#include "gen_ir/analysis/uniformity.h"
#include "gen_ir/shader.h"
#include "hardware/isa/messages.h"

namespace genvk::codegen {

/// How an operation reads the bits of a Gen IR value.
enum class Reading : uint8_t { Unsigned, Signed, Float };

/// A message, with what each lane sends. It may be wider than the hardware's messages are.
struct Request {
  hw::Message message;
  Lanes lanes;
  /// The most lanes that one message of this kind takes.
  unsigned max_lanes = 16;
  /// The binding table index.
  Operand surface;
  /// With hw::kBindlessSurface, the bits of the extended descriptor that name the surface.
  Operand handle;
  /// A register to send first, if the message has a header.
  Operand header;
  std::span<const Operand> addresses;
  std::span<const Operand> data;
  /// What each lane gets back: how many elements, and of which type.
  unsigned results = 0;
  Type result_type = Type::UD;
  uint8_t reads = 0;
  uint8_t writes = 0;
};

/// The elements of a load, or the only one of any other value.
using Elements = std::array<Operand, 4>;

hw::AtomicOp hardware_atomic(ir::AtomicOp op);

/// What a function does with buffers and images, as far as its fences care.
struct GlobalAccesses {
  GlobalAccesses(const ir::Function& function, const ir::Structure& structure);

  /// The position up to which a fence has none to wait for.
  uint32_t first = ~0U;
  /// Whether any is atomic or volatile, and so could tell another thread to go on.
  bool can_signal = false;
};

class Selector {
 public:
  Selector(const ir::Shader& shader, const hw::Traits& traits, uint32_t simd_width);
  Program run();

 private:
  struct Predicate {
    ir::Value condition;
    Lanes lanes;
    ValueId flag = 0;
  };
  /// An open `if` or loop.
  struct Construct {
    ir::Value begin;
    uint32_t breaks = 0;
  };
  /// 64 bytes of a uniform buffer that this block has read.
  struct ConstantBlock {
    uint64_t surface = 0;
    uint64_t offset = 0;
    Operand bytes;
  };

  // selector.cpp: values, the thread's payload and the walk.
  Lanes lanes_of(ir::Value value) const;
  Operand read(ir::Value value, Reading reading = Reading::Unsigned);
  Operand source(ir::Value user, unsigned index, Reading reading = Reading::Unsigned);
  /// Makes the destination of the instruction that computes `value`.
  Operand define(ir::Value value, Reading reading = Reading::Unsigned,
                 Definition definition = Definition::Once);
  void define_as(ir::Value value, const Operand& operand) { operands_[value.index] = operand; }
  void define_elements(ir::Value value, const Elements& elements);
  void start_thread();
  void select(ir::Value value);
  void select_builtin(ir::Value value);
  [[noreturn]] void refuse(ir::Value value) const;

  // control_flow.cpp
  void select_marker(ir::Value marker);
  void copy_to_phis(ir::Value join, uint32_t edge);
  bool joins_early(ir::Value branch) const;
  Operand phi_storage(ir::Value phi);
  /// Makes `inst`, which must be the newest instruction, obey a predicate.
  static void obey(Instruction& inst, std::pair<ValueId, bool> predicate);
  /// A flag that holds the condition, and whether it holds the inverse instead.
  std::pair<ValueId, bool> predicate(ir::Value condition, Lanes lanes);
  void test(ir::Value condition, Lanes lanes, ValueId flag);

  // arithmetic.cpp
  void select_arithmetic(ir::Value value);
  void select_multiply_high(ir::Value value, Reading reading);
  void select_find_msb(ir::Value value, Reading reading);
  void select_bit_extract(ir::Value value, Reading reading);
  void select_comparison(ir::Value value);
  void select_choice(ir::Value value);
  void select_conversion(ir::Value value, Reading to, Reading from);
  void pack(Lanes lanes, const Operand& dst, std::span<const ir::Value> parts);
  /// Emits an operation of one or two operands from the table of simple ones.
  void apply(ir::Op op, Lanes lanes, const Operand& dst, const Operand& a, const Operand& b = {});
  void multiply(Lanes lanes, const Operand& dst, Operand a, Operand b);
  /// False if `value` is no comparison.
  bool compare(ir::Value value, Lanes lanes, const Operand& dst, ValueId flag);
  static Reading reading_of(ir::Op op);

  // messages.cpp
  Elements send(const Request& request);
  Operand run_time_descriptors(const Request& request);
  void send_part(const Request& request, Lanes lanes, const Operand& reply);
  Operand payload(Lanes lanes, const Operand& header, std::span<const Operand> first,
                  std::span<const Operand> second = {});

  // memory.cpp
  void select_load(ir::Value value);
  void select_store(ir::Value value);
  void select_atomic(ir::Value value);
  /// Fills in where `access` goes, and returns the index of its first data operand.
  unsigned locate(ir::Value access, Request& request, Operand& address);
  /// Fills in the surface that the first operand of `access` names.
  void name_surface(ir::Value access, Request& request);

  // uniform_loads.cpp. Each returns false for a load that it does not take.
  bool select_constant_block_load(ir::Value value);
  bool select_gathered_load(ir::Value value);

  // barriers.cpp
  void select_barrier(ir::Value value);
  void select_fence(ir::Value value);
  bool needs_fence_message(ir::Value fence) const;

  // images.cpp
  void select_sample(ir::Value value);
  void name_sampler(ir::Value sample, Request& request);
  void select_typed_access(ir::Value value);
  std::vector<Operand> read_operands(ir::Value value, unsigned first);
  /// A copy of a register, with one dword replaced.
  Operand changed_header(const Operand& source, unsigned dword, uint32_t bits);

  // subgroups.cpp
  void select_ballot(ir::Value value);
  void select_shuffle(ir::Value value);
  void select_reduction(ir::Value value);
  void shuffle(Lanes lanes, const Operand& dst, const Operand& from, const Operand& lane);
  Operand gather_lanes(ir::Value value, ir::Op op);
  void scan(ir::Op op, const Operand& lanes, unsigned cluster);

  const ir::Shader& shader_;
  const ir::Function& function_;
  const hw::Traits& traits_;
  const ir::Uniformity uniformity_;
  const GatherPlan gather_plan_{function_, uniformity_};
  const GlobalAccesses global_accesses_{function_, uniformity_.structure()};
  const Lanes active_;
  Program program_;
  Builder build_{program_, program_.instructions};

  // By Gen IR value.
  std::vector<Operand> operands_;
  std::vector<uint32_t> block_of_;
  /// The index in `vectors_` of a load, and of a phi's storage.
  std::vector<uint32_t> vector_of_;
  /// The EndIf of an If, and the EndLoop of a Loop.
  std::vector<ir::Value> end_of_;

  std::vector<Elements> vectors_{Elements{}};
  std::vector<Construct> open_;
  uint32_t block_ = 1;
  /// The ir::MemoryKinds that a fence of this block has ordered, with no access since.
  uint64_t fenced_ = 0;
  /// The newest last.
  std::vector<Predicate> predicates_;
  std::vector<ConstantBlock> constant_blocks_;
  /// By gather: its reply, once it is sent.
  std::vector<Operand> gathered_{gather_plan_.gathers().size()};

  /// r0, and its lasting copy.
  Operand dispatch_header_;
  Operand header_;
  Operand pushed_;
  Operand local_indices_;
  Operand lane_ids_;
  /// 0, 4, 8 and so on, for the lanes of a gather.
  Operand dword_offsets_;
  Operand barrier_id_;
  /// How many numbered barriers the thread has passed.
  Operand barriers_passed_;
  Operand scratch_header_;
  /// For each lane, the dword of scratch where its private memory starts.
  Operand scratch_lanes_;
};

}  // namespace genvk::codegen
