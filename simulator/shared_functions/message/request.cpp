#include "simulator/shared_functions/message/request.h"

#include "simulator/core/fault.h"

namespace genvk::sim::eu {
namespace {

uint16_t registers_at(const hw::Operand& operand, unsigned length, const char* role) {
  if (length == 0) return 0;
  if (!operand.is_grf() || operand.indirect) fail("the {} must be in general registers", role);
  if (operand.reg + length > hw::kRegisterCount) fail("the {} runs past r127", role);
  return operand.reg * hw::kRegisterBytes;
}

}  // namespace

Request make_request(const hw::Instruction& inst, const hw::SendFields& fields,
                     const hw::Traits& traits) {
  const std::optional<hw::Message> message = hw::parse_message(fields, traits);
  if (!message) {
    fail("shared function {} of this GPU has no compute message with the descriptor {:#010x}",
         static_cast<unsigned>(fields.function), fields.descriptor);
  }
  const hw::MessageLayout layout = hw::layout_of(*message, traits);
  const std::string_view name = hw::name_of(message->kind);
  const unsigned first = hw::message_length(fields.descriptor);
  const unsigned second = inst.has(hw::kSplitSend) ? hw::second_payload_length(fields.extended) : 0;
  const unsigned response = hw::response_length(fields.descriptor);
  if (first + second != layout.payload()) {
    fail("this {} message takes {} registers, not {}", name, layout.payload(), first + second);
  }
  if (response != layout.response) {
    fail("this {} message returns {} registers, not {}", name, layout.response, response);
  }
  if (fields.end_of_thread != (message->kind == hw::MessageKind::EndOfThread)) {
    fail("a compute thread ends with a message to the thread spawner, and only with that");
  }
  const bool discards = inst.dst.is_null();
  Request request{.message = *message,
                  .layout = layout,
                  .payload = registers_at(inst.src[0], first, "payload"),
                  .second_payload = registers_at(inst.src[1], second, "second payload"),
                  .response = registers_at(inst.dst, discards ? 0 : response, "response"),
                  .first_length = static_cast<uint8_t>(first),
                  .exec_size = inst.exec_size,
                  .no_mask = inst.no_mask,
                  .discards_response = discards,
                  .bindless_offset = fields.extended >> 12 << 6};
  const auto locate = [&](unsigned index) {
    return index < first ? request.payload + index * hw::kRegisterBytes
                         : request.second_payload + (index - first) * hw::kRegisterBytes;
  };
  const unsigned before_data = layout.header + layout.address;
  request.is_contiguous = second == 0 || first == layout.header || first == before_data;
  request.addresses = locate(layout.header);
  request.data = locate(before_data);
  return request;
}

}  // namespace genvk::sim::eu
