#include "simulator/shared_functions/data_port/atomics.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <type_traits>

#include "simulator/core/fault.h"

namespace genvk::sim::eu {
namespace {

using hw::AtomicOp;

/// Computes a float atomic's new value. In a minimum or maximum a number wins over a NaN, as with
/// `sel`.
uint32_t combine_floats(AtomicOp op, uint32_t old_bits, uint32_t first, uint32_t second) {
  const auto old = std::bit_cast<float>(old_bits);
  const auto operand = std::bit_cast<float>(first);
  if (op == AtomicOp::FloatCompareExchange) return old == operand ? second : old_bits;
  if (std::isnan(old) || std::isnan(operand)) return std::isnan(operand) ? old_bits : first;
  // Ordered by their bits, which keeps denormals and the two zeros apart.
  const auto rank = [](uint32_t bits) { return bits >> 31 != 0 ? ~bits : bits | 1U << 31; };
  return (rank(first) > rank(old_bits)) == (op == AtomicOp::FloatMax) ? first : old_bits;
}

template <typename T>
T combine(AtomicOp op, T old, T first, T second) {
  using Signed = std::make_signed_t<T>;
  switch (op) {
    case AtomicOp::And: return old & first;
    case AtomicOp::Or: return old | first;
    case AtomicOp::Xor: return old ^ first;
    case AtomicOp::Exchange: return first;
    case AtomicOp::Increment: return old + 1;
    case AtomicOp::Decrement:
    case AtomicOp::PreDecrement: return old - 1;
    case AtomicOp::Add: return old + first;
    case AtomicOp::Subtract: return old - first;
    case AtomicOp::ReverseSubtract: return first - old;
    case AtomicOp::SignedMax: return std::max<Signed>(old, first);
    case AtomicOp::SignedMin: return std::min<Signed>(old, first);
    case AtomicOp::UnsignedMax: return std::max(old, first);
    case AtomicOp::UnsignedMin: return std::min(old, first);
    case AtomicOp::CompareExchange: return old == first ? second : old;
    case AtomicOp::CompareExchange8B: fail("the paired compare-exchange is not supported");
    default: return combine_floats(op, old, first, second);
  }
}

template <typename T>
[[gnu::flatten]] void run(const Transfer& transfer, const AtomicTargets& targets, Sharing sharing) {
  const hw::Message message = transfer.message;
  const unsigned operands = hw::operand_count(message.atomic);
  for (const unsigned lane : EachBit(transfer.lanes)) {
    const std::byte* const data = transfer.data + lane * sizeof(T);
    const T first = operands > 0 ? load<T>(data) : 0;
    const T second = operands > 1 ? load<T>(data + message.simd * sizeof(T)) : 0;
    T reply = 0;
    if (targets[lane] != nullptr) {
      const std::atomic_ref element(*reinterpret_cast<T*>(targets[lane]));
      T old = element.load(std::memory_order_relaxed);
      T updated = 0;
      do {
        updated = combine(message.atomic, old, first, second);
      } while (sharing == Sharing::AllHostThreads && !element.compare_exchange_weak(old, updated));
      // Writing back an unchanged value could undo a store of the program's own threads.
      if (sharing == Sharing::OneHostThread && updated != old) store(targets[lane], updated);
      reply = message.atomic == AtomicOp::PreDecrement ? updated : old;
    }
    if (message.returns) store(transfer.response + lane * sizeof(T), reply);
  }
}

}  // namespace

void run_atomics(const Transfer& transfer, const AtomicTargets& targets, Sharing sharing) {
  if (transfer.is_single_threaded) sharing = Sharing::OneHostThread;
  if (transfer.message.element_bytes == 8) return run<uint64_t>(transfer, targets, sharing);
  run<uint32_t>(transfer, targets, sharing);
}

}  // namespace genvk::sim::eu
