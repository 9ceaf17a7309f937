#include "codegen/jumps.h"

#include <algorithm>

namespace genvk::codegen {

namespace {

int32_t distance(size_t from, size_t to) {
  return (static_cast<int32_t>(to) - static_cast<int32_t>(from)) *
         static_cast<int32_t>(hw::kInstructionBytes);
}

}  // namespace

void JumpLinker::link_newest() {
  const size_t here = code_.size() - 1;
  switch (code_[here].opcode) {
    case hw::Opcode::If: open_.push_back({here}); break;
    case hw::Opcode::Else:
      close_arm(here);
      open_.back().else_at = here;
      break;
    case hw::Opcode::Endif: close_if(here); break;
    case hw::Opcode::Break:
      open_.back().idle.push_back(here);
      std::find_if(open_.rbegin(), open_.rend(), [](const Construct& open) {
        return open.is_loop;
      })->breaks.push_back(here);
      break;
    default:
      close_arm(here);
      for (const size_t branch : open_.back().breaks) code_[branch].uip = distance(branch, here);
      code_[here].jip = distance(here, open_.back().begin);
      open_.pop_back();
      break;
  }
}

void JumpLinker::close_arm(size_t here) {
  for (const size_t branch : open_.back().idle) code_[branch].jip = distance(branch, here);
  open_.back().idle.clear();
}

void JumpLinker::close_if(size_t here) {
  close_arm(here);
  const size_t if_at = open_.back().begin;
  const size_t else_at = open_.back().else_at;
  const size_t join = needs_join() ? here - 1 : here;
  open_.pop_back();
  code_[if_at].uip = distance(if_at, here);
  code_[if_at].jip = distance(if_at, else_at != 0 ? else_at + 1 : here);
  if (else_at != 0) {
    code_[else_at].jip = distance(else_at, join);
    code_[else_at].uip = distance(else_at, here);
  }
  code_[here].jip = distance(here, here + 1);
  if (!open_.empty()) open_.back().idle.push_back(here);
}

}  // namespace genvk::codegen
