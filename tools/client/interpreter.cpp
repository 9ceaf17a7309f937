#include "tools/client/interpreter.h"

#include <fmt/format.h>

#include <algorithm>

namespace genvk::tools {

using namespace amber;

RunResult Interpreter::run() {
  try {
    create_objects();
    execute(script_.commands);
  } catch (const DeviceTimeout& error) {
    throw DeviceTimeout(here() + error.what());
  } catch (const DeviceError& error) {
    throw DeviceError(here() + error.what());
  }
  if (options_.return_buffers) result_.buffers = script_.buffers;
  for (size_t i = 0; i < result_.buffers.size(); ++i) {
    std::ranges::copy(contents(i), result_.buffers[i].bytes.begin());
  }
  return std::move(result_);
}

void Interpreter::note_time(const Run& run, double nanoseconds) {
  result_.timings.push_back(fmt::format("{}{} took {:.3f} ms", here(),
                                        script_.pipelines[run.pipeline].name, nanoseconds / 1e6));
}

void Interpreter::execute(const std::vector<Command>& commands) {
  for (const Command& command : commands) {
    line_ = command.line;
    std::visit([this](const auto& action) { this->execute(action); }, command.action);
  }
}

void Interpreter::execute(const Copy& copy) {
  std::ranges::copy(contents(copy.from), contents(copy.to).begin());
}

/// Stops after the first iteration that has a failure, so that the failure is reported once.
void Interpreter::execute(const Repeat& repeat) {
  if (repeat.is_unordered) return dispatch_unordered(repeat);
  const size_t earlier_failures = result_.failures.size();
  for (uint32_t i = 0; i < repeat.count && result_.failures.size() == earlier_failures; ++i) {
    execute(repeat.commands);
  }
}

void Interpreter::execute(const ExpectValues& expect) {
  note(amber::check(expect, script_.buffers[expect.buffer], contents(expect.buffer),
                    options_.extra_tolerances));
}

void Interpreter::execute(const ExpectColor& expect) {
  note(amber::check(expect, script_.buffers[expect.buffer], contents(expect.buffer)));
}

void Interpreter::execute(const ExpectBuffer& expect) {
  note(amber::check(expect, script_.buffers[expect.buffer], contents(expect.buffer),
                    contents(expect.reference), options_.extra_tolerances));
}

void Interpreter::note(const Verdict& verdict) {
  result_.values_checked += verdict.values_checked;
  if (!verdict.failure.empty()) result_.failures.push_back(here() + verdict.failure);
}

}  // namespace genvk::tools
