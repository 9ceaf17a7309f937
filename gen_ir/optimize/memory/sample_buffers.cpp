// Moves vector loads of read-only buffers to the sampler, where the data port is the limit.
//
// A subslice's sampler is a second way to memory, as fast as the port for four dwords a lane, and
// with a cache of its own. It reads a buffer through a second entry of the binding table, which
// views it as texels of four dwords (abi/buffer_texels.h):
//
//   v = load_buffer.x4 b, p    =>    v = sample view_of_b, p >> 4          ; p is a multiple of 16
//
// The sampler is not coherent with the port, and their messages are served in any order. That is
// harmless for memory that nothing writes. But programs also bind one buffer as both an input and
// an output, to work in place. So a storage buffer is sampled only where the shader cannot wait for
// its own writes, and only in a loop that writes no buffer and uses the loaded value. The load is
// then complete before any later store is sent.

#include <algorithm>
#include <array>
#include <vector>

#include "abi/buffer_texels.h"
#include "abi/driver_buffers.h"
#include "gen_ir/analysis/clobbers.h"
#include "gen_ir/analysis/cost.h"
#include "gen_ir/analysis/linear_form.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/core/image.h"
#include "gen_ir/optimize/memory/port_time.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

constexpr uint32_t kTexelShift = 4;
static_assert(1 << kTexelShift == abi::kBufferTexelBytes);
/// The texels that a sampler reads in a cycle (the Skylake manual, volume 4, "Texel Rate").
constexpr float kTexelsPerCycle = 4;
/// The instructions that a sampled load adds: the shift, and the rest of its payload.
constexpr uint32_t kAddedInstructions = 2;
/// A miss takes longer in the sampler. So it is used only if it could take over this share of the
/// port's work in a loop.
constexpr float kMinShare = 0.1F;
/// The entries of the binding table that are left for the passes that follow.
constexpr uint32_t kSpareEntries = 2;

bool is_candidate(const Shader& shader, Value value) {
  const Instruction& load = shader.function[value];
  if (load.op != Op::LoadBuffer || load.components < 3 || load.has_flag(kVolatile | kBindless) ||
      (!load.has_flag(kReadOnly) && !load.is_input())) {
    return false;
  }
  const auto index = shader.function.as_constant(shader.function.operand(value, 0));
  if (!index || *index >= shader.interface.binding_table.size()) return false;
  const abi::Surface& surface = shader.interface.binding_table[*index];
  return surface.set != abi::kDriverSet && surface.kind != abi::ResourceKind::ConstantData;
}

class BufferSampling {
 public:
  BufferSampling(Shader& shader, const Target& target)
      : function_(shader.function),
        table_(shader.interface.binding_table),
        target_(target),
        ranges_(shader, target),
        balance_(shader, target) {
    ranges_.update_all();
    for (Value value : function_) sees_own_writes_ |= clobbers_.changes_unwritten(value);
  }

  /// Decides on all loads first, since a Sample has no address for the analyses to read.
  void run(std::vector<Value> loads) {
    std::erase_if(loads, [&](Value load) { return !can_sample(load); });
    const Structure& structure = balance_.uniformity().structure();
    ValueMap<float> shares(function_);
    for (Value load : loads)
      shares[structure.loop_of(load)] += balance_.cycles(load) / balance_.around(load).port;
    std::erase_if(loads, [&](Value load) {
      return shares[structure.loop_of(load)] < kMinShare || !pays(load);
    });
    for (Value load : loads) {
      if (const Value view = view_of(function_.operand(load, 0))) sample(load, view);
    }
  }

 private:
  bool can_sample(Value load) const {
    if (balance_.uniformity().is_uniform(load)) return false;
    const LinearForm form = linear_form(function_, ranges_, function_.operand(load, 1));
    if (form.base_trailing_zeros < kTexelShift || form.offset % abi::kBufferTexelBytes != 0)
      return false;
    return function_[load].has_flag(kReadOnly) || (!sees_own_writes_ && ends_before_stores(load));
  }

  bool ends_before_stores(Value load) const {
    const Structure& structure = balance_.uniformity().structure();
    const Value loop = structure.loop_of(load);
    if (!loop || clobbers_.changes(loop, Space::Buffer)) return false;
    for (Use part : function_.uses(load)) {
      for (Use use : function_.uses(part.user)) {
        // A free instruction, such as a phi or a negation, need not wait for its operand.
        const bool waits = function_.op(use.user) != Op::Phi && cost(function_, use.user) > 0;
        if (waits && structure.loop_of(use.user) == loop) return true;
      }
    }
    return false;
  }

  bool pays(Value load) {
    const float port = balance_.cycles(load);
    const float sampler = std::max(port, static_cast<float>(target_.simd_width) / kTexelsPerCycle);
    return balance_.trade(load, {-port, balance_.alu_cycles(kAddedInstructions), sampler});
  }

  /// The index of the buffer's view as texels, or null if the table is full.
  Value view_of(Value descriptor) {
    abi::Surface view = table_[function_[descriptor].immediate];
    view.as_raw_bits = true;
    const auto index = static_cast<uint32_t>(std::ranges::find(table_, view) - table_.begin());
    if (index + kSpareEntries >= abi::kMaxSurfaces) return {};
    if (index == table_.size()) table_.push_back(view);
    return b_.u32(index);
  }

  /// Offsets that add constants to one base share its shift, which follows that base. The shift is
  /// signed, because the base may be negative where the sum is not.
  Value texel_at(Value offset) {
    const WithConstant sum = match_with_constant(function_, offset, Op::IAdd);
    const auto constant = static_cast<int32_t>(sum.constant);
    const bool splits =
        sum && constant % (1 << kTexelShift) == 0 && std::abs(constant / 2) < 1 << 28;
    const Value base = splits ? sum.x : offset;
    if (!texels_.get(base)) {
      const Value shifted =
          Builder(function_, function_.after_phis(base))(Op::SShr, base, b_.u32(kTexelShift));
      texels_[base] = shifted;
    }
    return add_constant(b_, texels_[base], splits ? constant >> kTexelShift : 0);
  }

  void sample(Value load, Value view) {
    b_.stand_in_for(load);
    const Value texel = texel_at(function_.operand(load, 1));
    const std::array operands{view, b_.u32(0), texel, b_.u32(0)};
    function_[load] = {.op = Op::Sample,
                       .type = Type::B32,
                       .components = 4,
                       .line = function_[load].line,
                       .immediate = SampleMode{.coordinates = 1}.immediate()};
    function_.set_operands(load, operands);
  }

  Function& function_;
  std::vector<abi::Surface>& table_;
  const Target& target_;
  Ranges ranges_;
  PortBalance balance_;
  const Clobbers clobbers_{function_};
  Builder b_{function_};
  /// For an offset, the same in texels.
  ValueMap<Value> texels_{function_};
  /// Whether a barrier, a fence or an atomic may follow a write to a buffer.
  bool sees_own_writes_ = false;
};

}  // namespace

void sample_buffers(Shader& shader, const Target& target) {
  // A texel at the end of a buffer may reach past it, which exact bounds forbid.
  if (target.simd_width == 0 || target.robust_access) return;
  std::vector<Value> loads;
  for (Value value : shader.function) {
    // An image may be the same memory in another format, which the sampler's cache would confuse.
    if (shader.function.op(value) == Op::Sample) return;
    if (is_candidate(shader, value)) loads.push_back(value);
  }
  if (!loads.empty()) BufferSampling(shader, target).run(std::move(loads));
}

}  // namespace genvk::ir
