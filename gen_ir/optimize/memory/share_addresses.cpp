// Common-subexpression elimination for addresses that are not equal but a simple step apart.
//
// Each address is put into linear form, as a symbolic base plus a constant. If a dominating address
// (the "anchor") has the same base, the new address becomes `anchor + constant`. That is one
// addition, however long its own expression was.
//
// Addresses in a two-dimensional array may instead differ by whole rows of a run-time pitch:
//
//   a = y * width + x;  b = (y + 1) * width + x + 2   =>   a = y * width + x;  b = a + width + 2
//
// That saves the multiplication. Both rewrites are exact in wrapping arithmetic, and use only
// addresses whose scope is still open, which therefore dominate the new one. An anchor that does
// not fit the register pressure on the way is given up, and the new address takes its place.

#include <array>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "gen_ir/analysis/linear_form.h"
#include "gen_ir/analysis/register_demand.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/passes.h"
#include "gen_ir/optimize/values/value_table.h"

namespace genvk::ir {

namespace {

/// Addresses of the form `rest + rows * pitch + offset` with the same `rest` and `pitch` lie in one
/// column of an array. This describes the latest address of a column.
struct Column {
  Terms rest;
  Value pitch;
  Value address;
  uint64_t rows = 0;
  int64_t offset = 0;
  uint32_t scope = 0;
  /// The value `step_rows * pitch` that led to this address from the one before. The next may reuse
  /// it.
  Value step;
  uint64_t step_rows = 0;
};

class AddressSharing {
 public:
  AddressSharing(Shader& shader, const Target& target)
      : function_(shader.function), lanes_(target.simd_width), ranges_(shader, target) {}

  void run() {
    for (Value value : function_) {
      if (!has(function_.op(value), kLoad | kStore | kAtomic)) continue;
      infos_[function_.operand(value, address_operand(function_.op(value)))].is_address = true;
    }
    for (Value value : function_) {
      if (has(function_.op(value), kMarker)) scopes_.cross(function_.op(value));
      ranges_.update(value);
      if (infos_.get(value).is_address && has(function_.op(value), kPure)) share(value);
    }
    // Last to first, since a later replacement may be an earlier address that is itself replaced.
    for (size_t i = replacements_.size(); i-- > 0;)
      function_.replace(replacements_[i].first, replacements_[i].second);
  }

 private:
  /// `columns_` is a ring of this size, in which a new column overwrites the oldest.
  static constexpr size_t kMaxColumns = 16;

  struct AddressInfo {
    bool is_address = false;
    /// The index of its linear form in `forms_`.
    uint32_t form = 0;
    /// For the first address of a base: the anchor that has replaced it, and that one's scope.
    Value successor;
    uint32_t successor_scope = 0;
  };

  void share(Value address) {
    infos_[address].form = static_cast<uint32_t>(forms_.size());
    const LinearForm& form = forms_.emplace_back(linear_form(function_, ranges_, address));
    const auto has_same_base = [&](Value other) {
      return function_.type(other) == function_.type(address) &&
             forms_[infos_[other].form].base == form.base;
    };
    b_.stand_in_for(address);
    const Value first =
        table_.find_or_add(address, static_cast<uint32_t>(form.base.hash()), has_same_base);
    const AddressInfo info = infos_.get(first);
    const Value anchor = scopes_.is_open(info.successor_scope) ? info.successor : first;
    if (anchor && !can_keep(anchor, address, form)) {
      infos_[first].successor = address;
      infos_[first].successor_scope = scopes_.current();
    } else if (anchor) {
      const uint64_t distance =
          static_cast<uint64_t>(form.offset) - forms_[infos_[anchor].form].offset;
      const Value shared = add_constant(b_, anchor, distance);
      function_.replace(address, shared);
      ranges_.update(shared);
    } else if (form.product && function_.has_one_use(form.product)) {
      step_from_column(address, form);
    }
  }

  /// It must run before the first edit. Many shaders have nothing to share, and never need it.
  void measure_demand() {
    if (!demand_) demand_.emplace(function_, lanes_);
  }

  /// Whether `anchor` can stay in a register until `address`. It always can if that frees the
  /// register of a varying term that would otherwise be kept for the address alone.
  bool can_keep(Value anchor, Value address, const LinearForm& form) {
    measure_demand();
    const auto is_freed = [&](const Terms::Term& term) {
      const Value value{term.value};
      return !demand_->uniformity().is_uniform(value) && !function_.operands(value).empty() &&
             !demand_->outlives(value, address);
    };
    return demand_->extend(anchor, address, Saving::Message) ||
           demand_->uniformity().is_uniform(anchor) ||
           std::ranges::any_of(form.base.all(), is_freed);
  }

  /// Derives the address from an earlier one in its column, or else starts a column. Either factor
  /// of the product may be the pitch, so both are tried.
  void step_from_column(Value address, const LinearForm& form) {
    for (Value pitch : form.factors) {
      Column column{
          .pitch = pitch, .address = address, .offset = form.offset, .scope = scopes_.current()};
      for (const Terms::Term& term : form.base.all()) {
        if (term.value == pitch.index && term.modifier == 0) {
          column.rows = term.factor;
        } else {
          column.rest.terms[column.rest.count++] = term;
        }
      }
      for (Column& earlier : columns_) {
        if (earlier.pitch != pitch || !scopes_.is_open(earlier.scope) ||
            earlier.rest != column.rest)
          continue;
        // For a square, the second factor would find the column that the first has just started.
        if (earlier.address == address ||
            function_.type(earlier.address) != function_.type(address))
          continue;
        step(earlier, column);
        earlier = column;
        return;
      }
      columns_[column_count_++ % kMaxColumns] = column;
    }
  }

  /// Builds `to.address` as `from.address + (to.rows - from.rows) * pitch + constant`.
  void step(const Column& from, Column& to) {
    measure_demand();
    const Type type = function_.type(to.address);
    to.step_rows = (to.rows - from.rows) & all_ones(type);
    if (from.step && from.step_rows == to.step_rows) {
      to.step = from.step;
    } else if (std::has_single_bit(to.step_rows)) {
      to.step = b_(Op::Shl, to.pitch, b_.u32(std::countr_zero(to.step_rows)));
    } else {
      to.step = b_(Op::IMul, to.pitch, b_.constant(type, to.step_rows));
    }
    const uint64_t distance = static_cast<uint64_t>(to.offset) - from.offset;
    // The old address is replaced only at the end, because it may still become an anchor.
    replacements_.emplace_back(to.address,
                               add_constant(b_, b_(Op::IAdd, from.address, to.step), distance));
  }

  Function& function_;
  const uint32_t lanes_;
  Ranges ranges_;
  std::optional<RegisterDemand> demand_;
  ValueMap<AddressInfo> infos_{function_};
  Scopes scopes_;
  ValueTable table_{function_, scopes_, function_.size() / 8};
  Builder b_{function_};
  std::vector<LinearForm> forms_;
  std::array<Column, kMaxColumns> columns_;
  size_t column_count_ = 0;
  std::vector<std::pair<Value, Value>> replacements_;
};

}  // namespace

void share_addresses(Shader& shader, const Target& target) { AddressSharing(shader, target).run(); }

}  // namespace genvk::ir
