// Moves loads of read-only buffers to the sampler, where the data port is the limit.
//
// A subslice's sampler is a second way to memory, with a cache of its own. It is as fast as the
// port for four dwords a lane, and for lanes that are scattered. It reads a buffer through a second
// entry of the binding table, which views it as texels of four dwords (abi/buffer_texels.h). A load
// must lie within one texel, and selects pick its dwords if their place there is not known:
//
//   v = load_buffer.x4 b, p    =>   v = sample view, p >> 4                   ; p % 16 is 0
//   v = load_buffer.x2 b, p    =>   t = sample view, p >> 4;  v = p & 8 ? t.zw : t.xy
//
// The sampler is not coherent with the port, and their messages are served in any order. That is
// harmless for memory that nothing writes. But programs also bind one buffer as both an input and
// an output, to work in place. So a storage buffer is sampled only if the shader cannot wait for
// its own writes, and if no later write can overtake the load (completed_loads.h).

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <span>
#include <vector>

#include "abi/buffer_texels.h"
#include "abi/driver_buffers.h"
#include "gen_ir/analysis/linear_form.h"
#include "gen_ir/analysis/register_demand.h"
#include "gen_ir/core/alignment.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/core/image.h"
#include "gen_ir/optimize/memory/completed_loads.h"
#include "gen_ir/optimize/memory/port_time.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

constexpr uint32_t kTexelShift = std::countr_zero(abi::kBufferTexelBytes);
/// The texels that a sampler reads in a cycle (the Skylake manual, volume 4, "Texel Rate").
constexpr float kTexelsPerCycle = 4;
/// The instructions that every sampled load adds: the shift, and the rest of its payload.
constexpr uint32_t kAddedInstructions = 2;
/// A miss takes longer in the sampler. So it is used only if it could take over this share of the
/// port's work in a loop.
constexpr float kMinShare = 0.1F;
/// The entries of the binding table that are left for the passes that follow.
constexpr uint32_t kSpareEntries = 2;

bool is_candidate(const Shader& shader, Value value) {
  const Instruction& load = shader.function[value];
  if (load.op != Op::LoadBuffer || load.type != Type::B32 || is_unaligned_load(load) ||
      load.has_flag(kVolatile | kBindless) || (!load.has_flag(kReadOnly) && !load.is_input())) {
    return false;
  }
  const auto index = shader.function.as_constant(shader.function.operand(value, 0));
  return index && *index < shader.interface.binding_table.size() &&
         shader.interface.binding_table[*index].set != abi::kDriverSet;
}

/// Where a load lies in its texel: `first` dwords into an aligned part of `dwords`.
struct Place {
  uint32_t dwords = 0;
  uint32_t first = 0;
};

class BufferSampling {
 public:
  BufferSampling(Shader& shader, const Target& target, const Clobbers& clobbers,
                 std::span<const Value> loads)
      : shader_(shader),
        target_(target),
        clobbers_(clobbers),
        function_(shader.function),
        table_(shader.interface.binding_table),
        lanes_(target.simd_width),
        balance_(shader, target, loads) {}

  /// Decides on all loads first, since the analyses know only the function as it is now.
  void run(std::vector<Value> loads) {
    // Most loads would not gain even in the best place, and so need no analysis of their address.
    std::erase_if(loads, [&](Value load) {
      places_[load] = {.dwords = 4};
      return balance_.uniformity().is_uniform(load) || !balance_.pays(load, change_for(load));
    });
    if (loads.empty()) return;
    Ranges ranges(shader_, target_);
    ranges.update_all();
    std::erase_if(loads, [&](Value load) {
      const Place place = places_[load] = place_of(load, ranges);
      return place.first + function_[load].components > place.dwords ||
             !balance_.pays(load, change_for(load));
    });
    if (loads.empty()) return;
    keep_unaffected_by_writes(loads);
    ValueMap<float> shares(function_);
    for (Value load : loads)
      shares[structure_.loop_of(load)] += balance_.cycles(load) / balance_.around(load).port;
    // Those that add the least to the other units go first.
    std::ranges::stable_sort(loads, std::greater(), [&](Value load) {
      return std::pair(places_[load].dwords, function_[load].components);
    });
    std::erase_if(loads, [&](Value load) {
      return shares[structure_.loop_of(load)] < kMinShare || !has_registers_for(load) ||
             !balance_.trade(load, change_for(load));
    });
    for (Value load : loads) {
      if (const Value view = view_of(function_.operand(load, 0))) sample(load, view);
    }
  }

 private:
  Place place_of(Value load, const Ranges& ranges) const {
    const LinearForm form = linear_form(function_, ranges, function_.operand(load, 1));
    // A load of dwords is aligned to one, even where its address does not show that.
    const uint32_t bytes = 1U << std::clamp(form.base_trailing_zeros, 2U, kTexelShift);
    return {bytes / 4, static_cast<uint32_t>(form.offset) % bytes / 4};
  }

  void keep_unaffected_by_writes(std::vector<Value>& loads) const {
    std::vector<Value> inputs = loads;
    std::erase_if(inputs, [&](Value x) { return function_[x].has_flag(kReadOnly); });
    std::erase_if(loads, [&](Value x) { return !function_[x].has_flag(kReadOnly); });
    if (inputs.empty()) return;
    for (Value load : complete_before_writes(function_, structure_, clobbers_, inputs))
      loads.push_back(load);
  }

  /// Each bit of the address that chooses between parts takes a test, and each choice a select.
  UnitTimes change_for(Value load) {
    const uint32_t parts = 4 / places_[load].dwords;
    const uint32_t instructions =
        kAddedInstructions + 2 * std::countr_zero(parts) + (parts - 1) * function_[load].components;
    const float port = balance_.cycles(load);
    return {-port, balance_.alu_cycles(instructions),
            std::max(port, static_cast<float>(lanes_) / kTexelsPerCycle)};
  }

  /// The reply always has four dwords.
  bool has_registers_for(Value load) {
    const int32_t unused = 4 - function_[load].components;
    if (unused <= 1) return true;
    if (!demand_) demand_.emplace(function_, lanes_);
    return demand_->room(load, function_.next(load), Saving::Arithmetic) >=
           unused * demand_->bytes_of(load);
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

  /// Offsets that add whole texels to one base share its shift, which follows that base. The shift
  /// is signed, because the base may be negative where the sum is not.
  Value texel_at(Value offset) {
    const WithConstant sum = match_with_constant(function_, offset, Op::IAdd);
    const int64_t constant = sign_extend(Type::B32, sum.constant);
    const bool splits =
        sum && constant % abi::kBufferTexelBytes == 0 && std::abs(constant) < int64_t{1} << 29;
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
    const Value offset = function_.operand(load, 1);
    const std::array operands{view, b_.u32(0), texel_at(offset), b_.u32(0)};
    const Value texel = b_.emit({.op = Op::Sample,
                                 .type = Type::B32,
                                 .components = 4,
                                 .immediate = SampleMode{.coordinates = 1}.immediate()},
                                operands);
    std::array<Value, 4> dwords;
    for (uint32_t i = 0; i < dwords.size(); ++i) dwords[i] = component(b_, texel, i);
    // Each step keeps the half that one more bit of the offset names. Unused selects are dead code.
    const Place place = places_[load];
    for (uint32_t half = 2; half >= place.dwords; half /= 2) {
      const Value is_upper = b_(Op::INe, b_(Op::And, offset, b_.u32(4 * half)), b_.u32(0));
      for (uint32_t i = 0; i < half; ++i)
        dwords[i] = b_(Op::Select, is_upper, dwords[i + half], dwords[i]);
    }
    replace_components(function_, load, std::span(dwords).subspan(place.first));
  }

  const Shader& shader_;
  const Target& target_;
  const Clobbers& clobbers_;
  Function& function_;
  std::vector<abi::Surface>& table_;
  const uint32_t lanes_;
  PortBalance balance_;
  const Structure& structure_ = balance_.uniformity().structure();
  /// Computed on first use.
  std::optional<RegisterDemand> demand_;
  Builder b_{function_};
  ValueMap<Place> places_{function_};
  /// For an offset, the same in texels.
  ValueMap<Value> texels_{function_};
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
  if (loads.empty()) return;
  const Clobbers clobbers(shader.function);
  const auto shows_writes = [&](Value x) { return clobbers.changes_unwritten(x); };
  if (!find_all(shader.function, shows_writes).empty())
    std::erase_if(loads, [&](Value x) { return !shader.function[x].has_flag(kReadOnly); });
  if (!loads.empty()) BufferSampling(shader, target, clobbers, loads).run(loads);
}

}  // namespace genvk::ir
