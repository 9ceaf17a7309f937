// Replaces byte scattered loads from global memory by loads of aligned dwords.
//
// combine_accesses widens a byte or a word only if it knows its place in the dword. Here that place
// is found at run time, so a few instructions stand in for a slow message. That is done where the
// data port is busier than the EUs (port_time.h):
//
//   x = load.b16 p      =>   x = truncate(load(p & ~3) >> 8 * p)         ; The count is modulo 32.
//   y = load.unaligned p   =>   d0, d1 = load.x2(p & ~3);  y = the four bytes from d0 >> 8 * p on
//
// Loads whose addresses are whole dwords apart share this arithmetic, and the second kind also
// shares one message of up to four dwords.
//
// A buffer's surface ends at a whole dword, so the dword around a byte is in bounds exactly if that
// byte is. `d1` may lie past the end if `p` is aligned. It is then unused, and a surface checks
// each dword on its own. A device address has no such check, so there only the first kind is
// widened.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "gen_ir/analysis/linear_form.h"
#include "gen_ir/core/alignment.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/memory/port_time.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

/// A load shares the work of one of this many earlier ones, so that few values stay live for it.
constexpr size_t kMaxRemembered = 4;

bool is_candidate(const Instruction& load, const Target& target) {
  const bool is_global = load.op == Op::LoadGlobal && target.native_int64;
  if (load.has_flag(kVolatile) || (load.op != Op::LoadBuffer && !is_global)) return false;
  if (is_unaligned_load(load)) return load.op == Op::LoadBuffer;
  return load.type == Type::B8 || load.type == Type::B16;
}

class LoadWidening {
 public:
  LoadWidening(Shader& shader, const Target& target, std::span<const Value> loads)
      : function_(shader.function),
        target_(target),
        ranges_(shader, target),
        balance_(shader, target, loads) {
    ranges_.update_all();
  }

  void run() {
    std::vector<std::pair<Value, Value>> replacements;
    for (Value value : function_) {
      const Op op = function_.op(value);
      if (has(op, kMarker | kStore | kAtomic | kEffect) || function_[value].has_flag(kVolatile)) {
        anchors_.clear();
      } else if (is_candidate(function_[value], target_)) {
        if (const Value widened = widen(value)) replacements.emplace_back(value, widened);
      }
    }
    // Only now, since the analyses know the old loads.
    for (const auto& [load, widened] : replacements) function_.replace(load, widened);
  }

 private:
  /// What has been built for the address `form`.
  struct Anchor {
    LinearForm form;
    /// The address rounded down to a dword, and the low dword of the address itself.
    Value aligned;
    Value low_bits;
    /// The rest is null until it is needed: the bits that the address lies into its dword, whether
    /// it lies in the upper word, and a vector load from `aligned`.
    Value shift;
    Value is_upper;
    Value vector;
  };

  Anchor* find_anchor(Value address, const LinearForm& form) {
    for (size_t i = anchors_.size(); i-- > 0;) {
      Anchor& anchor = anchors_[i];
      if (anchor.form.base == form.base && (form.offset - anchor.form.offset) % 4 == 0 &&
          function_.type(anchor.aligned) == function_.type(address)) {
        return &anchor;
      }
    }
    return nullptr;
  }

  /// Whether the anchor's vector can grow to hold two dwords at `offset`. As in combine_accesses,
  /// offsets of different signs stay apart, since the lower address may have wrapped.
  bool can_join(const Anchor* anchor, Value load, int64_t offset) const {
    return anchor != nullptr && anchor->vector && offset >= anchor->form.offset &&
           offset - anchor->form.offset <= 8 && (offset < 0) == (anchor->form.offset < 0) &&
           function_.operand(anchor->vector, 0) == function_.operand(load, 0) &&
           function_[anchor->vector].flags == function_[load].flags;
  }

  /// Returns the load's replacement, or null if it is better as it is.
  Value widen(Value load) {
    if (balance_.uniformity().is_uniform(load)) return {};
    const Value address = function_.operand(load, address_operand(function_.op(load)));
    const LinearForm form = linear_form(function_, ranges_, address);
    const bool is_pair = is_unaligned_load(function_[load]);
    const bool is_even = form.base_trailing_zeros > 0 && form.offset % 2 == 0;
    Anchor* anchor = find_anchor(address, form);
    const bool joins = is_pair && can_join(anchor, load, form.offset);
    const uint32_t instructions = (anchor != nullptr ? 0 : 2) + (!is_pair ? 1 : is_even ? 3 : 5);
    const float port = joins ? 1 : std::max(balance_.aligned_cycles(load), is_pair ? 2.0F : 1.0F);
    if (!balance_.trade(load, {port - balance_.cycles(load), balance_.alu_cycles(instructions)}))
      return {};

    b_.stand_in_for(load);
    if (anchor == nullptr) {
      if (anchors_.size() == kMaxRemembered) anchors_.erase(anchors_.begin());
      const Value aligned =
          b_(Op::And, address, b_.constant(function_.type(address), ~uint64_t{3}));
      anchor = &anchors_.emplace_back(Anchor{form, aligned, b_.resize(Type::B32, address)});
    }
    if (!joins) {
      anchor->aligned = add_constant(b_, anchor->aligned, form.offset - anchor->form.offset);
      anchor->form.offset = form.offset;
      anchor->vector = {};
    }
    const Type type = function_.type(load);
    if (!is_pair) return b_.resize(type, b_(Op::UShr, load_dwords(load, *anchor), shift(*anchor)));

    if (!joins) anchor->vector = load_dwords(load, *anchor);
    const auto first = static_cast<uint8_t>((form.offset - anchor->form.offset) / 4);
    uint8_t& components = function_[anchor->vector].components;
    components = std::max<uint8_t>(components, first + 2);
    const Value low = component(b_, anchor->vector, first);
    const Value high = component(b_, anchor->vector, first + 1);
    return b_.resize(type, is_even ? funnel_words(*anchor, low, high) : funnel(*anchor, low, high));
  }

  Value load_dwords(Value model, const Anchor& anchor) {
    std::vector<Value> operands(function_.operands(model).begin(), function_.operands(model).end());
    operands.back() = anchor.aligned;
    return b_.emit({.op = function_.op(model), .type = Type::B32, .flags = function_[model].flags},
                   operands);
  }

  Value shift(Anchor& anchor) {
    if (!anchor.shift) anchor.shift = b_(Op::Shl, anchor.low_bits, b_.u32(3));
    return anchor.shift;
  }

  /// `high` moves up by 32 - shift, which may be 32. So that is done as 1 and then 31 - shift.
  Value funnel(Anchor& anchor, Value low, Value high) {
    const Value doubled = b_(Op::Shl, high, b_.u32(1));
    const Value upper = b_(Op::Shl, doubled, b_(Op::Not, shift(anchor)));
    return b_(Op::Or, b_(Op::UShr, low, shift(anchor)), upper);
  }

  /// An even address has only two places in its dword.
  Value funnel_words(Anchor& anchor, Value low, Value high) {
    if (!anchor.is_upper)
      anchor.is_upper = b_(Op::INe, b_(Op::And, anchor.low_bits, b_.u32(2)), b_.u32(0));
    const Value middle =
        b_.emit(Op::Pack, Type::B32, {b_.unpack(Type::B16, low, 1), b_.unpack(Type::B16, high, 0)});
    return b_(Op::Select, anchor.is_upper, middle, low);
  }

  Function& function_;
  const Target& target_;
  Ranges ranges_;
  PortBalance balance_;
  Builder b_{function_};
  /// Those since the last instruction that may change memory, oldest first.
  std::vector<Anchor> anchors_;
};

}  // namespace

void widen_loads(Shader& shader, const Target& target) {
  const auto is_small = [&](Value x) { return is_candidate(shader.function[x], target); };
  const std::vector<Value> loads = find_all(shader.function, is_small);
  if (target.simd_width != 0 && !loads.empty()) LoadWidening(shader, target, loads).run();
}

}  // namespace genvk::ir
