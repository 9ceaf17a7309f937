#include "simulator/timing/eu/thread_slot.h"

namespace genvk::sim::timing {
namespace {

RegisterRange range_at(unsigned byte, unsigned count) {
  return {static_cast<uint8_t>(byte / hw::kRegisterBytes), static_cast<uint8_t>(count)};
}

}  // namespace

void ThreadSlot::sent(const eu::Request& request, uint32_t lanes,
                      std::span<const eu::ByteRange> touched) {
  const hw::MessageLayout& layout = request.layout;
  dynamic.push_back(
      {.reads = {range_at(request.payload, request.first_length),
                 range_at(request.second_payload, layout.payload() - request.first_length)},
       .writes = range_at(request.response, request.discards_response ? 0 : layout.response),
       .message = cost_of(request, lanes, touched, *parameters, lines)});
}

void ThreadSlot::addressed(unsigned first, unsigned count) {
  dynamic.push_back({.reads = {range_at(first * hw::kRegisterBytes, count)}});
}

}  // namespace genvk::sim::timing
