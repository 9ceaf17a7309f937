#include "codegen/registers/assign/register_file.h"

#include <algorithm>

namespace genvk::codegen {

RegisterFile::RegisterFile(uint32_t points)
    : at_point_((points / kChunk + 1) * kChunk),
      in_chunk_(points / kChunk + 1),
      throughout_chunk_(points / kChunk + 1) {
  unsorted_.reserve(points / 2);
}

RegisterSet RegisterFile::taken(Span span) const {
  // Only the chunks at the two ends can be covered in part, and so be read point by point.
  RegisterSet found =
      throughout_chunk_[span.first / kChunk] | throughout_chunk_[span.last / kChunk];
  for (uint32_t point = span.first; point <= span.last;) {
    const uint32_t end = std::min(span.last + 1, (point / kChunk + 1) * kChunk);
    if (end - point == kChunk) {
      found |= in_chunk_[point / kChunk];
      point = end;
    }
    for (; point < end; ++point) found |= at_point_[point];
  }
  return found;
}

void RegisterFile::take(uint32_t reg, uint32_t count, Tenancy tenancy) {
  unsorted_.push_back({reg, count, tenancy});
  const RegisterSet registers = registers_between(reg, reg + count);
  for (uint32_t point = tenancy.span.first; point <= tenancy.span.last;) {
    const uint32_t end = std::min(tenancy.span.last + 1, (point / kChunk + 1) * kChunk);
    in_chunk_[point / kChunk] |= registers;
    if (end - point == kChunk) {
      throughout_chunk_[point / kChunk] |= registers;
      point = end;
    }
    for (; point < end; ++point) at_point_[point] |= registers;
  }
}

void RegisterFile::clear(Span span, RegisterSet registers) {
  for (uint32_t chunk = span.first / kChunk; chunk <= span.last / kChunk; ++chunk) {
    const RegisterSet spread = throughout_chunk_[chunk] & registers;
    in_chunk_[chunk] = throughout_chunk_[chunk] &= ~registers;
    for (uint32_t point = chunk * kChunk; point < (chunk + 1) * kChunk; ++point) {
      at_point_[point] |= spread;
      if (point >= span.first && point <= span.last) at_point_[point] &= ~registers;
      in_chunk_[chunk] |= at_point_[point];
    }
  }
}

void RegisterFile::release(uint32_t reg, uint32_t vreg, Span span) {
  Tenancies& tenancies = tenancies_of(reg);
  auto it = tenancies.lower_bound(span.first);
  while (!span.empty() && it != tenancies.end() && it->second.span.first <= span.last) {
    if (it->second.vreg != vreg) {
      ++it;
      continue;
    }
    const auto [first, last] = it->second.span;
    it = tenancies.erase(it);
    clear({std::max(first, span.first), std::min(last, span.last)}, RegisterSet{1} << reg);
    if (first < span.first) tenancies[span.first - 1] = {{first, span.first - 1}, vreg};
    if (last > span.last) tenancies[last] = {{span.last + 1, last}, vreg};
  }
}

RegisterFile::Tenancies& RegisterFile::tenancies_of(uint32_t reg) {
  tenancies_.resize(hw::kRegisterCount);
  for (const auto& [first, count, tenancy] : unsorted_) {
    for (uint32_t i = 0; i < count; ++i) {
      const uint32_t vreg = tenancy.vreg == Tenancy::kFixed ? tenancy.vreg : tenancy.vreg + i;
      tenancies_[first + i][tenancy.span.last] = {tenancy.span, vreg};
    }
  }
  unsorted_.clear();
  return tenancies_[reg];
}

}  // namespace genvk::codegen
