// The part of running a script that is the same on Vulkan and on OpenCL.
#pragma once

#include <span>

#include "amber/model/expectations.h"
#include "tools/client/runner.h"

namespace genvk::tools {

/// Carries out a script's commands in order. A derived class dispatches, and holds the buffers.
class Interpreter {
 public:
  Interpreter(const amber::Script& script, const RunOptions& options)
      : script_(script), options_(options) {}
  virtual ~Interpreter() = default;

  /// Prefixes any DeviceError with the script's line that was running. It may be called once.
  RunResult run();

 protected:
  virtual void create_objects() = 0;
  /// These two return when the work has finished.
  virtual void dispatch(const amber::Run& run) = 0;
  virtual void dispatch_unordered(const amber::Repeat& repeat) = 0;
  /// The current bytes of a buffer, which the host may change between dispatches.
  virtual std::span<uint8_t> contents(size_t buffer) = 0;

  void note_time(const amber::Run& run, double nanoseconds);

  const amber::Script& script_;
  const RunOptions& options_;
  int line_ = 0;

 private:
  void execute(const std::vector<amber::Command>& commands);
  void execute(const amber::Run& run) { dispatch(run); }
  void execute(const amber::Copy& copy);
  void execute(const amber::Repeat& repeat);
  void execute(const amber::ExpectValues& expect);
  void execute(const amber::ExpectColor& expect);
  void execute(const amber::ExpectBuffer& expect);
  void note(const amber::Verdict& verdict);
  std::string here() const { return Location{script_.path, line_}.text() + ": "; }

  RunResult result_;
};

}  // namespace genvk::tools
