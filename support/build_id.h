// Tells one build of a library from every other, so that a cache never serves another compiler's
// code. The library must be linked with --build-id.
#pragma once

#include <link.h>

#include "support/hash.h"

/// The ELF header of the library that includes this file, as loaded. The linker defines the symbol.
extern "C" const ElfW(Ehdr) __ehdr_start;

namespace genvk {

/// Hashes the library's ELF notes, which hold the linker's build id.
inline Hash build_hash() {
  const auto* base = reinterpret_cast<const std::byte*>(&__ehdr_start);
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(base + __ehdr_start.e_phoff);
  Hasher hasher;
  for (const auto& segment : std::span(segments, __ehdr_start.e_phnum)) {
    if (segment.p_type == PT_NOTE) hasher.add(std::span(base + segment.p_vaddr, segment.p_memsz));
  }
  return hasher.finish();
}

}  // namespace genvk
