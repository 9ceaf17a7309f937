#pragma once

#include "gen_ir/builder.h"

namespace genvk::ir {

inline Value ballot(Builder& builder, Value condition) {
  return builder.emit(Op::Ballot, Type::B32, {condition});
}

/// The lowest active lane.
Value first_active_lane(Builder& builder);

/// A Shuffle, a Reduce or a scan of a Bool, from a ballot.
Value expand_bool_subgroup_operation(Builder& builder, const Instruction& instruction, Value value,
                                     Value lane);

/// A Reduce or a scan of integers, as a loop that takes in one active lane at a time.
Value expand_reduction_to_loop(Builder& builder, const Instruction& instruction, Value value);

}  // namespace genvk::ir
