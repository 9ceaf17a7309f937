// Writes the values of specialization constants into a module. A SpecId means something only within
// its own module, so that must happen before the module is linked with others.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>

namespace genvk::opencl {

/// The zero-extended bits of each constant, by its SpecId.
using SpecializationValues = std::unordered_map<uint32_t, uint64_t>;

/// Makes the values the constants' defaults. spirv::is_kernel_module() must hold for the words.
void write_specializations(std::span<uint32_t> words, const SpecializationValues& values);

}  // namespace genvk::opencl
