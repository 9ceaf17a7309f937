// Translates printf into the writing of one record, as abi/printf.h describes.

#include "abi/printf.h"

#include <bit>

#include "spirv_frontend/kernel/kernel.h"
#include "spirv_frontend/math/scalar_math.h"

namespace genvk::spirv {
namespace {

void append_value(Context& context, Id id, std::vector<Value>& record) {
  using enum abi::PrintfValue::Kind;
  ir::Builder& b = context.builder;
  const Object value = context.object(id);
  const Type& type = *value.type;
  const bool is_pointer = type.kind == Kind::Pointer && value.size() == 1;
  if (!is_pointer && !type.holds(Kind::Int) && !type.holds(Kind::Float)) {
    fail("%{} cannot be printed", id);
  }
  const abi::PrintfValue shape{is_pointer              ? Pointer
                               : type.holds(Kind::Int) ? Integer
                                                       : Float,
                               static_cast<uint8_t>(ir::size_in_bytes(type.scalar)),
                               static_cast<uint16_t>(value.size())};
  record.push_back(b.u32(std::bit_cast<uint32_t>(shape)));
  for (const Value component : value.scalars) {
    record.push_back(b.resize(ir::Type::B32, component));
    if (type.scalar == ir::Type::B64) record.push_back(b.unpack(ir::Type::B32, component, 1));
  }
}

}  // namespace

void translate_printf(Context& context, const Instruction& in) {
  ir::Builder& b = context.builder;
  require(in.size() > 2, "it has no format");
  context.kernel->calls_printf = true;
  std::vector<Value> record(1);
  for (const Id operand : in.from(2)) append_value(context, operand, record);
  context.spend(record.size());
  const Value bytes = record[0] = b.u32(4 * record.size());

  const Value buffer = opencl_descriptor(context, abi::opencl_set::kPrintf, b.u32(0));
  const auto update_count = [&](ir::AtomicOp op, Value operand) {
    return b.emit(Op::AtomicBuffer, ir::Type::B32, {buffer, b.u32(0), operand},
                  static_cast<uint64_t>(op));
  };
  const Value start = update_count(ir::AtomicOp::Add, bytes);
  const auto store = [&](uint32_t index, Value dword) {
    b.emit(Op::StoreBuffer, ir::Type::Void,
           {buffer, b(Op::IAdd, start, b.u32(4 + 4 * index)), dword});
  };
  const Value size = b.emit(Op::BufferSize, ir::Type::B32, {buffer});
  const Value fits = b(Op::ULt, b(Op::IAdd, start, bytes), size);
  b.begin_if(fits);
  for (uint32_t i = 0; i < record.size(); ++i) store(i, record[i]);
  b.emit(Op::Else, ir::Type::Void);
  // The hardware drops this store if it lies past the end. The count is kept from wrapping around.
  store(0, b.u32(0));
  update_count(ir::AtomicOp::UMin, size);
  b.emit(Op::EndIf, ir::Type::Void);
  context.define(in, b(Op::Select, fits, b.u32(0), b.u32(~0U)));
}

}  // namespace genvk::spirv
