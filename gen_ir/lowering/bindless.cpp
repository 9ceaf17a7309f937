// Lowers the descriptors that lie in the descriptor heap. Such a descriptor becomes the number of
// its slot, which takes no memory access to compute:
//
//   slot = the set's first slot (an argument) + the binding's offset + element * stride
//
// Accesses through it get the flag kBindless. A variable pointer may hold either a slot or a
// binding table index. Slots start at abi::heap::kFirstSetSlot, above every index, so a comparison
// at run time tells the two apart.

#include "gen_ir/lowering/bindless.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "abi/arguments.h"
#include "abi/descriptor_heap.h"
#include "gen_ir/core/edits.h"

namespace genvk::ir {

namespace {

/// Where a descriptor lies. `Either` is for a variable pointer, if the shader has both kinds.
enum class Storage : uint8_t { Table, Heap, Either };

class BindlessLowering {
 public:
  explicit BindlessLowering(Shader& shader) : shader_(shader) {}

  void run() {
    std::vector<Value> descriptors;
    std::vector<Value> users;
    for (Value value : function_) {
      const Op op = function_.op(value);
      if (op == Op::BufferSize || descriptor_operands(op) != 0) users.push_back(value);
      if (!is_descriptor(op)) continue;
      if (storage_of(value) == Storage::Heap) descriptors.push_back(value);
      if (is_chosen_at_run_time(value)) {
        pointer_storage_ = !pointer_storage_ || pointer_storage_ == storage_of(value)
                               ? storage_of(value)
                               : Storage::Either;
      }
    }
    for (Value user : users) lower_user(user);
    for (Value descriptor : descriptors) lower_descriptor(descriptor);
  }

 private:
  /// Whether the descriptor flows into a select, a phi or a variable, as part of a variable
  /// pointer.
  bool is_chosen_at_run_time(Value descriptor) const {
    for (Use use : function_.uses(descriptor)) {
      const Op op = function_.op(use.user);
      if (op != Op::BufferSize && use.index >= descriptor_operands(op)) return true;
    }
    return false;
  }

  Storage storage_of(Value descriptor) const {
    if (function_.is_literal(descriptor)) return Storage::Table;
    if (!is_descriptor(function_.op(descriptor))) return pointer_storage_.value_or(Storage::Table);
    return resource_of(shader_, descriptor).heap ? Storage::Heap : Storage::Table;
  }

  Value is_slot(Value descriptor) {
    return b_(Op::UGe, descriptor, b_.u32(abi::heap::kFirstSetSlot));
  }

  void lower_user(Value user) {
    const Op op = function_.op(user);
    if (op == Op::Sample && storage_of(function_.operand(user, 1)) == Storage::Heap) {
      function_[user].flags |= kBindlessSampler;
    }
    const Storage storage = storage_of(function_.operand(user, 0));
    if (storage == Storage::Table) return;
    b_.stand_in_for(user);
    if (op == Op::BufferSize) {
      lower_size(user, storage);
    } else if (storage == Storage::Heap) {
      function_[user].flags |= kBindless;
    } else {
      // The table and the heap take different messages, so the access is needed in both forms.
      const Value descriptor = function_.operand(user, 0);
      split_access(b_, user, is_slot(descriptor), {descriptor, descriptor}, kBindless);
    }
  }

  void lower_size(Value size, Storage storage) {
    const Value descriptor = function_.operand(size, 0);
    Value result = read_slot(b_, Type::B32, descriptor, abi::heap::kSizeByte);
    if (storage == Storage::Either) {
      const Value in_table = b_.emit(Op::BufferSize, Type::B32, {descriptor});
      result = b_(Op::Select, is_slot(descriptor), result, in_table);
    }
    function_.replace(size, result);
  }

  void lower_descriptor(Value descriptor) {
    const Resource& resource = resource_of(shader_, descriptor);
    const abi::HeapPlace heap = resource.heap;
    b_.stand_in_for(descriptor);
    // Clamp the index, so that it cannot reach the descriptors of another set.
    Value element = function_.operand(descriptor, 0);
    if (!function_.is_constant(element, 0)) {
      const Value last = heap.has_variable_count
                             ? read_argument(b_, abi::argument::kSetLastElements + 4 * resource.set)
                             : b_.u32(resource.count - 1);
      element = b_(Op::UMin, element, last);
    }
    // An element's raw view or sampler is in the last of its slots.
    const uint32_t slot_in_element =
        function_.op(descriptor) == Op::Descriptor ? 0 : heap.stride - 1;
    const Value first = b_(Op::IAdd, read_argument(b_, abi::argument::kSetSlots + 4 * resource.set),
                           b_.u32(heap.first + slot_in_element));
    function_.replace(descriptor, b_(Op::IAdd, first, b_(Op::IMul, element, b_.u32(heap.stride))));
  }

  Shader& shader_;
  Function& function_ = shader_.function;
  Builder b_{function_};
  /// Where the descriptors that flow into variable pointers lie, if there are any.
  std::optional<Storage> pointer_storage_;
};

}  // namespace

Value read_slot(Builder& b, Type type, Value slot, uint32_t byte) {
  const Value offset = b(Op::IAdd, b(Op::IMul, slot, b.u32(abi::heap::kSlotBytes)), b.u32(byte));
  return b.emit({.op = Op::LoadBuffer, .type = type, .flags = kReadOnly | kBindless},
                std::array{b.u32(abi::heap::kOwnSlot), offset});
}

void lower_bindless_descriptors(Shader& shader) {
  const auto is_in_heap = [](const Resource& resource) { return static_cast<bool>(resource.heap); };
  if (std::ranges::any_of(shader.resources, is_in_heap)) BindlessLowering(shader).run();
}

}  // namespace genvk::ir
