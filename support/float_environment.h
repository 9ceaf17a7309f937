// Our libraries run on their client's threads, which may round upward, flush denormals or trap on
// overflow, and may test the sticky exception flags afterwards. Every way into a library therefore
// holds a DefaultFloatEnvironment. A thread that is started under one inherits the default too.
//
// fegetenv and fesetenv would do the same job, but take longer than recording a dispatch does.
// The "memory" clobbers keep the guarded code's loads and stores, and so its arithmetic, inside.
#pragma once

#include <cfenv>
#include <cstdint>

namespace genvk {

/// The bits of the six exceptions: as flags in MXCSR and the x87 status word, and as masks in the
/// x87 control word.
inline constexpr uint32_t kFloatExceptions = 0x3f;

/// Until the end of the scope, `float` and `double` arithmetic rounds to nearest, keeps denormals
/// and traps on nothing. Then the SSE unit has the modes and the exception flags that it had.
class DefaultSseEnvironment {
 public:
  DefaultSseEnvironment() noexcept {
    asm volatile("stmxcsr %0" : "=m"(saved_) : : "memory");
    if ((saved_ & ~kFloatExceptions) != kDefault) write(kDefault | (saved_ & kFloatExceptions));
  }
  /// This always writes MXCSR, because writing an unchanged value is faster than reading the
  /// register to compare.
  ~DefaultSseEnvironment() { write(saved_); }
  DefaultSseEnvironment(const DefaultSseEnvironment&) = delete;
  DefaultSseEnvironment& operator=(const DefaultSseEnvironment&) = delete;

 private:
  /// MXCSR as the System V ABI starts a process.
  static constexpr uint32_t kDefault = 0x1f80;

  static void write(uint32_t value) { asm volatile("ldmxcsr %0" : : "m"(value) : "memory"); }

  uint32_t saved_ = 0;
};

/// The same for the x87 unit. It does `long double` arithmetic, libc takes its rounding mode for
/// printing and parsing numbers, and libgcc raises flags in it when it converts halves.
class DefaultX87Environment {
 public:
  DefaultX87Environment() noexcept {
    asm volatile("fnstcw %0" : "=m"(control_));
    if (control_ == kDefault) return;
    // An exception that is raised and unmasked would trap at the write.
    if ((status_ & ~control_ & kFloatExceptions) != 0) asm volatile("fnclex");
    write_control(kDefault);
  }
  ~DefaultX87Environment() {
    if (((read_status() ^ status_) & kFloatExceptions) != 0) {
      write_control_and_status();
    } else if (control_ != kDefault) {
      write_control(control_);
    }
  }
  DefaultX87Environment(const DefaultX87Environment&) = delete;
  DefaultX87Environment& operator=(const DefaultX87Environment&) = delete;

 private:
  /// The control word as the System V ABI starts a process.
  static constexpr uint16_t kDefault = 0x37f;

  static uint16_t read_status() {
    uint16_t value = 0;
    asm volatile("fnstsw %0" : "=a"(value) : : "memory");
    return value;
  }
  static void write_control(uint16_t value) { asm volatile("fldcw %0" : : "m"(value) : "memory"); }

  /// The status word can be written only as a part of the unit's whole environment.
  [[gnu::cold]] void write_control_and_status() const {
    std::fenv_t environment{};
    asm volatile("fnstenv %0" : "=m"(environment));
    environment.__control_word = control_;
    environment.__status_word = status_;
    asm volatile("fldenv %0" : : "m"(environment) : "memory");
  }

  uint16_t status_ = read_status();
  uint16_t control_ = 0;
};

/// Sets the caller's whole floating-point environment aside until the end of the scope.
class DefaultFloatEnvironment {
  DefaultSseEnvironment sse_;
  DefaultX87Environment x87_;
};

}  // namespace genvk
